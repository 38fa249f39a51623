// Package widgets is a Caddy module for serving other people's HTML safely.
//
// A request passes through up to three handlers, each of which also works alone:
//
//   - [SCFOrigin] finds the publisher that the hostname names.
//   - [RemoteComponents] attaches the policy and makes HTML a remote component.
//   - [WidgetApproval] sends a widget's file only as the bytes that were approved.
//
// [WidgetConsole], on an origin of its own, is where people approve.
//
// This package has their settings. The work is in the internal packages, of which
// docs/development.md is the map.
package widgets

import (
	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/encode"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/internal/adminapi"
	"github.com/caddywidgets/caddy-widgets/internal/cli"
	"github.com/caddywidgets/caddy-widgets/internal/consoleserver"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/guard"
	"github.com/caddywidgets/caddy-widgets/internal/installation"
	"github.com/caddywidgets/caddy-widgets/internal/observe"
	"github.com/caddywidgets/caddy-widgets/internal/origins"
	"github.com/caddywidgets/caddy-widgets/internal/scripts"
	"github.com/caddywidgets/caddy-widgets/internal/site"
	"github.com/caddywidgets/caddy-widgets/internal/undocumented"
)

func init() {
	caddy.RegisterModule(new(App))
	caddy.RegisterModule(new(SCFOrigin))
	caddy.RegisterModule(new(RemoteComponents))
	caddy.RegisterModule(new(WidgetApproval))
	caddy.RegisterModule(new(WidgetConsole))
	caddy.RegisterModule(new(PublisherPermission))
	caddy.RegisterModule(adminapi.Router{Active: activeInstallations})
	caddy.RegisterModule(undocumented.Hook{})

	// After root, so that a publisher's folder replaces the site's.
	httpcaddyfile.RegisterDirective("scf_origin", parseSCFOrigin)
	httpcaddyfile.RegisterDirectiveOrder("scf_origin", httpcaddyfile.After, "root")

	// After encode, so that what it rewrites can still be compressed.
	httpcaddyfile.RegisterDirective("remote_components", parseRemoteComponents)
	httpcaddyfile.RegisterDirectiveOrder("remote_components", httpcaddyfile.After, "encode")

	// Any later, templates would run a widget's HTML on the server, or a
	// catch-all handle would serve its files unapproved.
	httpcaddyfile.RegisterDirective("widget_approval", parseWidgetApproval)
	httpcaddyfile.RegisterDirectiveOrder("widget_approval", httpcaddyfile.Before, "intercept")

	httpcaddyfile.RegisterHandlerDirective("widget_console", parseWidgetConsole)
	httpcaddyfile.RegisterDirectiveOrder("widget_console", httpcaddyfile.Before, "intercept")

	cli.Register(activeInstallations)
}

const (
	appID            = "widgets"
	defaultCacheSize = 256 << 20
)

// App holds what the handlers of one config share. It has no settings, and the
// handlers load it. They add to it while they are provisioned, and afterwards only read it.
type App struct {
	logger    *zap.Logger
	observer  *observe.Observer
	scripts   scripts.Bodies
	cache     *filecache.Cache
	cacheSize uint64 // the most that a handler has asked for

	guards        *guard.Guards
	sites         site.Registry
	origins       origins.Set
	installations *installation.Set
	consoles      *consoleserver.Set
}

// CaddyModule returns the Caddy module information.
func (*App) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: appID, New: func() caddy.Module { return new(App) }}
}

// Provision writes nothing: caddy validate may be doing this beside a running server.
func (a *App) Provision(ctx caddy.Context) (err error) {
	a.logger = ctx.Logger()
	a.cache = filecache.New(defaultCacheSize, encode.AcceptedEncodings)
	if a.observer, err = observe.New(ctx, a.cache); err != nil {
		return err
	}
	a.guards = guard.New(a.observer, a.finishProvisioning)
	a.installations = installation.NewSet(a.cache, a.observer, a.logger, activeInstallations)
	a.consoles = consoleserver.NewSet(a.installations, a.observer, activeConsoles)
	a.scripts, err = scripts.Load()
	return err
}

// finishProvisioning does what needs every handler of the config.
func (a *App) finishProvisioning(ctx caddy.Context) error {
	// A database's file may lie in the folder of any site, on any server.
	a.sites.HideEverywhere(ctx.FileSystems(), a.installations.DatabaseFiles())
	return a.consoles.Connect()
}

// Start reads each installation's approvals, and keeps them current.
func (a *App) Start() error {
	if err := a.guards.CheckInstalled(); err != nil {
		return err
	}
	a.installations.Start()
	return nil
}

// Stop ends the work that Start began.
func (a *App) Stop() error {
	a.installations.Stop()
	return nil
}

// Cleanup frees what Provision took, even if that failed halfway.
func (a *App) Cleanup() error {
	if a.installations != nil {
		a.installations.Close()
	}
	a.origins.Close()
	a.cache.Close()
	return nil
}

// growCache makes the cache as large as the most that any handler asks for.
func (a *App) growCache(size uint64) {
	if size > a.cacheSize {
		a.cacheSize = size
		a.cache.Resize(size)
	}
}

func loadApp(ctx caddy.Context) (*App, error) {
	app, err := ctx.App(appID)
	if err != nil {
		return nil, err
	}
	return app.(*App), nil
}

// guardedApp returns the app of the handler being provisioned, and sees that its server is guarded.
func guardedApp(ctx caddy.Context) (*App, error) {
	app, err := loadApp(ctx)
	if err != nil {
		return nil, err
	}
	return app, app.guards.Install(ctx)
}

// activeApp returns the app of the config that is running now, or an empty one.
func activeApp() *App {
	app, err := caddy.ActiveContext().AppIfConfigured(appID)
	if err != nil {
		return &App{installations: new(installation.Set), consoles: new(consoleserver.Set)}
	}
	return app.(*App)
}

func activeInstallations() *installation.Set { return activeApp().installations }
func activeConsoles() *consoleserver.Set     { return activeApp().consoles }

// Interface guards
var (
	_ caddy.App          = (*App)(nil)
	_ caddy.Provisioner  = (*App)(nil)
	_ caddy.CleanerUpper = (*App)(nil)
)
