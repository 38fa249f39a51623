// Package undocumented holds all that this module assumes of Caddy beyond its
// documentation. Each function says why no documented way will do.
//
// [Servers] tests the assumptions on each server as the config loads, so on a
// Caddy that works differently the config is refused, and no request is served.
package undocumented

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// Servers adds two hooks that Caddy lacks to the HTTP servers of one config:
// middleware around all routes, and a call once every route is provisioned.
type Servers struct {
	onProvisioned func(caddy.Context) error
	wrapped       map[*caddyhttp.Server]*wrapper
	awaited       map[*caddyhttp.Server]bool // not yet provisioned
	isFinished    bool
}

// NewServers returns hooks that call onProvisioned after the config's last
// server, if any server was wrapped. That call may still change any routes.
func NewServers(onProvisioned func(caddy.Context) error) *Servers {
	return &Servers{
		onProvisioned: onProvisioned,
		wrapped:       map[*caddyhttp.Server]*wrapper{},
		awaited:       map[*caddyhttp.Server]bool{},
	}
}

// ServerOf returns the server whose handler is being provisioned, or nil.
func ServerOf(ctx caddy.Context) *caddyhttp.Server {
	server, _ := ctx.Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server)
	return server
}

// Wrap puts middleware around the routes, and around the error routes, of the
// server whose handler is being provisioned. A second call for a server does nothing.
//
// A handler in a route would not do: an earlier route could answer without it,
// and an outer header directive could remove what it has added. Caddy compiles
// Server.Routes only after provisioning them, so one route of ours takes their
// place until it has.
func (s *Servers) Wrap(ctx caddy.Context, aroundRoutes, aroundErrors caddyhttp.MiddlewareHandler) (err error) {
	server := ServerOf(ctx)
	if s.wrapped[server] != nil {
		return nil
	}
	if server == nil || !slices.ContainsFunc(server.Routes, isUnprovisioned) {
		return fmt.Errorf("%s is only in a named route or in handle_errors, from where it cannot guard its server; "+
			"put it in the site block, or in a snippet that the site imports", caddy.GetModuleName(ctx.Module()))
	}
	if s.isFinished {
		return errUnsupported("it names a server before its turn to be provisioned")
	}
	w := &wrapper{ownRoutes: server.Routes, aroundRoutes: aroundRoutes, aroundErrors: aroundErrors}
	s.wrapped[server] = w
	if server.Routes, err = InsertRoute(ctx, nil, 0, middlewareFunc(w.serveRoutes)); err != nil {
		return err
	}
	if hasErrorRoutes(server) {
		if server.Errors.Routes, err = InsertRoute(ctx, server.Errors.Routes, 0, middlewareFunc(w.serveErrors)); err != nil {
			return err
		}
	}
	return s.await(ctx)
}

// wrapper is what Wrap has put around one server.
type wrapper struct {
	aroundRoutes, aroundErrors caddyhttp.MiddlewareHandler

	ownRoutes caddyhttp.RouteList
	compiled  caddyhttp.Handler
	probe     *probe // set only while the config loads
}

func (wr *wrapper) serveRoutes(w http.ResponseWriter, r *http.Request, _ caddyhttp.Handler) error {
	if wr.probe != nil {
		return wr.probe.inRoutes(w, r)
	}
	if wr.compiled == nil { // the hook was never called, and Start is about to refuse the config
		w.WriteHeader(http.StatusServiceUnavailable)
		return nil
	}
	return wr.aroundRoutes.ServeHTTP(w, r, wr.compiled)
}

func (wr *wrapper) serveErrors(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	if wr.probe != nil {
		wr.probe.reachedErrors = true
		return nil
	}
	return wr.aroundErrors.ServeHTTP(w, r, next)
}

