// Package origins serves scf_origin: from a request's hostname it finds a
// publisher, whose rules and folder it hands to the next handler, a widget's own
// origin, or a sandbox origin, whose page it sends.
package origins

import (
	"net/http"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/folder"
	"github.com/caddywidgets/caddy-widgets/internal/guard"
	"github.com/caddywidgets/caddy-widgets/internal/observe"
	"github.com/caddywidgets/caddy-widgets/internal/respond"
	"github.com/caddywidgets/caddy-widgets/internal/scripts"
	"github.com/caddywidgets/caddy-widgets/internal/site"
	"github.com/caddywidgets/caddy-widgets/policy"
)

// Config is a handler's settings, as written, and what it shares with the rest of its config.
type Config struct {
	Domain, Root string
	Publishers   map[string]PublisherConfig // by id
	Policy       policy.Settings
	Shim         *policy.Settings    // or nil
	MCPApps      *policy.AppSettings // or nil

	Site     site.Site
	Cache    *filecache.Cache
	Scripts  scripts.Bodies
	Observer *observe.Observer
}

// PublisherConfig is the settings of one publisher.
type PublisherConfig struct {
	Root   string
	Policy policy.Settings
}

// Set is the scf_origin handlers of one config. The zero value is ready.
type Set struct {
	handlers []*Handler
}

// Handler is one scf_origin.
type Handler struct {
	Config
	logger   *zap.Logger
	warnings []warning // that it holds in the pool

	domain     string
	root       string // absolute, or empty
	rules      *guard.Rules
	configured map[string]*publisher     // by label
	folders    *folder.Index[*publisher] // nil with no root
	folderAt   func(dir string) folder.Folder
	fileSystem string     // confines the publishers in root
	sandboxes  *sandboxes // nil with neither kind
}

// Add checks a handler's settings and prepares each publisher's policy.
func (s *Set) Add(ctx caddy.Context, config Config) (h *Handler, err error) {
	h = &Handler{Config: config, logger: ctx.Logger()}
	s.handlers = append(s.handlers, h)
	if h.domain, err = ParseDomain(caddy.NewReplacer().ReplaceKnown(h.Domain, "")); err != nil {
		return nil, err
	}
	h.warnOfSharedSite()
	if h.rules, err = h.newRules(h.Policy); err != nil {
		return nil, err
	}
	if err = h.provisionPublishers(ctx); err != nil {
		return nil, err
	}
	if h.sandboxes, err = h.newSandboxes(); err != nil {
		return nil, err
	}
	h.folderAt = h.Site.Folders("")
	h.Site.AddAncestorCheck(h.checkAncestors)
	return h, h.Site.Hide(ctx, nil)
}

// IsPublisherHost reports whether name is exactly the origin of a publisher that a handler knows.
func (s *Set) IsPublisherHost(name string) bool {
	for _, h := range s.handlers {
		if p := h.findPublisher(name); p != nil && len(name) == len(p.label+"."+h.domain) {
			return true
		}
	}
	return false
}

// Close lets a later config repeat this one's warnings, unless it has them too.
func (s *Set) Close() {
	for _, h := range s.handlers {
		for _, w := range h.warnings {
			_, _ = givenWarnings.Delete(w) // there is nothing to destruct
		}
	}
}

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	x := guard.ExchangeOf(r)
	p := h.findPublisher(r.Host)
	if p == nil {
		p, x.OwnOrigin = h.findOwnOrigin(r.Host)
	}
	if p == nil {
		if served, err := h.sandboxes.serve(x, w, r); served {
			return err
		}
		x.Enforce(h.rules)
		return h.Observer.Refuse(observe.SCFOrigin, w, http.StatusNotFound, "There is no publisher at this host.")
	}

	x.EnterPublisher(&p.Publisher)
	if x.IsForbiddenWorker() && !h.Site.MayAllowServiceWorkers() {
		return h.Observer.Refuse(observe.SCFOrigin, w, http.StatusForbidden, respond.NoServiceWorkers)
	}
	if x.IsReport(p.Rules.Policy) {
		return h.Observer.ReceiveReport(observe.SCFOrigin, w, r)
	}
	p.setVars(r)
	if x.OwnOrigin != "" {
		return h.passToGate(x, w, r, next)
	}
	return next.ServeHTTP(w, r)
}

func refuseMethod(observer *observe.Observer, w http.ResponseWriter) error {
	w.Header().Set("Allow", "GET, HEAD")
	return observer.Refuse(observe.SCFOrigin, w, http.StatusMethodNotAllowed, "Only GET and HEAD are served.")
}
