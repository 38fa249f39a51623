package store

import (
	"context"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// spaceEdit changes one space, while nobody else can.
type spaceEdit struct {
	*widgetEdit
	space Space
	id    []byte
}

// widgetEdit is a transaction's hold on all the spaces of one widget.
type widgetEdit struct {
	q          *querier
	generation uint64
	cost       int64

	items, spaces batch
	heldBack      map[Space]bool // those that may have a row in a batch
}

// editWidget locks a widget's data, and stores what edit leaves.
func (q *querier) editWidget(id approvals.ID, edit func(*widgetEdit)) {
	w := &widgetEdit{
		q: q,
		items: batch{insert: `INSERT INTO items (space, key, value) VALUES %s
			ON CONFLICT (space, key) DO UPDATE SET value = excluded.value`},
		spaces: batch{insert: `INSERT INTO spaces (space, widget, generation, owner, keys, bytes, messages, receipts) VALUES %s
			ON CONFLICT (space) DO UPDATE SET keys = excluded.keys, bytes = excluded.bytes, messages = excluded.messages, receipts = excluded.receipts`},
		heldBack: map[Space]bool{},
	}
	q.one(`INSERT INTO widget_usage (widget, generation, cost) VALUES ($1, 0, 0)
		ON CONFLICT (widget) DO UPDATE SET cost = widget_usage.cost RETURNING generation, cost`, []any{id}, &w.generation, &w.cost)
	before := w.cost
	edit(w)
	w.flush()
	if w.cost != before {
		q.exec(`UPDATE widget_usage SET cost = $2 WHERE widget = $1`, id, w.cost)
	}
}

func (w *widgetEdit) flush() {
	w.items.flush(w.q)
	w.spaces.flush(w.q)
	clear(w.heldBack)
}

func (w *widgetEdit) of(space Space) spaceEdit { return spaceEdit{w, space, space.id()} }

// begin comes before each change, which has to see those before it.
func (e spaceEdit) begin() {
	if e.heldBack[e.space] {
		e.flush()
	}
	e.heldBack[e.space] = true
}

func (e spaceEdit) save(before, row spaceRow) {
	switch row {
	case before:
	case spaceRow{}:
		e.q.exec(`DELETE FROM spaces WHERE space = $1`, e.id)
	default:
		e.spaces.add(e.q, 0, e.id, e.space.Widget, e.space.Generation, e.space.Owner[:], row.keys, row.bytes, row.messages, row.receipts)
	}
}

// UpdateMessages replaces the times at which the widget last messaged the user's agents, unless change refuses.
func (s *Store) UpdateMessages(ctx context.Context, space Space, session approvals.Session, change func(sent []time.Time) ([]time.Time, error)) error {
	return s.enqueue(ctx, space, session, 1, func(e spaceEdit) error {
		var row spaceRow
		e.begin()
		e.q.one(`SELECT `+spaceColumns+` FROM spaces WHERE space = $1`, []any{e.id}, row.fields()...)
		sent, err := row.sent(space.Widget)
		if err != nil {
			return err
		}
		if sent, err = change(sent); err != nil {
			return err
		}

		next := row
		next.messages = ""
		if len(sent) > 0 {
			next.messages = e.q.json(sent)
		}
		e.save(row, next)
		e.cost += next.cost() - row.cost()
		return nil
	})
}
