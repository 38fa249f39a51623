package widgets

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

const adminPath = "/widgets/"

// adminAPI lists an installation's widgets at `GET /widgets/<name>`. It changes nothing.
type adminAPI struct{}

// CaddyModule returns the Caddy module information.
func (adminAPI) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "admin.api.widgets", New: func() caddy.Module { return new(adminAPI) }}
}

// Routes implements caddy.AdminRouter.
func (adminAPI) Routes() []caddy.AdminRoute {
	return []caddy.AdminRoute{{Pattern: adminPath, Handler: caddy.AdminHandlerFunc(listWidgets)}}
}

func listWidgets(w http.ResponseWriter, r *http.Request) error {
	if !isRead(r) {
		w.Header().Set("Allow", "GET, HEAD")
		return caddy.APIError{HTTPStatus: http.StatusMethodNotAllowed, Err: errors.New("this route only lists; to approve a widget, use the console, or add its approve line and reload")}
	}
	// The router outlives a failed reload, so it must not hold on to an app.
	name := strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, adminPath), "/")
	in := activeApp().installations[name]
	if in == nil {
		return caddy.APIError{HTTPStatus: http.StatusNotFound, Err: fmt.Errorf("no widget_approval has the name %.80q; one without a name is %q", name, defaultInstallation)}
	}
	widgets, err := in.gate.List()
	if errors.Is(err, approvals.ErrStale) {
		return caddy.APIError{HTTPStatus: http.StatusServiceUnavailable, Err: err}
	} else if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(map[string]any{"widgets": widgets})
}

var _ caddy.AdminRouter = adminAPI{}
