// Package guard puts the policy on every response of a server that has any of
// our directives.
//
// The guard stands before all routes, and begins an [Exchange] for each request.
// Handlers record in it what they decide, and it adds the policy as the headers
// go out, so that no handler can leave the policy out or take it away.
package guard

import (
	"net/http"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/observe"
	"github.com/caddywidgets/caddy-widgets/internal/sandbox"
	"github.com/caddywidgets/caddy-widgets/internal/undocumented"
)

// Guards are the guards of one config.
type Guards struct {
	observer *observe.Observer
	servers  *undocumented.Servers

	announced map[caddy.Module]*Rules       // by remote_components handler
	blocks    map[*caddyhttp.RouteList]bool // the routes around those; true for a server's own
}

// New returns guards that call onProvisioned once all routes of the config are
// provisioned, which is in time for caddy validate and before any request.
func New(observer *observe.Observer, onProvisioned func(caddy.Context) error) *Guards {
	g := &Guards{observer: observer, announced: map[caddy.Module]*Rules{}, blocks: map[*caddyhttp.RouteList]bool{}}
	g.servers = undocumented.NewServers(func(ctx caddy.Context) error {
		if err := onProvisioned(ctx); err != nil {
			return err
		}
		return g.insertAnnouncements(ctx)
	})
	return g
}

// Install guards the server of the handler that is being provisioned.
func (g *Guards) Install(ctx caddy.Context) error {
	return g.servers.Wrap(ctx, routesGuard{g.observer}, errorsGuard{})
}

// CheckInstalled fails if a guard is incomplete although the config is about to start.
func (g *Guards) CheckInstalled() error { return g.servers.CheckFinished() }

// routesGuard sees a path before Caddy routes by its cleaned form, and a response
// after the last header directive. It changes nothing else in the server's other sites.
type routesGuard struct{ observer *observe.Observer }

func (g routesGuard) ServeHTTP(w http.ResponseWriter, r *http.Request, routes caddyhttp.Handler) error {
	x := beginExchange(w, r)
	if gate.ClimbsOut(r.URL.Path) {
		x.EnforceOnly(sandbox.Inert)
		return g.observer.Refuse(observe.WidgetApproval, x, http.StatusNotFound, gate.ErrNotFound.Reason)
	}
	return x.end(routes.ServeHTTP(x, r))
}

// errorsGuard stands before handle_errors, which does not write through the first exchange.
type errorsGuard struct{}

func (errorsGuard) ServeHTTP(w http.ResponseWriter, r *http.Request, routes caddyhttp.Handler) error {
	failed := ExchangeOf(r)
	x := beginExchange(w, r)
	if failed != nil { // otherwise Caddy refused the request before any route
		x.inherited = failed.policies
		x.hostOnlyCookies, x.OwnOrigin = failed.hostOnlyCookies, failed.OwnOrigin
		if failed.sharedStatus { // these routes may answer with a success
			x.header.Del(allowOriginField)
		}
	}
	return x.end(routes.ServeHTTP(x, r))
}
