package devserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/installation"
	"github.com/caddywidgets/caddy-widgets/internal/undocumented"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// author is who the temporary audit trail names.
const author = "dev"

// backend is Caddy with a widget_approval, in this process. It listens nowhere: requests are handed to it.
type backend struct {
	opts      Options
	dir, port string
	server    atomic.Pointer[caddyhttp.Server]

	mu       sync.Mutex // held while the config or the widget changes
	settings settings
	running  approvals.Version
}

// settings are what may change in the config.
type settings struct {
	ownOrigins  bool
	permissions widget.Declared
}

func newBackend(port string, opts Options) (*backend, error) {
	// A widget's net.fetch must reach neither this page nor a real Caddy on this machine.
	for _, listen := range []string{"localhost:" + port, "localhost:2019", caddy.DefaultAdminListen} {
		if err := undocumented.NoteAdminAddress(listen); err != nil {
			return nil, err
		}
	}
	dir, err := os.MkdirTemp("", "caddy-widgets-dev-")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that can be written to", err)
	}
	b := &backend{opts: opts, dir: dir, port: port}
	if err := b.configure(settings{ownOrigins: opts.OwnOrigins}); err != nil {
		return nil, errors.Join(err, b.close())
	}
	return b, nil
}

func (b *backend) close() error { return errors.Join(caddy.Stop(), os.RemoveAll(b.dir)) }

func (b *backend) ServeHTTP(w http.ResponseWriter, r *http.Request) { b.server.Load().ServeHTTP(w, r) }

type object = map[string]any

func (b *backend) config(s settings) object {
	approval := object{
		"handler":         "widget_approval",
		"database":        filepath.Join(b.dir, "widgets.db"),
		"origin":          "http://" + net.JoinHostPort(gateHost, b.port),
		"frame_ancestors": []string{pageOrigin(b.port)},
		"permissions":     s.permissions,
		"secrets":         b.opts.Secrets,
	}
	handlers := []object{approval}
	if s.ownOrigins {
		approval["origin"], approval["own_origins"] = "http://*."+net.JoinHostPort(widgetsDomain, b.port), true
		handlers = []object{{"handler": "scf_origin", "domain": widgetsDomain}, approval}
	}
	return object{
		"admin":   object{"disabled": true, "config": object{"persist": false}},
		"storage": object{"module": "file_system", "root": filepath.Join(b.dir, "storage")},
		"logging": object{"logs": object{"default": object{"level": "ERROR"}}},
		"apps": object{
			// The HTTP app loads this one, whose cleaning would write an id to Caddy's own data folder.
			"tls": object{"disable_storage_clean": true},
			"http": object{"servers": object{"dev": object{
				"automatic_https": object{"disable": true},
				"routes":          []object{{"handle": handlers}},
			}}},
		},
	}
}

// configure does nothing if the settings are those that Caddy has.
func (b *backend) configure(s settings) error {
	config, err := json.Marshal(b.config(s))
	if err == nil {
		err = caddy.Load(config, false)
	}
	if err != nil {
		return err
	}
	app, err := caddy.ActiveContext().App("http")
	if err != nil {
		return err
	}
	b.settings = s
	b.server.Store(app.(*caddyhttp.App).Servers["dev"])
	return nil
}

func (b *backend) gate() *gate.Gate {
	return b.opts.Installations().Named(installation.DefaultName).Gate
}

func (b *backend) setOwnOrigins(on bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.configure(settings{on, b.settings.permissions})
}

// install uploads and approves a package, and reports whether it differs from the one that ran.
func (b *backend) install(ctx context.Context, found snapshot) (isChanged bool, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	permissions := hostPermissions(found.manifest)
	maps.Copy(permissions, b.settings.permissions) // for the version that runs, should this one be refused
	if err := b.configure(settings{b.settings.ownOrigins, permissions}); err != nil {
		return false, err
	}
	zip := io.NewSectionReader(bytes.NewReader(found.zip), 0, int64(len(found.zip)))
	upload, err := b.gate().Install(ctx, author, zip, &gate.Conditions{Check: b.checkAllowed})
	if err != nil || upload.Version == b.running {
		return false, err
	}
	request := gate.Request{Who: author, ID: upload.ID, Named: gate.Named{Hash: &upload.Hash}}
	// Open copies go on, so that none shows a notice in the moment before the page restarts it.
	if err := b.gate().Approve(ctx, request, approvals.Consent{}); err != nil {
		return false, err
	}
	b.running = upload.Version
	return true, nil
}

// hostPermissions declares whichever are asked for, since no host is here to say which it has.
func hostPermissions(manifest widget.Manifest) widget.Declared {
	declared := widget.Declared{}
	for _, permission := range manifest.Permissions {
		if !permission.IsBuiltIn() {
			declared[permission] = "A host's own, which the real host must declare"
		}
	}
	return declared
}

// checkAllowed stands in for an approver. Nobody has reviewed the package, and it runs on a person's own machine.
func (b *backend) checkAllowed(pkg *widget.Package) error {
	if pkg.Manifest.Kind == widget.KindTrusted && !b.opts.AllowTrusted {
		return errors.New("this is a trusted widget, which runs with no sandbox, as a page on localhost; if you trust its code, start again with --allow-trusted")
	}
	for _, permission := range pkg.Manifest.Permissions {
		origin, _ := permission.Origin()
		// These are the only grants that net.fetch lets reach an address that is not public.
		_, err := netip.ParseAddr(strings.Trim(origin.Host, "[]"))
		mayBePrivate := origin.Host == "localhost" || err == nil
		if mayBePrivate && !b.opts.AllowPrivateNetwork {
			return fmt.Errorf("this widget asks for %s, which may be this machine or its network; if you trust it with that, start again with --allow-private-network", permission)
		}
	}
	return nil
}

func (b *backend) openSession(ctx context.Context, user string) (*gate.Session, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running.ID == "" {
		return nil, errors.New("no version has loaded yet")
	}
	return b.gate().OpenSession(ctx, b.running.ID, user)
}
