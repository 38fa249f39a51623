package undocumented

import (
	"maps"
	"net/http"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// IsUnhandled reports that r ran out of handlers, which Caddy answers with an empty 200.
//
// That nothing was written would not tell: a handler may leave its 200 to net/http.
func IsUnhandled(r *http.Request) bool {
	return caddyhttp.GetVar(r.Context(), "unhandled") == true
}

// endOfRoutes returns Caddy's own last handler, which marks a request as unhandled.
func endOfRoutes() caddyhttp.Handler {
	return caddyhttp.Route{Terminal: true}.Compile(nil)
}

// Checkpoint returns a function that lets r go through the same routes again.
//
// Routes may rewrite a request, and Caddy remembers under a private key which
// handle blocks it has entered. Only the answer tells whether a HEAD or a range
// was for a page, which must then be asked for whole.
func Checkpoint(r *http.Request) (rewind func()) {
	groups, _ := r.Context().Value(caddy.CtxKey("route_group")).(map[string]struct{})
	entered := maps.Clone(groups)
	header := r.Header.Clone()
	url, uri, host := *r.URL, r.RequestURI, r.Host
	return func() {
		clear(groups)
		maps.Copy(groups, entered)
		clear(r.Header)
		maps.Copy(r.Header, header)
		*r.URL, r.RequestURI, r.Host = url, uri, host
	}
}
