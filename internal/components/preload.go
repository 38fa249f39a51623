package components

import (
	"context"
	"net/http"
	"strings"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/folder"
	"github.com/caddywidgets/caddy-widgets/internal/guard"
	"github.com/caddywidgets/caddy-widgets/internal/preload"
	"github.com/caddywidgets/caddy-widgets/internal/rewrite"
)

// addLinks names the files of a folder that its page loads, and returns a text for the page's ETag.
func (h *Handler) addLinks(x *guard.Exchange, w http.ResponseWriter, r *http.Request, published folder.Folder, page *filecache.Body, use rewrite.Use) string {
	// A rewrite that has taken a prefix off the page's path, or put one on, will do the same to its files'.
	var removed, added string
	if prefix, ok := strings.CutSuffix(x.Asked.Path, r.URL.Path); ok {
		removed = prefix
	} else if prefix, ok := strings.CutSuffix(r.URL.Path, x.Asked.Path); ok {
		added = prefix
	}
	return h.Cache.AddLinks(w.Header(), r, page, preload.Site{
		Place:     preload.Place{Page: x.Asked.EscapedPath(), Base: removed, Version: added, PolicyBytes: x.PolicyBytes()},
		IsFetched: !use.Navigates,
		Open: func(path string) *preload.File {
			if script := h.Runtime.FileAt(path); script != "" {
				return h.Cache.Parsed(h.Scripts[script])
			}
			path, ok := strings.CutPrefix(path, removed+"/")
			path = added + "/" + path
			if !ok || h.Site.IsWidgetPath(path) {
				return nil
			}
			switch file, err := published.Find(context.WithoutCancel(r.Context()), path, h.Cache, &h.Runtime.Tag, true); {
			case err != nil:
				return nil
			case file.Body == nil:
				return preload.Parse(file.ContentType(), nil)
			default:
				return h.Cache.Parsed(file.Body)
			}
		},
	})
}
