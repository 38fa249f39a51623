package widgets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/catalog"
	"github.com/caddywidgets/caddy-widgets/internal/console"
	"github.com/caddywidgets/caddy-widgets/policy"
)

// WidgetConsole is the page and the API on which widgets are uploaded and
// approved. It needs an origin of its own, and answers every request that reaches it.
type WidgetConsole struct {
	// The name of the widget_approval, in the same config, whose widgets it
	// decides about. Default: `default`.
	Name string `json:"name,omitempty"`

	// The people who may decide.
	Approvers []Credential `json:"approvers,omitempty"`

	// The programs that may upload and list, but never decide or open a session.
	APIKeys []Credential `json:"api_keys,omitempty"`

	// The back ends that may list widgets and open a session for any user, but
	// never upload or decide.
	HostKeys []Credential `json:"host_keys,omitempty"`

	// A signed catalog to install from. Default: none.
	Catalog *Catalog `json:"catalog,omitempty"`

	app     *App
	server  *caddyhttp.Server
	config  console.Config
	handler http.Handler
	logger  *zap.Logger
}

// Credential admits one token. `caddy widgets token` makes one.
type Credential struct {
	// The holder's name, for the audit trail.
	Who string `json:"who"`

	// The SHA-256 of the token, in hex.
	SHA256 string `json:"sha256"`

	// For an API key only: the publishers whose widgets it may see and upload,
	// such as `acme` for `acme.notes`. An empty list is an error. Default: all.
	Publishers []string `json:"publishers,omitzero"`
}

// Catalog is where a catalog is, and who must have signed it.
type Catalog struct {
	// The URL of its index.json.
	URL string `json:"url"`

	// The Ed25519 public keys, in base64, one of which must sign the index.
	Keys []string `json:"keys"`
}

// CaddyModule returns the Caddy module information.
func (*WidgetConsole) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{
		ID:  "http.handlers.widget_console",
		New: func() caddy.Module { return new(WidgetConsole) },
	}
}

// Provision checks the settings. The installation may be provisioned later, so
// the console joins it only at the end.
func (wc *WidgetConsole) Provision(ctx caddy.Context) (err error) {
	if wc.config, err = wc.parse(); err != nil {
		return err
	}
	if wc.app, err = enlist(ctx); err != nil {
		return err
	}
	wc.logger = ctx.Logger()
	wc.app.consoles = append(wc.app.consoles, wc)

	// Caddy may stop the server before our app, and then waits for its requests.
	stopping, stop := context.WithCancel(wc.app.running)
	wc.server, wc.config.Stopping = serverOf(ctx), stopping
	wc.server.RegisterOnShutdown(stop)
	return nil
}

func (wc *WidgetConsole) parse() (config console.Config, err error) {
	config = console.Config{Name: cmp.Or(wc.Name, defaultInstallation), Credentials: console.Credentials{}}
	admit := func(role console.Role, list []Credential) {
		for _, c := range list {
			err = cmp.Or(err, config.Credentials.Add(role, c.Who, c.SHA256, c.Publishers))
		}
	}
	admit(console.Approver, wc.Approvers)
	admit(console.APIKey, wc.APIKeys)
	admit(console.HostKey, wc.HostKeys)
	if err == nil && wc.Catalog != nil {
		config.Catalog, err = catalog.NewClient(wc.Catalog.URL, wc.Catalog.Keys)
	}
	if err == nil && len(config.Credentials) == 0 {
		err = errors.New("widget_console admits nobody; add the approver line that `caddy widgets token <who>` prints")
	}
	return config, cmp.Or(err, approvals.CheckName(config.Name))
}

// join is called once the whole config is provisioned.
func (wc *WidgetConsole) join() error {
	if err := checkOwnOrigin(wc.server); err != nil {
		return err
	}
	in := wc.app.installations[wc.config.Name]
	if in == nil {
		return fmt.Errorf("widget_console finds no widget_approval with the name %q; add one on another origin, or give both the same name", wc.config.Name)
	}
	in.hasConsole = true
	wc.config.Gate, wc.config.Ledger = in.gate, in.ledger
	wc.config.OnError = func(r *http.Request, status int, err error) {
		wc.app.observer.refused(consoleHandler, status)
		if status >= http.StatusInternalServerError && r.Context().Err() == nil {
			wc.logger.Error("a request failed", zap.String("method", r.Method), zap.String("path", r.URL.Path), zap.Error(err))
		}
	}
	wc.handler = console.New(wc.config)
	return nil
}

var consolePolicy = policy.Console()

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (wc *WidgetConsole) ServeHTTP(w http.ResponseWriter, r *http.Request, _ caddyhttp.Handler) error {
	x := exchangeOf(r)
	if len(x.policies) > 0 {
		return refuse(w, http.StatusNotFound, "The console needs an origin of its own, and this one serves widgets.")
	}
	x.enforceOnly(consolePolicy)
	current := wc
	if !wc.app.isCurrent() {
		current = wc.successor()
	}
	if current == nil {
		w.Header().Set("Retry-After", "1")
		return refuse(w, http.StatusServiceUnavailable, "The console's settings have just changed. Try again.")
	}
	current.handler.ServeHTTP(w, r)
	return nil
}

// successor returns the running config's console that has the same settings, or
// nil. A connection may outlive its config, whose tokens may have been
// withdrawn, or given another role or other publishers.
func (wc *WidgetConsole) successor() *WidgetConsole {
	for _, next := range activeApp().consoles {
		if wc.hasSettingsOf(next) {
			return next
		}
	}
	return nil
}

func (wc *WidgetConsole) hasSettingsOf(other *WidgetConsole) bool {
	return wc.Name == other.Name && reflect.DeepEqual(wc.config.Credentials, other.config.Credentials) && reflect.DeepEqual(wc.Catalog, other.Catalog)
}

// Interface guards
var (
	_ caddy.Provisioner           = (*WidgetConsole)(nil)
	_ caddyhttp.MiddlewareHandler = (*WidgetConsole)(nil)
)
