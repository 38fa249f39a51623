package widgets

import (
	"cmp"
	"errors"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/folder"
	"github.com/caddywidgets/caddy-widgets/internal/rewrite"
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

	app     *App
	site    *site
	runtime pageRuntime
	rules   *rules
	hidden  func() hiddenPaths

	root       string
	rootVaries bool // with the request
}

// CaddyModule returns the Caddy module information.
func (*RemoteComponents) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{
		ID:  "http.handlers.remote_components",
		New: func() caddy.Module { return new(RemoteComponents) },
	}
}

// Provision checks the settings and prepares the policy.
func (rc *RemoteComponents) Provision(ctx caddy.Context) (err error) {
	if rc.app, err = enlist(ctx); err != nil {
		return err
	}
	rc.app.askForCache(rc.CacheSize)
	if rc.runtime, err = newPageRuntime(rc.Runtime, rc.RuntimeBase); err != nil {
		return err
	}
	if rc.rules, err = newRules(rc.Settings, rc.runtime.allowed, rc.runtime.version); err != nil {
		return err
	}

	sites := rc.app.sitesAround(ctx)
	rc.site = sites[0]
	for _, s := range sites {
		s.allowsServiceWorkers = s.allowsServiceWorkers || rc.UnsafeServiceWorkers != nil && *rc.UnsafeServiceWorkers
	}
	return cmp.Or(rc.provisionFolder(ctx, sites), checkEmbedders(sites, rc.Settings))
}

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (rc *RemoteComponents) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	x := exchangeOf(r)
	x.enforce(rc.rulesFor(x.publisher))
	x.components, x.announced = rc, nil
	x.bypassRewriter()

	if x.refusesRequest() {
		return rc.app.observer.refuse(componentsHandler, w, http.StatusForbidden, serviceWorkerRefusal)
	}
	if x.isReport(x.rules.policy) {
		return rc.app.observer.receiveReport(componentsHandler, w, r)
	}
	if script := rc.runtime.scriptAt(x, r); script != nil {
		return rc.sendScript(x, w, r, script)
	}
	return rc.serve(x, w, r, next)
}

func (rc *RemoteComponents) sendScript(x *exchange, w http.ResponseWriter, r *http.Request, script *filecache.Body) error {
	if !isRead(r) {
		return methodNotAllowed(w)
	}
	w.Header().Del("Content-Encoding") // a header directive speaks of the folder's files
	describeFile(x, w.Header(), script.ContentType)
	// A host that frame-ancestors refuses can read no page, and learns the reason here.
	exposePolicy(w.Header())
	return rc.app.send(w, r, script, x.version())
}

func (rc *RemoteComponents) serve(x *exchange, w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	dir, isPublishers, err := rc.folderFor(x, r)
	if err != nil {
		return caddyhttp.Error(http.StatusNotFound, err)
	}
	if dir == "" || rc.site.claims(r.URL.Path) {
		return rc.wrap(x, w, r, next)
	}

	// A publisher's folder may stand in front of an application.
	if !isRead(r) {
		if isPublishers {
			if err := rc.wrap(x, w, r, next); err != nil || !isUnhandled(r) {
				return err
			}
		}
		return methodNotAllowed(w)
	}
	published := rc.hidden().published(dir)
	use := rewrite.UseOf(r)
	file, err := published.Find(r.Context(), r.URL.Path, rc.app.cache, rc.runtime.tag, !mayNormalizeFile(use, w.Header()))
	// What is held back goes no further, since the next handler may read the same folder.
	if isPublishers && errors.Is(err, fs.ErrNotExist) && !published.HoldsBack(r.URL.Path) {
		if err := rc.wrap(x, w, r, next); err != nil || !isUnhandled(r) {
			return err
		}
	}
	if err != nil {
		x.share(w.Header(), policy.Folder) // so that a host can tell why its component did not load
		return rc.app.fileError(w, r, err)
	}
	return rc.sendFile(x, w, r, file, use)
}

func (rc *RemoteComponents) sendFile(x *exchange, w http.ResponseWriter, r *http.Request, file folder.File, use rewrite.Use) error {
	// A rewrite may have led to this directory, and then the client's URL is already right.
	if asked := x.asked.Path; file.NeedsSlash && !strings.HasSuffix(asked, "/") && path.Base(asked) == path.Base(r.URL.Path) {
		return redirect(x, w, http.StatusPermanentRedirect, asked+"/")
	}
	h := w.Header()
	isPage := mayNormalizeFile(use, h) && (file.IsPage() || policy.IsHTML(h))
	if file.IsPage() || policy.IsHTML(h) {
		use.AddVary(h)
	}
	// As with file_server, a type that a header directive has set wins. Ours may add the charset to it.
	contentType := file.ContentType()
	if set := h.Get("Content-Type"); set != "" && (!isPage || !strings.HasPrefix(contentType, strings.ToLower(set))) {
		contentType = set
	}
	// The cache has normalized a page by its name and its own charset, so it cannot serve one of another type.
	if file.Body != nil && (!isPage || contentType == file.ContentType()) {
		describeFile(x, h, contentType)
		return rc.app.send(w, r, file.Body, x.version())
	}
	stream := caddyhttp.HandlerFunc(func(w http.ResponseWriter, r *http.Request) error {
		describeFile(x, w.Header(), contentType)
		if err := file.Stream(w, r, x.version()); err != nil {
			return rc.app.fileError(w, r, err)
		}
		return nil
	})
	return sendUntrusted(w, func(w http.ResponseWriter) error {
		if isPage {
			return rc.wrap(x, w, r, stream)
		}
		return stream(w, r)
	})
}

// mayNormalizeFile reports whether the client, and the headers that the operator has set, let a file be a page.
func mayNormalizeFile(use rewrite.Use, h http.Header) bool {
	return use.Shows(h) && h.Get("Content-Encoding") == "" && (h.Get("Content-Type") == "" || policy.IsHTML(h))
}

func describeFile(x *exchange, h http.Header, contentType string) {
	h["Content-Type"] = []string{contentType}
	x.share(h, policy.Folder)
}

// Interface guards
var (
	_ caddy.Provisioner           = (*RemoteComponents)(nil)
	_ caddyhttp.MiddlewareHandler = (*RemoteComponents)(nil)
)
