package widgets

import (
	"net/http"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/internal/components"
	"github.com/caddywidgets/caddy-widgets/internal/scripts"
	"github.com/caddywidgets/caddy-widgets/policy"
)

// RemoteComponents turns HTML into embeddable components, and puts a policy on
// every response. It serves a folder, or else wraps the handlers that follow.
type RemoteComponents struct {
	// The folder to serve, from a memory cache. It may have placeholders. Under
	// scf_origin, a publisher's own folder is served instead of one that has
	// none. Default: none, which wraps the handlers that follow.
	Root string `json:"root,omitempty"`

	// Files and folders never to serve. The Caddyfile adapter lists the
	// config's own files here. Dotfiles, the files on Caddy's command line and
	// its storage are never served either.
	Hide []string `json:"hide,omitempty"`

	// The path, as browsers see it, under which the built-in scripts are
	// served. Default: `/`.
	RuntimeBase string `json:"runtime_base,omitempty"`

	// The script that runs first in each page: a URL, `inline` or `off`.
	// Default: the built-in one, by URL.
	Runtime string `json:"runtime,omitempty"`

	// The most memory that cached files may cost. A config has one cache, as
	// large as the most that any handler asks for. Default: 256 MiB.
	CacheSize uint64 `json:"cache_size,omitempty"`

	policy.Settings

	handler *components.Handler
}

// CaddyModule returns the Caddy module information.
func (*RemoteComponents) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{
		ID:  "http.handlers.remote_components",
		New: func() caddy.Module { return new(RemoteComponents) },
	}
}

// Provision checks the settings and prepares the policy.
func (rc *RemoteComponents) Provision(ctx caddy.Context) error {
	app, err := guardedApp(ctx)
	if err != nil {
		return err
	}
	app.growCache(rc.CacheSize)
	runtime, err := scripts.NewRuntime(rc.Runtime, rc.RuntimeBase)
	if err != nil {
		return err
	}
	rc.handler, err = components.New(ctx, components.Config{
		Root:    rc.Root,
		Hide:    rc.Hide,
		Runtime: runtime,
		Policy:  rc.Settings,

		Site:     app.sites.Around(ctx),
		Guards:   app.guards,
		Cache:    app.cache,
		Scripts:  app.scripts,
		Observer: app.observer,
		Logger:   app.logger,
	})
	return err
}

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (rc *RemoteComponents) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	return rc.handler.ServeHTTP(w, r, next)
}

// Interface guards
var (
	_ caddy.Provisioner           = (*RemoteComponents)(nil)
	_ caddyhttp.MiddlewareHandler = (*RemoteComponents)(nil)
)
