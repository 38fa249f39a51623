package gate

import (
	"context"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// resolveStored is [widget.Resolve] for an upload. It reads the list of files only if it must.
func (g *Gate) resolveStored(ctx context.Context, upload *approvals.Package, path string) string {
	if !widget.MayDifferInForm(path) {
		return path
	}
	files, _ := g.storedFiles(ctx, upload) // reading the file reports the same failure
	return widget.Resolve(files, path)
}
