package widgets

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync"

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

// adminPorts has each port on which this process has had an admin endpoint,
// which widgets must not reach. A reload that fails does not move it back.
var adminPorts sync.Map

// anyPort stands for an endpoint whose port the config does not tell.
const anyPort = uint16(0)

func isAdminPort(port uint16) bool {
	_, known := adminPorts.Load(port)
	_, unknown := adminPorts.Load(anyPort)
	return known || unknown
}

// Provision is called for each admin endpoint before it listens. Caddy does not
// tell its modules where that is, so this reads the config that ctx holds.
func (adminAPI) Provision(ctx caddy.Context) error {
	config := reflect.ValueOf(ctx).FieldByName("cfg")
	if !config.IsValid() || config.Type() != reflect.TypeFor[*caddy.Config]() || config.IsNil() {
		adminPorts.Store(anyPort, nil)
		return nil
	}
	var listen string
	if admin := config.Elem().FieldByName("Admin"); !admin.IsNil() {
		listen = caddy.NewReplacer().ReplaceKnown(admin.Elem().FieldByName("Listen").String(), "")
	}
	address, err := caddy.ParseNetworkAddress(cmp.Or(listen, caddy.DefaultAdminListen))
	if err == nil && !address.IsUnixNetwork() {
		adminPorts.Store(uint16(address.StartPort), nil) // 0 for an inherited descriptor
	}
	return err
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
	widgets, err := in.gate.List(func(approvals.ID) bool { return true })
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
	_ caddy.AdminRouter = adminAPI{}
	_ caddy.Provisioner = adminAPI{}
)
