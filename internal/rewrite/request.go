package rewrite

import (
	"net/http"
	"strings"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
)

// request is edited in place, because Caddy's placeholders are bound to it.
type request struct {
	*http.Request
	use       Use
	wantsPage bool
	cached    []marked // the client's copies that have the current version

	method   string
	replaced []field
}

type field struct {
	name   string
	values []string
}

func (r *request) edit(opts Options) {
	r.method, r.wantsPage = r.Method, r.use.Document && expectsHTML(r.Request)
	if r.wantsPage {
		r.set("Accept-Encoding", "identity") // it would only have to be decoded
	}
	r.unmarkPreconditions()
	if opts.Whole {
		r.Method = http.MethodGet // net/http leaves out the body if the client asked by HEAD
		r.set("Range")
		r.set("If-Range")
		r.set("If-None-Match")
		r.set("If-Modified-Since")
	} else if r.isRead() {
		r.translateValidators(opts.Version)
	}
}

// expectsHTML guesses, before the handler has run, that it will answer with HTML.
func expectsHTML(r *http.Request) bool {
	return isNavigation(r) || filecache.IsPage(r.URL.Path) || strings.HasSuffix(r.URL.Path, "/") ||
		strings.Contains(r.Header.Get("Accept"), "text/html")
}

func (r *request) isRead() bool {
	return r.method == http.MethodGet || r.method == http.MethodHead
}

// set replaces a header until restore, or with no values removes it.
func (r *request) set(name string, values ...string) {
	old := r.Header[name]
	if old != nil || len(values) > 0 {
		r.replaced = append(r.replaced, field{name, old})
		r.put(name, values)
	}
}

func (r *request) put(name string, values []string) {
	if len(values) == 0 {
		delete(r.Header, name)
	} else {
		r.Header[name] = values
	}
}

func (r *request) restore() {
	if r.Method == http.MethodGet && r.method == http.MethodHead {
		r.Method = r.method
	}
	for i := len(r.replaced) - 1; i >= 0; i-- {
		r.put(r.replaced[i].name, r.replaced[i].values)
	}
	r.replaced = nil
}
