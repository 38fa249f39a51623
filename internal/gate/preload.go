package gate

import (
	"context"

	"github.com/caddywidgets/caddy-widgets/internal/preload"
)

// Parsed returns what a file of the version at an address loads, or nil if the gate would not send the file.
func (g *Gate) Parsed(ctx context.Context, version Address, name string) *preload.File {
	if name == "" {
		return nil
	}
	version.File = name
	body, _, err := g.File(context.WithoutCancel(ctx), version, Form{}) // other requests use the outcome too
	if err != nil {
		return nil
	}
	return g.cache.Parsed(body)
}
