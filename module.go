// Package widgets is a Caddy module for serving other people's HTML safely.
//
// A request passes through up to three handlers, each of which also works alone:
//
//   - [SCFOrigin] finds the publisher that the hostname names.
//   - [RemoteComponents] attaches the policy and makes HTML a remote component.
//   - [WidgetApproval] sends a widget's file only as the bytes that were approved.
//
// [WidgetConsole], on an origin of its own, is where people approve.
package widgets

import (
	"context"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/encode"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/internal/cli"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
)

func init() {
	caddy.RegisterModule(new(App))
	caddy.RegisterModule(new(SCFOrigin))
	caddy.RegisterModule(new(RemoteComponents))
	caddy.RegisterModule(new(WidgetApproval))
	caddy.RegisterModule(new(WidgetConsole))
	caddy.RegisterModule(new(PublisherPermission))
	caddy.RegisterModule(adminAPI{})
	caddy.RegisterModule(provisioned{})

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

	cli.Register()
}

const (
	appID            = "widgets"
	defaultCacheSize = 256 << 20
)

// App holds what the handlers of one config share: the file cache and the
// installations of widget_approval. It has no settings, and the handlers load it.
type App struct {
	logger   *zap.Logger
	observer *observer
	fetcher  *safefetch.Client
	born     time.Time

	// Handlers add to these while they are provisioned. Afterwards they are only read.
	cache         *filecache.Cache
	cacheSize     uint64
	installations map[string]*installation
	origins       []*SCFOrigin
	sites         map[any]*site
	consoles      []*WidgetConsole
	guards        map[*caddyhttp.Server]*guard
	awaited       map[*caddyhttp.Server]bool // not yet provisioned

	started chan struct{}
	running context.Context // ends when the config is stopped, or has failed to load
	stop    context.CancelFunc
}

// CaddyModule returns the Caddy module information.
func (*App) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: appID, New: func() caddy.Module { return new(App) }}
}

// Provision writes nothing: caddy validate may be doing this beside a running server.
func (a *App) Provision(ctx caddy.Context) (err error) {
	a.logger = ctx.Logger()
	a.cache = filecache.New(defaultCacheSize, encode.AcceptedEncodings)
	a.installations = map[string]*installation{}
	a.sites = map[any]*site{}
	a.guards = map[*caddyhttp.Server]*guard{}
	a.awaited = map[*caddyhttp.Server]bool{}
	a.started = make(chan struct{})
	a.running, a.stop = context.WithCancel(context.Background())
	a.born = time.Now()
	a.fetcher = safefetch.New(safefetch.Options{IsAdminPort: isAdminPort})
	if a.observer, err = newObserver(ctx); err != nil {
		return err
	}
	a.cache.OnEviction = a.observer.cacheFull
	return a.observer.register(a.cache)
}

// finish does what needs the whole config, once its last server is provisioned.
func (a *App) finish(ctx caddy.Context) (err error) {
	for block := range a.sites {
		if subroute, ok := block.(*caddyhttp.Subroute); ok {
			if subroute.Routes, err = announceComponents(ctx, subroute.Routes, false); err != nil {
				return err
			}
		}
	}
	// A database's file may lie in the folder of any site, on any server.
	for _, in := range a.installations {
		for _, s := range a.sites {
			s.privateFiles = append(s.privateFiles, in.place.Setting.Files()...)
		}
	}
	for _, console := range a.consoles {
		if err := console.join(); err != nil {
			return err
		}
	}
	return nil
}

// Start reads each installation's approvals, and keeps them current.
func (a *App) Start() error {
	// Storage that does not answer makes widgets unavailable, but not the rest of the config.
	patience, cancel := context.WithTimeout(a.running, storagePatience)
	defer cancel()
	for _, in := range a.installations {
		in.start(a.running, activeApp())
	}
	for _, in := range a.installations {
		select {
		case <-in.tried:
		case <-patience.Done():
		}
	}
	close(a.started)
	return nil
}

// Stop ends the work that Start began.
func (a *App) Stop() error {
	a.stop()
	// Otherwise Caddy is exiting, or this is the config that has failed to load.
	if next := activeApp(); next.born.After(a.born) {
		patience, done := context.WithTimeout(context.Background(), storagePatience)
		go func() {
			defer done()
			for _, in := range a.installations {
				in.withdraw(next)
			}
		}()
		<-patience.Done()
	}
	return nil
}

// Cleanup frees what Provision took.
func (a *App) Cleanup() error {
	a.stop()
	a.cache.Close()
	a.fetcher.Close()
	for _, in := range a.installations {
		in.release()
	}
	return nil
}

// isCurrent waits for Start, since Caddy starts its apps in any order. It
// reports false for a request whose connection has outlived this config.
func (a *App) isCurrent() bool {
	select {
	case <-a.started:
	default:
		select {
		case <-a.started:
		case <-a.running.Done():
		}
	}
	return a.running.Err() == nil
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

// activeApp returns the app of the config that is running now, or an empty one.
func activeApp() *App {
	app, err := caddy.ActiveContext().AppIfConfigured(appID)
	if err != nil {
		return new(App)
	}
	return app.(*App)
}

// Interface guards
var (
	_ caddy.App          = (*App)(nil)
	_ caddy.Provisioner  = (*App)(nil)
	_ caddy.CleanerUpper = (*App)(nil)
)
