package widgetserver

import (
	"net/http"
	"strings"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/guard"
	"github.com/caddywidgets/caddy-widgets/internal/preload"
	"github.com/caddywidgets/caddy-widgets/internal/rewrite"
	"github.com/caddywidgets/caddy-widgets/internal/scripts"
)

// addLinks names the files that a page of a version loads, and returns a text for the page's ETag.
func (h *Handler) addLinks(x *guard.Exchange, w http.ResponseWriter, r *http.Request, g *gate.Gate, page approvedFile) string {
	if !filecache.IsPage(page.name) || !rewrite.UseOf(r).Navigates {
		return ""
	}
	return h.Cache.AddLinks(w.Header(), r, page.body, h.siteOf(x, r, g, page))
}

// siteOf returns the files around a page, at the paths that the browser has for them.
func (h *Handler) siteOf(x *guard.Exchange, r *http.Request, g *gate.Gate, page approvedFile) preload.Site {
	mount, isOpaque := mountPath(x, r), x.OwnOrigin == ""
	return preload.Site{
		Place: preload.Place{
			Page: x.Asked.EscapedPath(), Base: mount, Version: string(page.address.Hash),
			IgnoresBase: isOpaque, PolicyBytes: x.PolicyBytes(),
		},
		Open: func(path string) *preload.File {
			path, ok := strings.CutPrefix(path, mount)
			if script := scripts.SDKFiles[path]; ok && script != "" {
				return h.Cache.Parsed(h.Scripts[script])
			}
			if name, inPackage := strings.CutPrefix(path, page.base); ok && inPackage && (x.Runtime == nil || x.Runtime.FileAt(path) == "") {
				file, _ := g.Parsed(r.Context(), page.address, name) // the page goes without what cannot be read now
				return file
			}
			return nil
		},
	}
}
