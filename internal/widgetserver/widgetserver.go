// Package widgetserver serves widget_approval: it asks an installation's gate for
// the file at an address, and sends it under the policy of that one version. It
// hands a widget's calls to the installation's broker.
package widgetserver

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/guard"
	"github.com/caddywidgets/caddy-widgets/internal/installation"
	"github.com/caddywidgets/caddy-widgets/internal/observe"
	"github.com/caddywidgets/caddy-widgets/internal/respond"
	"github.com/caddywidgets/caddy-widgets/internal/scripts"
	"github.com/caddywidgets/caddy-widgets/internal/site"
	"github.com/caddywidgets/caddy-widgets/policy"
)

const maxMountBytes = 2048

// Config is a handler's installation, and what it shares with the rest of its config.
type Config struct {
	Installation *installation.Installation

	Installations *installation.Set
	Site          site.Site
	Cache         *filecache.Cache
	Scripts       scripts.Bodies
	Observer      *observe.Observer
	Logger        *zap.Logger
}

// Handler is one widget_approval.
type Handler struct {
	Config
	policies *policies
}

// New returns a handler, and makes it known to its site.
func New(config Config) (*Handler, error) {
	settings := config.Installation.Settings
	h := &Handler{Config: config, policies: newPolicies(settings)}
	if settings.OwnOrigins && !h.Site.IsUnderOrigins() {
		return nil, errors.New("own_origins needs scf_origin in the same site; add scf_origin with the domain of the origin setting")
	}
	h.Site.AddWidgets(h, settings.Root)
	return h, h.Site.CheckAncestors(policy.Settings{FrameAncestors: settings.FrameAncestors})
}

// Answers implements site.Widgets.
func (h *Handler) Answers(path string) bool {
	return h.Installation.Gate.IsWidgetPath(path) || endsInAPIPath(path)
}

// Publisher implements site.Widgets.
func (h *Handler) Publisher(label string) (id string, ok bool) {
	return h.Installation.Gate.Publisher(label)
}

// WidgetAt implements site.Widgets.
func (h *Handler) WidgetAt(label string) (id approvals.ID, ok bool) {
	return h.Installation.Gate.WidgetAt(label)
}

// ServeHTTP answers every request, with a refusal if need be.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) error {
	x := guard.ExchangeOf(r)
	x.BypassRewriter()
	x.FromGate()
	if x.OwnOrigin != "" {
		x.Asked.PutIn(r.URL)
	}
	err := h.serve(x, w, r)
	if err == nil {
		return nil
	}
	if _, err := h.policies.enforce(x, r, nil); err != nil {
		return err
	}
	if refusal, ok := errors.AsType[*gate.Refusal](err); ok {
		if err != error(refusal) { //nolint:errorlint // there is more to it than the client is told
			h.Installation.Logger.Error("cannot serve a widget's file", zap.Error(err))
		}
		// These two need the right address, so a stranger can neither cause events at will nor put words in them.
		if refusal == gate.ErrRevoked || refusal == gate.ErrChanged {
			id, _ := h.WidgetAt(x.OwnOrigin)
			h.Observer.EmitWidgetRefused(h.Installation.Name, cmp.Or(id, gate.ParseAddress(r.URL.Path).ID), refusal.Status)
		}
		return h.Observer.Refuse(observe.WidgetApproval, w, refusal.Status, refusal.Reason)
	}
	if _, ok := errors.AsType[caddyhttp.HandlerError](err); ok {
		return err
	}
	return respond.FileError(w, r, h.Logger, err)
}

var errServiceWorker = &gate.Refusal{Status: http.StatusForbidden, Reason: respond.NoServiceWorkers}

func (h *Handler) serve(x *guard.Exchange, w http.ResponseWriter, r *http.Request) error {
	in := h.Installations.Current(h.Installation)
	address := gate.ParseAddress(r.URL.Path)
	switch {
	case len(r.Header["Service-Worker"]) > 0:
		return errServiceWorker
	case in == nil:
		return gate.ErrNotFound
	case isAPIPath(r.URL.Path):
		return h.serveAPI(x, w, r, in.Broker)
	case x.OwnOrigin != "":
		return h.serveOwnOrigin(x, w, r, in.Gate)
	case x.Publisher != nil && x.Publisher.ID != address.ID.Publisher():
		return gate.ErrNotFound
	case in.Public && address == (gate.Address{ID: address.ID}):
		running, err := in.Gate.Running(address.ID)
		if err != nil {
			return err
		}
		return h.redirect(x, w, r, running.Base())
	}
	return h.serveFile(x, w, r, in.Gate, address)
}

// redirect takes a path within the handler's mount.
func (h *Handler) redirect(x *guard.Exchange, w http.ResponseWriter, r *http.Request, to string) error {
	if _, err := h.policies.enforce(x, r, nil); err != nil {
		return err
	}
	return respond.Redirect(w, http.StatusFound, mountPath(x, r)+to, x.Asked.RawQuery)
}

// mountPath returns what a handle_path has taken off the front of r's path.
func mountPath(x *guard.Exchange, r *http.Request) string {
	prefix, ok := strings.CutSuffix(x.Asked.Path, r.URL.Path)
	if !ok || len(prefix) > maxMountBytes {
		return ""
	}
	return prefix
}
