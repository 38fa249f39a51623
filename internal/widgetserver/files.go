package widgetserver

import (
	"errors"
	"net/http"
	"path"
	"strings"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/guard"
	"github.com/caddywidgets/caddy-widgets/internal/respond"
	"github.com/caddywidgets/caddy-widgets/internal/rewrite"
)

// approvedFile is what the gate has found for a request.
type approvedFile struct {
	address gate.Address // of its version
	base    string       // the path of the package within the handler's mount, with a final slash
	name    string       // in the package
	body    *filecache.Body
}

func formOf(x *guard.Exchange, w http.ResponseWriter, r *http.Request) gate.Form {
	form := gate.Form{OneRange: filecache.WantsOneRange(r)}
	if x.Runtime != nil && rewrite.UseOf(r).Shows(w.Header()) {
		form.Runtime = &x.Runtime.Tag
	}
	return form
}

// serveFile answers for an address that names a version.
func (h *Handler) serveFile(x *guard.Exchange, w http.ResponseWriter, r *http.Request, g *gate.Gate, address gate.Address) (err error) {
	f := approvedFile{address: address}
	if f.body, f.name, err = g.File(r.Context(), address, formOf(x, w, r)); err != nil {
		return err
	}
	f.base = r.URL.Path[:len(r.URL.Path)-len(address.File)]
	if !strings.HasSuffix(f.base, "/") && respond.IsRead(r) {
		return h.redirect(x, w, r, address.Base())
	}
	return h.send(x, w, r, g, f)
}

// serveOwnOrigin answers on a widget's own origin, where the package is at the root.
func (h *Handler) serveOwnOrigin(x *guard.Exchange, w http.ResponseWriter, r *http.Request, g *gate.Gate) error {
	id, ok := g.WidgetAt(x.OwnOrigin)
	if !ok {
		return gate.ErrNotFound
	}
	form := formOf(x, w, r)
	find := func(name string) (f approvedFile, err error) {
		f.base = "/"
		f.address, f.body, f.name, err = g.LatestFile(r.Context(), id, name, form)
		return f, err
	}

	name := strings.TrimPrefix(r.URL.Path, "/")
	f, err := find(name)
	if errors.Is(err, gate.ErrNotFound) {
		f, err = find(strings.TrimSuffix(name, "/") + "/index.html")
		if err == nil && !strings.HasSuffix(name, "/") {
			return h.redirect(x, w, r, r.URL.Path+"/")
		}
	}
	if errors.Is(err, gate.ErrNotFound) && isDeepLink(r) {
		f, err = find("")
	}
	if err != nil {
		return err
	}
	return h.send(x, w, r, g, f)
}

// isDeepLink reports a request that the page's router may know. A missing script must stay a 404.
func isDeepLink(r *http.Request) bool {
	return rewrite.UseOf(r).Document && (acceptsHTML(r) || path.Ext(r.URL.Path) == "")
}

func acceptsHTML(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

func (h *Handler) send(x *guard.Exchange, w http.ResponseWriter, r *http.Request, g *gate.Gate, f approvedFile) error {
	switch {
	case !respond.IsRead(r):
		return respond.MethodNotAllowed(w)
	case r.URL.Path == f.base && strings.Contains(f.name, "/") && acceptsHTML(r):
		// A browser resolves the entry's relative links against its address.
		return h.redirect(x, w, r, f.base+f.name)
	}

	p, err := h.policies.enforce(x, r, &f.address)
	if err != nil {
		return err
	}
	if asksForDiagnosis(r) && filecache.IsPage(f.name) {
		return sendDiagnosis(w, r, p, g.ScriptProblems(r.Context(), f.address, f.name), h.Cache.Parsed(f.body).Scripts(h.siteOf(x, r, g, f)))
	}
	w.Header().Set("Content-Type", f.body.ContentType)
	if x.Runtime != nil && filecache.IsPage(f.name) {
		rewrite.UseOf(r).AddVary(w.Header())
	}
	return respond.Body(w, r, h.Cache, f.body, p.Fingerprint()+h.addLinks(x, w, r, g, f))
}
