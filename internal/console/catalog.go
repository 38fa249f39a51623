package console

import (
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/catalog"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

func (c *Console) readCatalog(call *call) (*catalog.Index, error) {
	if c.Catalog == nil {
		return nil, failure(http.StatusNotFound, "this console has no catalog; add catalog <index url> <public key> to widget_console")
	}
	index, err := c.Catalog.Index(call.Context())
	if err != nil && call.Publishers != nil { // the cause may name another publisher's widget
		return nil, errors.Join(failure(http.StatusBadGateway, "the catalog cannot be used, and the server's log says why; try again later, or tell the operator"), err)
	}
	if err != nil {
		return nil, err
	}
	return index, c.Ledger.SeeCatalog(call.Context(), call.Who, c.Catalog.URL(), index.Generated)
}

func (c *Console) showCatalog(call *call) (any, error) {
	index, err := c.readCatalog(call)
	if err != nil {
		return nil, err
	}
	type offer struct {
		catalog.Entry
		Permissions []gate.Permission     `json:"permissions"`
		Fingerprint approvals.Fingerprint `json:"fingerprint"`
	}
	offers := []offer{}
	for _, entry := range index.Widgets {
		if call.Publishers.Include(entry.ID) {
			offers = append(offers, offer{entry, gate.Permissions(c.Gate.Declared, entry.Permissions), approvals.FingerprintOf(entry.PublisherKey)})
		}
	}
	return map[string]any{"url": c.Catalog.URL(), "generated": index.Generated, "widgets": offers}, nil
}

func (c *Console) installFromCatalog(call *call) (any, error) {
	index, err := c.readCatalog(call)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(index.Widgets, func(entry catalog.Entry) bool { return entry.ID == call.id() })
	if i < 0 {
		return nil, failure(http.StatusNotFound, "the catalog does not list %.80q; check its id", call.id())
	}
	entry := index.Widgets[i]
	return c.install(call, entry.Check, func(zip io.Writer) error { return c.Catalog.Download(call.Context(), entry, zip) })
}
