package widgets

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

const provisionedName = "widgets_provisioned"

// provisioned is for this module's own use. It tells the app that a server's
// routes are complete, in time for caddy validate and before any request.
//
// Caddy has no hook for that, but it provisions a server's named routes last.
// So this is the handler of one, which nothing invokes.
type provisioned struct{}

// CaddyModule returns the Caddy module information.
func (provisioned) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers." + provisionedName, New: func() caddy.Module { return new(provisioned) }}
}

// awaitServers asks to hear of the server being provisioned, and of those still to come.
func (a *App) awaitServers(ctx caddy.Context) error {
	httpApp, err := ctx.App("http")
	if err != nil {
		return err
	}
	for name, server := range httpApp.(*caddyhttp.App).Servers {
		if begun := server.Name() == name; begun && server != serverOf(ctx) {
			continue
		}
		if server.NamedRoutes == nil {
			server.NamedRoutes = map[string]*caddyhttp.Route{}
		}
		server.NamedRoutes[provisionedName] = &caddyhttp.Route{HandlersRaw: []json.RawMessage{[]byte(`{"handler":"` + provisionedName + `"}`)}}
		a.awaited[server] = true
	}
	return nil
}

// Provision does what needs a whole server, and after the last one what needs the whole config.
func (provisioned) Provision(ctx caddy.Context) error {
	app, err := loadApp(ctx)
	if err != nil {
		return err
	}
	server := serverOf(ctx)
	if !app.awaited[server] || slices.ContainsFunc(server.Routes, isUnprovisioned) {
		return errors.New("this handler is added where it is needed; remove it from the config")
	}
	delete(app.awaited, server)
	delete(server.NamedRoutes, provisionedName)

	// Named routes come in any order. Provisioning one again loads nothing.
	for name, route := range server.NamedRoutes {
		if isUnprovisioned(*route) {
			if err := route.Provision(ctx, nil); err != nil {
				return fmt.Errorf("named route %q: %w", name, err)
			}
		}
	}
	if g := app.guards[server]; g != nil {
		if err := g.finish(ctx); err != nil {
			return err
		}
	}
	if len(app.awaited) > 0 {
		return nil
	}
	return app.finish(ctx)
}

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (provisioned) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	return next.ServeHTTP(w, r)
}

// Interface guards
var (
	_ caddy.Provisioner           = provisioned{}
	_ caddyhttp.MiddlewareHandler = provisioned{}
)
