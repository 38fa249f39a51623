package widgets

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/sandbox"
)

// guard stands before all routes of a server that has any of our handlers. It
// sees a path before Caddy routes by its cleaned form, and a response after the
// last header directive. It changes nothing else in the server's other sites.
type guard struct {
	observer *observer
	server   *caddyhttp.Server
	routes   caddyhttp.RouteList // the server's own
	handler  caddyhttp.Handler   // the routes, compiled
}

// enlist returns the app of the handler being provisioned, and sees that its server is guarded.
//
// Caddy has no hook for middleware around a server. But it compiles
// Server.Routes only after provisioning them, so the guard takes their place until then.
func enlist(ctx caddy.Context) (*App, error) {
	app, err := loadApp(ctx)
	server := serverOf(ctx)
	if err != nil || app.guards[server] != nil {
		return app, err
	}
	if server == nil || !slices.ContainsFunc(server.Routes, isUnprovisioned) {
		return nil, fmt.Errorf("%s is only in a named route or in handle_errors, from where it cannot guard its server; "+
			"put it in the site block, or in a snippet that the site imports", caddy.GetModuleName(ctx.Module()))
	}
	g := &guard{observer: app.observer, server: server, routes: server.Routes}
	app.guards[server] = g
	if server.Routes, err = insertHandler(ctx, nil, 0, g); err != nil {
		return nil, err
	}
	if server.Errors != nil && len(server.Errors.Routes) > 0 {
		if server.Errors.Routes, err = insertHandler(ctx, server.Errors.Routes, 0, errorGuard{}); err != nil {
			return nil, err
		}
	}
	return app, app.awaitServers(ctx)
}

// finish is called once the server's routes are provisioned, and gives them back.
func (g *guard) finish(ctx caddy.Context) (err error) {
	g.server.Routes, err = announceComponents(ctx, g.routes, true)
	unhandled := caddyhttp.Route{Terminal: true}.Compile(nil)
	g.handler = g.server.Routes.Compile(unhandled)
	return err
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request, _ caddyhttp.Handler) error {
	x := beginExchange(w, r)
	if gate.ClimbsOut(r.URL.Path) {
		x.enforceOnly(sandbox.Inert)
		return g.observer.refuse(approvalHandler, x, http.StatusNotFound, gate.ErrNotFound.Reason)
	}
	return x.end(g.handler.ServeHTTP(x, r))
}

// errorGuard stands before handle_errors, which does not write through the guard.
type errorGuard struct{}

func (errorGuard) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	failed := exchangeOf(r)
	x := beginExchange(w, r)
	if failed != nil { // or Caddy refused the request before any route
		x.inherited, x.hostOnlyCookies = failed.policies, failed.hostOnlyCookies
		if failed.sharedStatus { // these routes may answer with a success
			x.header.Del(allowOriginField)
		}
	}
	return x.end(next.ServeHTTP(x, r))
}

func serverOf(ctx caddy.Context) *caddyhttp.Server {
	server, _ := ctx.Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server)
	return server
}

// isUnprovisioned relies on Caddy clearing a route's JSON once it has loaded the handlers.
func isUnprovisioned(route caddyhttp.Route) bool { return route.HandlersRaw != nil }

// insertHandler returns routes with one more at index i, which runs handler for every request.
func insertHandler(ctx caddy.Context, routes caddyhttp.RouteList, i int, handler caddyhttp.MiddlewareHandler) (caddyhttp.RouteList, error) {
	route := caddyhttp.Route{Handlers: []caddyhttp.MiddlewareHandler{handler}}
	err := route.ProvisionHandlers(ctx, nil)
	return slices.Insert(routes, i, route), err
}
