package gate

import (
	"context"
	"errors"

	"github.com/caddywidgets/caddy-widgets/internal/preload"
)

// Parsed returns what a file of the version at an address loads. It is nil, with no error, if the version has no such file.
func (g *Gate) Parsed(ctx context.Context, version Address, name string) (*preload.File, error) {
	version.File = name
	body, _, err := g.File(context.WithoutCancel(ctx), version, Form{}) // other requests use the outcome too
	switch {
	case name == "" || errors.Is(err, ErrNotFound):
		return nil, nil //nolint:nilnil // as documented
	case err != nil:
		return nil, err
	}
	return g.cache.Parsed(body), nil
}
