package widgets

import (
	"context"
	"fmt"
	"net/http"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddytls"

	"github.com/caddywidgets/caddy-widgets/internal/origins"
	"github.com/caddywidgets/caddy-widgets/policy"
)

// SCFOrigin gives each publisher an origin of its own, `<label>.<domain>`, where
// the label is a hash of the publisher's id. It can serve sandbox origins too.
// Every other host gets a 404.
//
// It sets the site root to the publisher's folder, and these placeholders:
//
// Placeholder | Description
// ------------|-------------
// `{scf.publisher}` | The publisher's id
// `{scf.label}` | The first label of the host
type SCFOrigin struct {
	// The domain under which the origins are. Required.
	Domain string `json:"domain,omitempty"`

	// A folder of publishers: each folder in it is the root of the publisher
	// of that name. New ones are found with no reload.
	Root string `json:"root,omitempty"`

	// More publishers, or settings for some of those in `root`, by id.
	Publishers map[string]Publisher `json:"publishers,omitempty"`

	// The policy of every publisher. What it leaves out comes from remote_components.
	policy.Settings

	// Serve the Safe Content Frame shim, on `<hash>-h<digits>.<domain>`.
	Shim *Shim `json:"shim,omitempty"`

	// Serve the MCP Apps sandbox proxy, on `<32 hex digits>.<domain>`.
	MCPApps *MCPApps `json:"mcp_apps,omitempty"`

	handler *origins.Handler
}

// Publisher is the settings of one publisher.
type Publisher struct {
	// The publisher's folder. Default: the one named for it in the handler's `root`.
	Root string `json:"root,omitempty"`

	// The publisher's policy. What it leaves out comes from the handler.
	policy.Settings
}

// Shim is the settings of the Safe Content Frame shim.
type Shim struct {
	// The policy that every document inherits. `frame_ancestors` is required.
	// Nothing comes from the handler's own policy, which is for publishers.
	policy.Settings
}

// MCPApps is the settings of the MCP Apps sandbox proxy.
type MCPApps struct {
	policy.AppSettings
}

// CaddyModule returns the Caddy module information.
func (*SCFOrigin) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{
		ID:  "http.handlers.scf_origin",
		New: func() caddy.Module { return new(SCFOrigin) },
	}
}

// Provision checks the settings and prepares each publisher's policy.
func (s *SCFOrigin) Provision(ctx caddy.Context) error {
	app, err := guardedApp(ctx)
	if err != nil {
		return err
	}
	config := origins.Config{
		Domain:     s.Domain,
		Root:       s.Root,
		Publishers: make(map[string]origins.PublisherConfig, len(s.Publishers)),
		Policy:     s.Settings,

		Site:     app.sites.Around(ctx),
		Cache:    app.cache,
		Scripts:  app.scripts,
		Observer: app.observer,
	}
	for id, p := range s.Publishers {
		config.Publishers[id] = origins.PublisherConfig{Root: p.Root, Policy: p.Settings}
	}
	if s.Shim != nil {
		config.Shim = &s.Shim.Settings
	}
	if s.MCPApps != nil {
		config.MCPApps = &s.MCPApps.AppSettings
	}
	s.handler, err = app.origins.Add(ctx, config)
	return err
}

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (s *SCFOrigin) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	return s.handler.ServeHTTP(w, r, next)
}

// PublisherPermission allows on-demand certificates for the origins of the
// publishers that the config's scf_origin handlers know, and for no other name.
type PublisherPermission struct {
	app *App
}

// CaddyModule returns the Caddy module information.
func (*PublisherPermission) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{
		ID:  "tls.permission.scf_origin",
		New: func() caddy.Module { return new(PublisherPermission) },
	}
}

// Provision implements caddy.Provisioner.
func (p *PublisherPermission) Provision(ctx caddy.Context) (err error) {
	p.app, err = loadApp(ctx)
	return err
}

// CertificateAllowed implements caddytls.OnDemandPermission.
func (p *PublisherPermission) CertificateAllowed(_ context.Context, name string) error {
	if p.app.origins.IsPublisherHost(name) {
		return nil
	}
	return fmt.Errorf("%q is not the origin of a known publisher: %w", name, caddytls.ErrPermissionDenied)
}

// Interface guards
var (
	_ caddy.Provisioner           = (*SCFOrigin)(nil)
	_ caddyhttp.MiddlewareHandler = (*SCFOrigin)(nil)
	_ caddy.Provisioner           = (*PublisherPermission)(nil)
	_ caddytls.OnDemandPermission = (*PublisherPermission)(nil)
)
