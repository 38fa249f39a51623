package userdata

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/store"
)

// exported is what one widget stores for a user.
type exported struct {
	ID           approvals.ID               `json:"id"`
	Storage      map[string]json.RawMessage `json:"storage"`
	MessagesSent []time.Time                `json:"messages_sent,omitempty"`
}

// Export writes what the widgets of some publishers store for a user, as JSON. It has one
// widget's part in memory at a time, and no transaction open while it writes, so
// that a slow reader holds up nothing.
func (d Data) Export(ctx context.Context, to io.Writer, user string, publishers approvals.Publishers) error {
	holdings, err := d.Store.Holdings(ctx, store.OwnerOf(user))
	if err != nil {
		return err
	}
	w := bufio.NewWriter(to) // which keeps its first error
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_, _ = w.WriteString(`{"widgets":[`)
	separator := ""
	for _, h := range holdings {
		if !publishers.Include(h.Widget) {
			continue
		}
		entries, err := Space{Data: d, name: h.Space}.Entries(ctx, "")
		if err != nil {
			return err
		}
		part := exported{h.Widget, make(map[string]json.RawMessage, len(entries)), h.Sent}
		for _, entry := range entries {
			part.Storage[entry.Key] = entry.Value
		}
		_, _ = w.WriteString(separator)
		separator = ","
		if err := encoder.Encode(part); err != nil {
			return err
		}
	}
	_, _ = w.WriteString("]}\n")
	return w.Flush()
}
