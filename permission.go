package widgets

import (
	"context"
	"fmt"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddytls"
)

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
	for _, origin := range p.app.origins {
		if label, publisher := origin.find(name); publisher != nil && len(name) == len(label+"."+origin.domain) {
			return nil
		}
	}
	return fmt.Errorf("%q is not the origin of a known publisher: %w", name, caddytls.ErrPermissionDenied)
}

// Interface guards
var (
	_ caddy.Provisioner           = (*PublisherPermission)(nil)
	_ caddytls.OnDemandPermission = (*PublisherPermission)(nil)
)
