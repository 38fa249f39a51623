// Package consoleserver serves widget_console: it keeps the console on an origin
// of its own, connects it to its installation, and hands it each request.
package consoleserver

import (
	"context"
	"fmt"
	"net/http"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/internal/console"
	"github.com/caddywidgets/caddy-widgets/internal/guard"
	"github.com/caddywidgets/caddy-widgets/internal/installation"
	"github.com/caddywidgets/caddy-widgets/internal/observe"
	"github.com/caddywidgets/caddy-widgets/internal/respond"
	"github.com/caddywidgets/caddy-widgets/policy"
)

// Set is the widget_console handlers of one config. The zero value is empty.
type Set struct {
	installations *installation.Set
	observer      *observe.Observer
	active        func() *Set
	handlers      []*Handler
}

// NewSet returns an empty set. The function active returns that of the config which Caddy is running at the time.
func NewSet(installations *installation.Set, observer *observe.Observer, active func() *Set) *Set {
	return &Set{installations: installations, observer: observer, active: active}
}

// Handler is one widget_console.
type Handler struct {
	set      *Set
	settings console.Settings
	server   *caddyhttp.Server
	logger   *zap.Logger
	policy   *policy.Policy
	stopping context.Context
	console  *console.Console // nil until Connect
}

// Add returns the handler that is being provisioned. Its installation may come
// later in the config, so it serves only after [Set.Connect].
func (s *Set) Add(ctx caddy.Context, settings console.Settings) *Handler {
	server := ctx.Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server)
	h := &Handler{set: s, settings: settings, server: server, logger: ctx.Logger(), policy: policy.Console(), stopping: s.installations.StoppingWith(ctx)}
	s.handlers = append(s.handlers, h)
	return h
}

// Connect gives each handler its installation. Call it once the whole config is provisioned.
func (s *Set) Connect() error {
	for _, h := range s.handlers {
		if err := checkOwnOrigin(h.server); err != nil {
			return err
		}
		in := s.installations.Named(h.settings.Name)
		if in == nil {
			return fmt.Errorf("widget_console finds no widget_approval with the name %q; add one on another origin, or give both the same name", h.settings.Name)
		}
		in.HasConsole = true
		h.console = console.New(console.Config{Settings: h.settings, Gate: in.Gate, Ledger: in.Ledger, Users: installation.Users{Installation: in}, Stopping: h.stopping, OnError: h.recordError})
	}
	return nil
}

func (h *Handler) recordError(r *http.Request, status int, err error) {
	h.set.observer.CountRefusal(observe.WidgetConsole, status)
	if status >= http.StatusInternalServerError && r.Context().Err() == nil {
		path := r.URL.Path
		if r.PathValue("user") != "" { // who is being erased must not stay in a log
			path = "/api/users/{user}/data"
		}
		h.logger.Error("a request failed", zap.String("method", r.Method), zap.String("path", path), zap.Error(err))
	}
}

// ServeHTTP answers every request.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) error {
	x := guard.ExchangeOf(r)
	if x.HasPolicy() {
		return respond.Refuse(w, http.StatusNotFound, "The console needs an origin of its own, and this one serves widgets.")
	}
	x.EnforceOnly(h.policy)

	current := h
	// A connection may outlive its config, whose tokens may have been withdrawn, or given other rights.
	if !h.set.installations.IsRunning() {
		current = h.set.active().withSettings(h.settings)
	}
	if current == nil {
		w.Header().Set("Retry-After", "1")
		return respond.Refuse(w, http.StatusServiceUnavailable, "The console's settings have just changed. Try again.")
	}
	current.console.ServeHTTP(w, r)
	return nil
}

// withSettings returns a handler that has exactly these settings, or nil.
func (s *Set) withSettings(settings console.Settings) *Handler {
	for _, h := range s.handlers {
		if h.settings.Equal(settings) {
			return h
		}
	}
	return nil
}
