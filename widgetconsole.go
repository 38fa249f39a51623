package widgets

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/catalog"
	"github.com/caddywidgets/caddy-widgets/internal/console"
	"github.com/caddywidgets/caddy-widgets/internal/consoleserver"
	"github.com/caddywidgets/caddy-widgets/internal/installation"
	"github.com/caddywidgets/caddy-widgets/internal/sso"
)

// WidgetConsole is the page and the API on which widgets are uploaded and
// approved. It needs an origin of its own, and answers every request that reaches it.
type WidgetConsole struct {
	// The name of the widget_approval, in the same config, whose widgets it
	// decides about. Default: `default`.
	Name string `json:"name,omitempty"`

	// The people who may decide.
	Approvers []Credential `json:"approvers,omitempty"`

	// Signs more approvers in, with an OpenID Connect provider. Default: none.
	OIDC *OIDC `json:"oidc,omitempty"`

	// The programs that may upload and list, but never decide or open a session.
	APIKeys []Credential `json:"api_keys,omitempty"`

	// The back ends that may list widgets and open a session for any user, but
	// never upload or decide.
	HostKeys []Credential `json:"host_keys,omitempty"`

	// A signed catalog to install from. Default: none.
	Catalog *Catalog `json:"catalog,omitempty"`

	handler *consoleserver.Handler
}

// Credential admits one token. `caddy widgets token` makes one.
type Credential struct {
	// The holder's name, for the audit trail.
	Who string `json:"who"`

	// The SHA-256 of the token, in hex.
	SHA256 string `json:"sha256"`

	// For an API key or a host key: the publishers whose widgets it may reach,
	// such as `acme` for `acme.notes`. An empty list is an error. Default: all.
	Publishers []string `json:"publishers,omitzero"`
}

// OIDC is a provider, the console's client there, and the people who may approve.
// Its `issuer`, `client_id` and `client_secret` take global placeholders.
type OIDC = sso.Settings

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

// Provision checks the settings.
func (wc *WidgetConsole) Provision(ctx caddy.Context) error {
	settings, err := wc.settings()
	if err != nil {
		return err
	}
	if settings.SSO, err = wc.provider(ctx.Logger()); err != nil {
		return err
	}
	app, err := guardedApp(ctx)
	if err != nil {
		return err
	}
	wc.handler = app.consoles.Add(ctx, settings)
	return nil
}

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (wc *WidgetConsole) ServeHTTP(w http.ResponseWriter, r *http.Request, _ caddyhttp.Handler) error {
	return wc.handler.ServeHTTP(w, r)
}

func (wc *WidgetConsole) settings() (settings console.Settings, err error) {
	settings = console.Settings{Name: cmp.Or(wc.Name, installation.DefaultName), Credentials: console.Credentials{}}
	admit := func(role console.Role, list []Credential) {
		for _, c := range list {
			err = cmp.Or(err, settings.Credentials.Add(role, c.Who, c.SHA256, c.Publishers))
		}
	}
	admit(console.Approver, wc.Approvers)
	admit(console.APIKey, wc.APIKeys)
	admit(console.HostKey, wc.HostKeys)
	if err == nil && wc.Catalog != nil {
		settings.Catalog, err = catalog.NewClient(wc.Catalog.URL, wc.Catalog.Keys)
	}
	if err == nil && len(settings.Credentials) == 0 && wc.OIDC == nil {
		err = errors.New("widget_console admits nobody; add the approver line that `caddy widgets token <who>` prints, or an oidc block")
	}
	return settings, cmp.Or(err, approvals.CheckName(settings.Name))
}

// provider replaces placeholders, and so is not for `caddy adapt`, which may run without the server's variables.
func (wc *WidgetConsole) provider(logger *zap.Logger) (_ *sso.Provider, err error) {
	if wc.OIDC == nil {
		return nil, nil
	}
	oidc := *wc.OIDC
	for name, setting := range map[string]*string{"issuer": &oidc.Issuer, "client_id": &oidc.ClientID, "client_secret": &oidc.ClientSecret} {
		if *setting, _, err = installation.Expand(*setting); err != nil {
			return nil, fmt.Errorf("oidc: %s %w", name, err)
		}
	}
	if oidc.ClientSecret != "" && oidc.ClientSecret == wc.OIDC.ClientSecret {
		installation.WarnOfWrittenSecret(logger, "client_secret")
	}
	return sso.New(oidc)
}

// Interface guards
var (
	_ caddy.Provisioner           = (*WidgetConsole)(nil)
	_ caddyhttp.MiddlewareHandler = (*WidgetConsole)(nil)
)
