package filecache

import (
	"net/http"

	"github.com/caddywidgets/caddy-widgets/internal/preload"
)

// Parsed returns what a body loads. It is found once, and kept with the body.
func (c *Cache) Parsed(body *Body) *preload.File {
	body.parsing.Do(func() {
		body.parsed.Store(preload.Parse(body.ContentType, body.plain.bytes))
		c.reweigh(body)
	})
	return body.parsed.Load()
}

// AddLinks is [preload.File.AddLinks] for a page. One that is not kept gets none,
// as it would be parsed for each request.
func (c *Cache) AddLinks(h http.Header, r *http.Request, page *Body, site preload.Site) (version string) {
	if page.key == nil {
		return ""
	}
	return c.Parsed(page).AddLinks(h, r, site)
}
