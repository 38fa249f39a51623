package widgets

import (
	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/policy"
)

// site is how the handlers of one site block, or of a block inside it, find
// each other. It is complete once the config is provisioned.
type site struct {
	origins []*SCFOrigin // directly in this block

	// These are in this block or in any inside it.
	installations []*installation
	packageDirs   []string
	privateFiles  []string

	storageDir string // empty unless Caddy's storage is a folder

	// Some remote_components allows service workers, so scf_origin must not refuse them first.
	allowsServiceWorkers bool
}

// sitesAround returns the blocks that enclose the handler being provisioned, innermost first.
func (a *App) sitesAround(ctx caddy.Context) []*site {
	blocks := []any{serverOf(ctx)}
	for _, module := range ctx.Modules() {
		if subroute, ok := module.(*caddyhttp.Subroute); ok {
			blocks = append(blocks, subroute)
		}
	}
	sites := make([]*site, len(blocks))
	for i, block := range blocks {
		if a.sites[block] == nil {
			a.sites[block] = new(site)
		}
		sites[len(blocks)-1-i] = a.sites[block]
	}
	return sites
}

// claims reports whether path is for one of the site's widget_approval handlers.
func (s *site) claims(path string) bool {
	for _, in := range s.installations {
		if in.gate.Claims(path) || endsInWidgetAPI(path) {
			return true
		}
	}
	return false
}

// checkEmbedders holds a handler's frame_ancestors to the scf_origin handlers before it.
func checkEmbedders(sites []*site, settings policy.Settings) error {
	for _, s := range sites {
		for _, origin := range s.origins {
			if err := origin.checkEmbedders(settings); err != nil {
				return err
			}
		}
	}
	return nil
}
