// Package widgets is a Caddy module for serving other people's HTML safely.
//
// A request passes through up to three handlers, each of which also works alone:
//
//   - [SCFOrigin] finds the publisher that the hostname names.
//   - [RemoteComponents] attaches the policy and makes HTML a remote component.
//   - [WidgetApproval] sends a widget's file only as the bytes that were approved.
package widgets

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/encode"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/internal/cli"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
)

func init() {
	caddy.RegisterModule(new(App))
	caddy.RegisterModule(new(SCFOrigin))
	caddy.RegisterModule(new(RemoteComponents))
	caddy.RegisterModule(new(WidgetApproval))
	caddy.RegisterModule(new(PublisherPermission))
	caddy.RegisterModule(adminAPI{})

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

	cli.Register()
}

const (
	appID            = "widgets"
	defaultCacheSize = 256 << 20
)

// App holds what the handlers of one config share: the file cache and the
// installations of widget_approval. It has no settings, and the handlers load it.
type App struct {
	logger *zap.Logger

	// Handlers add to these while they are provisioned. Afterwards they are only read.
	cache         *filecache.Cache
	cacheSize     uint64
	installations map[string]*installation
	origins       []*SCFOrigin
	sites         map[any]*site

	stop    context.CancelFunc
	running sync.WaitGroup
	stopped atomic.Bool
}

// CaddyModule returns the Caddy module information.
func (*App) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: appID, New: func() caddy.Module { return new(App) }}
}

// Provision writes nothing: caddy validate may be doing this beside a running server.
func (a *App) Provision(ctx caddy.Context) error {
	a.logger = ctx.Logger()
	a.cache = filecache.New(defaultCacheSize, encode.AcceptedEncodings)
	a.installations = map[string]*installation{}
	a.sites = map[any]*site{}
	return nil
}

// Start reads each installation's approvals, and keeps them current.
func (a *App) Start() error {
	var ctx context.Context
	ctx, a.stop = context.WithCancel(context.Background())
	for _, in := range a.installations {
		a.running.Go(func() { in.watchStorage(ctx) })
		a.running.Go(func() { in.reportRefused(ctx) })
	}
	for _, in := range a.installations {
		in.awaitStart(ctx)
	}
	return nil
}

// Stop ends the work that Start began.
func (a *App) Stop() error {
	a.stopped.Store(true)
	a.stop()
	a.running.Wait()
	return nil
}

// Cleanup frees what Provision took.
func (a *App) Cleanup() error {
	a.cache.Close()
	for _, in := range a.installations {
		in.release()
	}
	return nil
}

// askForCache makes the cache as large as the most that any handler asks for.
func (a *App) askForCache(size uint64) {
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

// activeInstallation returns the installation of that name in the config that is running now, or nil.
func activeInstallation(name string) *installation {
	app, err := caddy.ActiveContext().AppIfConfigured(appID)
	if err != nil {
		return nil
	}
	return app.(*App).installations[name]
}

// Interface guards
var (
	_ caddy.App          = (*App)(nil)
	_ caddy.Provisioner  = (*App)(nil)
	_ caddy.CleanerUpper = (*App)(nil)
)
