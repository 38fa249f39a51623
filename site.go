package widgets

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/policy"
)

// site is how the handlers of one site block, or of a block inside it, find
// each other. It is complete once the config is provisioned.
type site struct {
	origins []*SCFOrigin // directly in this block

	// These are in this block or in any inside it.
	installations []*installation
	packageDirs   []string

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

// provisionRoot expands global placeholders such as {env.ROOT}, and makes a root
// setting absolute. A missing folder passes: a deploy may be about to create it.
func provisionRoot(setting string, logger *zap.Logger) (string, error) {
	if setting == "" {
		return "", nil
	}
	dir, err := caddy.NewReplacer().ReplaceOrErr(setting, true, true)
	if err != nil {
		return "", fmt.Errorf("root %q: %w; write a folder, with no placeholders but global ones that are set", setting, err)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		logger.Warn("root does not exist; nothing is served from it until it does", zap.String("root", dir))
	} else if err == nil && !info.IsDir() {
		return "", fmt.Errorf("root %q is a file; write the folder that holds it", dir)
	}
	return dir, nil
}

func absolute(paths []string) ([]string, error) {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		var err error
		if resolved[i], err = filepath.Abs(path); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}