// await asks to hear of the server being provisioned, and of those still to come.
//
// An app's Start would be too late: caddy validate does not call it, and the
// HTTP app may start first. But Caddy provisions a server's named routes last,
// so this adds one that nothing invokes.
func (s *Servers) await(ctx caddy.Context) error {
	httpApp, err := ctx.App("http")
	if err != nil {
		return err
	}
	for name, server := range httpApp.(*caddyhttp.App).Servers {
		isDone := server.Name() == name && server != ServerOf(ctx) // Caddy names a server as it begins to provision it
		if isDone {
			continue
		}
		if server.NamedRoutes == nil {
			server.NamedRoutes = map[string]*caddyhttp.Route{}
		}
		server.NamedRoutes[hookName] = &caddyhttp.Route{
			HandlersRaw: []json.RawMessage{[]byte(`{"handler":"` + hookName + `"}`)},
			Handlers:    []caddyhttp.MiddlewareHandler{Hook{s}}, // for the module that Caddy loads to find s
		}
		s.awaited[server] = true
	}
	return nil
}

func (s *Servers) serverProvisioned(ctx caddy.Context, server *caddyhttp.Server) error {
	delete(s.awaited, server)
	delete(server.NamedRoutes, hookName)

	// Named routes come in any order. Provisioning one again loads nothing.
	for name, route := range server.NamedRoutes {
		if isUnprovisioned(*route) {
			if err := route.Provision(ctx, nil); err != nil {
				return fmt.Errorf("named route %q: %w", name, err)
			}
		}
	}
	if w := s.wrapped[server]; w != nil {
		server.Routes = w.ownRoutes
		if err := checkAssumptions(ctx, server, w); err != nil {
			return err
		}
	}
	if len(s.awaited) > 0 {
		return nil
	}

	s.isFinished = true
	if err := s.onProvisioned(ctx); err != nil {
		return err
	}
	for server, w := range s.wrapped {
		w.compiled = server.Routes.Compile(endOfRoutes())
	}
	return nil
}

// EnclosingBlocks returns the routes of each block around the handler being provisioned. They may
// still be changed once they are provisioned, since Caddy compiles a subroute for each request.
func EnclosingBlocks(ctx caddy.Context) (blocks []*caddyhttp.RouteList) {
	for _, module := range ctx.Modules() {
		if subroute, ok := module.(*caddyhttp.Subroute); ok {
			blocks = append(blocks, &subroute.Routes)
		}
	}
	return blocks
}

// CheckFinished fails if Caddy has provisioned the config without calling the hook. Call it from Start.
func (s *Servers) CheckFinished() error {
	if len(s.awaited) > 0 {
		return errUnsupported("it does not provision a server's named routes")
	}
	return nil
}

const hookName = "widgets_provisioned"

// Hook is the handler of the named route that [Servers] adds. It has no use in a config.
type Hook struct{ servers *Servers }

// CaddyModule returns the Caddy module information.
func (Hook) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers." + hookName, New: func() caddy.Module { return new(Hook) }}
}

// Provision reports that the rest of the server is provisioned.
func (Hook) Provision(ctx caddy.Context) error {
	if server := ServerOf(ctx); server != nil {
		if route := server.NamedRoutes[hookName]; route != nil && len(route.Handlers) > 0 {
			if added, ok := route.Handlers[0].(Hook); ok {
				return added.servers.serverProvisioned(ctx, server)
			}
		}
	}
	return errors.New("this handler is added where it is needed; remove it from the config")
}

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (Hook) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	return next.ServeHTTP(w, r)
}

// InsertRoute returns routes with one more at index i, which runs handler for
// every request. Caddy documents only routes that come from JSON, and the
// config is the operator's to write.
func InsertRoute(ctx caddy.Context, routes caddyhttp.RouteList, i int, handler caddyhttp.MiddlewareHandler) (caddyhttp.RouteList, error) {
	route := caddyhttp.Route{Handlers: []caddyhttp.MiddlewareHandler{handler}}
	err := route.ProvisionHandlers(ctx, nil)
	return slices.Insert(routes, i, route), err
}

// isUnprovisioned relies on Caddy clearing a route's JSON once it has loaded the handlers.
func isUnprovisioned(route caddyhttp.Route) bool { return route.HandlersRaw != nil }

func hasErrorRoutes(server *caddyhttp.Server) bool {
	return server.Errors != nil && len(server.Errors.Routes) > 0
}

type middlewareFunc func(http.ResponseWriter, *http.Request, caddyhttp.Handler) error

func (f middlewareFunc) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	return f(w, r, next)
}

// Interface guards
var (
	_ caddy.Provisioner           = Hook{}
	_ caddyhttp.MiddlewareHandler = Hook{}
)
