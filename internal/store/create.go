package store

import (
	"context"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// Secret returns the installation's secret, or nil if the database holds no installation.
func (s *Store) Secret(ctx context.Context) (secret []byte, err error) {
	err = s.run(ctx, func(q *querier) error {
		if q.hasTables() {
			secret = q.readPosition(s.name, approvals.Position{}).Secret
		}
		return nil
	})
	return secret, err
}

// Create creates the installation, unless another node has. If fill is not nil, it
// puts in what an earlier format held. All of that is one transaction, so the
// database has either no installation or the whole of it.
func (s *Store) Create(ctx context.Context, secret []byte, fill func(Filler) error) error {
	return s.write(ctx, func(q *querier) error {
		q.exec(q.dialect.beforeSchema)
		if q.hasTables() {
			return nil
		}
		q.createTables()
		q.exec(`INSERT INTO installation (format, name, secret, seq, time) VALUES ($1, $2, $3, 0, 0)`, Format, s.name, secret)
		if fill == nil || q.err != nil {
			return q.err
		}
		q.allowBulk()
		return fill(Filler{q})
	})
}

// Filler adds to an installation that is being created.
type Filler struct{ q *querier }

// AddEvent adds a line to the audit trail.
func (f Filler) AddEvent(e approvals.Event) error {
	f.q.addEvent(e)
	return f.q.err
}

// AddCopy adds the files of a package.
func (f Filler) AddCopy(p *approvals.Package, content approvals.Content) error {
	if err := f.q.addCopy(p.ID, p.Copy, content); err != nil {
		return err
	}
	return f.q.err
}

// SetState sets the outcome of all events. It comes before any space.
func (f Filler) SetState(state approvals.Decided, lineSessions []approvals.Version) error {
	f.q.writeState(state)
	for _, record := range state.Records {
		if record.Last != nil {
			f.q.keepVersion(record.Last, state.Seq)
		}
	}
	for _, v := range lineSessions {
		f.q.noteSession(v)
	}
	return f.q.err
}

// AddSpace adds what a widget has stored for a user, whatever the limits are now.
func (f Filler) AddSpace(space Space, values map[string][]byte, sent []time.Time) error {
	f.q.editWidget(space.Widget, func(widget *widgetEdit) {
		edit := widget.of(space)
		var row spaceRow
		for key, value := range values {
			edit.items.add(f.q, len(value), edit.id, notNull([]byte(key)), value)
			row.keys++
			row.bytes += int64(len(key) + len(value))
			edit.cost += itemCost(key, int64(len(value)))
		}
		if len(sent) > 0 {
			row.messages = f.q.json(sent)
		}
		edit.save(spaceRow{}, row)
		edit.cost += row.cost()
	})
	return f.q.err
}
