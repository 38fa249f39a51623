// Package components serves remote_components: it enforces the handler's policy,
// and then sends a built-in script, a file from a folder, or what the next
// handler writes with its HTML normalized.
package components

import (
	"cmp"
	"net/http"
	"strings"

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

// Config is a handler's settings, and what it shares with the rest of its config.
type Config struct {
	Root    string // as written, with any placeholders
	Hide    []string
	Runtime *scripts.Runtime
	Policy  policy.Settings

	Site     site.Site
	Guards   *guard.Guards
	Cache    *filecache.Cache
	Scripts  scripts.Bodies
	Observer *observe.Observer
	Logger   *zap.Logger
}

// Handler is one remote_components.
type Handler struct {
	Config
	rules *guard.Rules

	fixedRoot  string // absolute, or empty
	rootVaries bool   // with the request
	folderAt   func(dir string) folder.Folder
}

// New checks the settings and prepares the policy.
func New(ctx caddy.Context, config Config) (h *Handler, err error) {
	h = &Handler{Config: config}
	if h.rules, err = guard.NewRules(h.Policy, h.Runtime.PolicyOptions, h.Runtime.Version); err != nil {
		return nil, err
	}
	h.Guards.Announce(ctx, h.rules)
	if allowed := h.Policy.UnsafeServiceWorkers; allowed != nil && *allowed {
		h.Site.AllowServiceWorkers()
	}

	h.rootVaries = strings.Contains(caddy.NewReplacer().ReplaceKnown(h.Root, ""), "{")
	if !h.rootVaries {
		if h.fixedRoot, err = site.ResolveRoot(h.Root, ctx.Logger()); err != nil {
			return nil, err
		}
	}
	h.folderAt = h.Site.Folders(h.fixedRoot)
	return h, cmp.Or(h.Site.Hide(ctx, h.Hide), h.Site.CheckAncestors(h.Policy))
}

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	x := guard.ExchangeOf(r)
	x.Enforce(h.rules.For(x.Publisher))
	x.Runtime = h.Runtime
	x.BypassRewriter()

	if x.IsForbiddenWorker() {
		return h.Observer.Refuse(observe.RemoteComponents, w, http.StatusForbidden, respond.NoServiceWorkers)
	}
	if x.IsReport(x.Rules().Policy) {
		return h.Observer.ReceiveReport(observe.RemoteComponents, w, r)
	}
	// The path as the client sent it counts too, so that no rewrite can put another file there.
	if script := cmp.Or(h.Runtime.FileAt(r.URL.Path), h.Runtime.FileAt(x.Asked.Path)); script != "" {
		return h.sendScript(x, w, r, h.Scripts[script])
	}

	dir, isPublishers, err := h.folderFor(x, r)
	if err != nil {
		return caddyhttp.Error(http.StatusNotFound, err)
	}
	if dir == "" || x.OwnOrigin != "" || h.Site.IsWidgetPath(r.URL.Path) {
		return h.wrap(x, w, r, next)
	}
	if !isPublishers { // only a publisher's folder may stand in front of an application
		next = nil
	}
	return h.serveFolder(x, w, r, h.folderAt(dir), next)
}

func (h *Handler) sendScript(x *guard.Exchange, w http.ResponseWriter, r *http.Request, script *filecache.Body) error {
	if !respond.IsRead(r) {
		return respond.MethodNotAllowed(w)
	}
	x.FromBuiltInScripts()
	w.Header().Del("Content-Encoding") // a header directive speaks of the folder's files
	setFileHeaders(x, w.Header(), script.ContentType)
	// A host that frame-ancestors refuses can read no page, and learns the reason here.
	guard.ExposePolicy(w.Header())
	return respond.Script(w, r, h.Cache, script, x.Version())
}
