package respond

import (
	"net/http"
	"strings"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/scripts"
)

// cacheForAYear is private because a shared cache may be set to ignore queries, and
// would then give one build's script for the address of the next.
const cacheForAYear = "private, max-age=31536000, immutable"

// IsVersioned reports a request for the very bytes of a built-in script.
func IsVersioned(r *http.Request, script *filecache.Body) bool {
	return r.URL.RawQuery == scripts.Query(script)
}

// Script is [Body] for a built-in script. Its versioned address is kept for a year.
// That of another build, as in a rolling upgrade, gets this build's script, which is not kept.
func Script(w http.ResponseWriter, r *http.Request, cache *filecache.Cache, script *filecache.Body, version string) error {
	h := w.Header()
	h.Set("Content-Location", "?"+scripts.Query(script))
	if IsVersioned(r, script) {
		h.Set("Cache-Control", cacheForAYear)
	} else if strings.HasPrefix(r.URL.RawQuery, scripts.QueryStart) {
		h.Set("Cache-Control", "no-cache") // whatever a header directive says
	}
	err := Body(w, r, cache, script, version)
	if err != nil {
		h.Del("Cache-Control")
	}
	return err
}
