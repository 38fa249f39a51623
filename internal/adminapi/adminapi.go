// Package adminapi lists an installation's widgets on Caddy's admin API, at
// `GET /widgets/<name>`. It changes nothing.
package adminapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/installation"
	"github.com/caddywidgets/caddy-widgets/internal/respond"
	"github.com/caddywidgets/caddy-widgets/internal/undocumented"
)

const routePath = "/widgets/"

// Router is the admin API's module.
type Router struct {
	// Active returns the running config's installations. A router outlives a
	// failed reload, so it must not hold on to any.
	Active func() *installation.Set `json:"-"`
}

// CaddyModule returns the Caddy module information.
func (rt Router) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "admin.api.widgets", New: func() caddy.Module { return &Router{Active: rt.Active} }}
}

// Provision notes the endpoint's port, so that no widget's net.fetch reaches it.
func (Router) Provision(ctx caddy.Context) error { return undocumented.NoteAdminPort(ctx) }

// Routes implements caddy.AdminRouter.
func (rt Router) Routes() []caddy.AdminRoute {
	return []caddy.AdminRoute{{Pattern: routePath, Handler: caddy.AdminHandlerFunc(rt.listWidgets)}}
}

func (rt Router) listWidgets(w http.ResponseWriter, r *http.Request) error {
	if !respond.IsRead(r) {
		w.Header().Set("Allow", "GET, HEAD")
		return caddy.APIError{HTTPStatus: http.StatusMethodNotAllowed, Err: errors.New("this route only lists; to approve a widget, use the console, or add its approve line and reload")}
	}
	name := strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, routePath), "/")
	in := rt.Active().Named(name)
	if in == nil {
		return caddy.APIError{HTTPStatus: http.StatusNotFound, Err: fmt.Errorf("no widget_approval has the name %.80q; one without a name is %q", name, installation.DefaultName)}
	}
	widgets, err := in.Gate.List(func(approvals.ID) bool { return true })
	if errors.Is(err, approvals.ErrStale) {
		return caddy.APIError{HTTPStatus: http.StatusServiceUnavailable, Err: err}
	} else if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(map[string]any{"widgets": widgets})
}

// Interface guards
var (
	_ caddy.AdminRouter = Router{}
	_ caddy.Provisioner = Router{}
)
