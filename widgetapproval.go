package widgets

import (
	"net/http"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/installation"
	"github.com/caddywidgets/caddy-widgets/internal/site"
	"github.com/caddywidgets/caddy-widgets/internal/widgetserver"
)

// WidgetApproval serves a widget only as the exact bytes that were approved, at
// `/<id>/<hash>/<key>/<path>`. It answers every request that reaches it.
type WidgetApproval struct {
	InstallationSettings

	handler *widgetserver.Handler
}

// InstallationSettings must be the same in every handler that has one name.
type InstallationSettings struct {
	// With the database, or else Caddy's storage, the name makes an installation. Default: `default`.
	Name string `json:"name,omitempty"`

	// The folder of packages, each in a folder named for its id. It is only
	// ever read. Default: none, which leaves the console's uploads.
	Root string `json:"root,omitempty"`

	// The versions that may run. `caddy widgets hash` prints one.
	Approve []approvals.Version `json:"approve,omitempty"`

	// Answer `/<id>/` with a redirect to the running version. Anyone can then
	// learn its address. Default: false.
	Public bool `json:"public,omitempty"`

	// Where browsers reach this handler, for absolute links. A `*` stands for
	// the publisher's label. Default: none.
	Origin string `json:"origin,omitempty"`

	// Give each widget an origin for each user, with its package at `/`, in place
	// of an opaque one. It needs scf_origin, and an Origin such as
	// `https://*.widgets.example`. Default: false.
	OwnOrigins bool `json:"own_origins,omitempty"`

	// Who may frame a widget: `["any"]`, `["none"]`, or a list of origins and
	// `'self'`. Default: as in scf_origin or remote_components, or else any.
	FrameAncestors []string `json:"frame_ancestors,omitempty"`

	// The permissions of the host application's own API, each with the words that
	// an approver is shown. A package that asks for any other, apart from the
	// built-in ones, is refused. Default: none.
	Permissions map[string]string `json:"permissions,omitempty"`

	// Headers that are added to a widget's `net.fetch`, and that it can neither read nor change. Default: none.
	Secrets []Secret `json:"secrets,omitempty"`

	// Where widgets with the agents permissions find them. Default: nowhere.
	Agents *Agents `json:"agents,omitempty"`

	// Where decisions, uploads and widgets' data are kept: a `postgres://` URL,
	// which several nodes can share, or the path of a SQLite file. Write a
	// password as a placeholder such as `{env.DATABASE_URL}`, since the admin API
	// shows the config. Default: with a console, a SQLite file in Caddy's file storage.
	Database string `json:"database,omitempty"`

	// How many bytes one widget may store for all its users, counting what the
	// database adds to each key. Default: 1 GiB.
	StorageQuota int64 `json:"storage_quota,omitempty"`

	// How long widgets are still served while the database cannot be read. Default: 1m.
	MaxStaleness caddy.Duration `json:"max_staleness,omitempty"`
}

// Agents is the host application's endpoint for the agents that widgets may message: its `url`, and a bearer `token`.
type Agents = installation.Agents

// Secret is a `header` with a `value`, for the requests of one `widget` to one `origin`.
type Secret = installation.Secret

// CaddyModule returns the Caddy module information.
func (*WidgetApproval) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{
		ID:  "http.handlers.widget_approval",
		New: func() caddy.Module { return new(WidgetApproval) },
	}
}

// Provision checks the settings and joins the installation.
func (wa *WidgetApproval) Provision(ctx caddy.Context) error {
	settings, err := installation.Settings(wa.InstallationSettings).Normalized()
	if err != nil {
		return err
	}
	if settings.Root, err = site.ResolveRoot(settings.Root, ctx.Logger()); err != nil {
		return err
	}
	app, err := guardedApp(ctx)
	if err != nil {
		return err
	}
	in, err := app.installations.Join(ctx, settings)
	if err != nil {
		return err
	}
	wa.handler, err = widgetserver.New(widgetserver.Config{
		Installation: in,

		Installations: app.installations,
		Site:          app.sites.Around(ctx),
		Cache:         app.cache,
		Scripts:       app.scripts,
		Observer:      app.observer,
		Logger:        app.logger,
	})
	return err
}

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (wa *WidgetApproval) ServeHTTP(w http.ResponseWriter, r *http.Request, _ caddyhttp.Handler) error {
	return wa.handler.ServeHTTP(w, r)
}

// Interface guards
var (
	_ caddy.Provisioner           = (*WidgetApproval)(nil)
	_ caddyhttp.MiddlewareHandler = (*WidgetApproval)(nil)
)
