package store

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// Holding is one of a user's spaces.
type Holding struct {
	Space

	// Sent has the times of the latest messages to the user's agents.
	Sent []time.Time
}

// Holdings returns a user's spaces that have keys or a count of messages, sorted by widget.
// Those of a removed widget are left out, since they only await their deletion.
func (s *Store) Holdings(ctx context.Context, owner Owner) (holdings []Holding, err error) {
	err = s.run(ctx, func(q *session) error {
		var (
			space = Space{Owner: owner}
			keys  int64
			lines string
		)
		q.each(`SELECT widget, generation, keys, messages FROM spaces JOIN widget_usage USING (widget, generation) WHERE owner = $1`,
			[]any{owner[:]}, []any{&space.Widget, &space.Generation, &keys, &lines}, func() {
				h := Holding{Space: space}
				if sent := newSpaceRow(keys, 0, lines).messages; sent != "" && json.Unmarshal([]byte(sent), &h.Sent) != nil {
					q.fail(damaged("a count of the messages of " + string(space.Widget)))
				}
				if keys > 0 || len(h.Sent) > 0 {
					holdings = append(holdings, h)
				}
			})
		return nil
	})
	slices.SortFunc(holdings, func(a, b Holding) int { return cmp.Compare(a.Widget, b.Widget) })
	return holdings, err
}

// Erase deletes all that the wanted widgets have for a user, in one transaction,
// and returns how many keys that was. Call [Store.Scrub] after it.
func (s *Store) Erase(ctx context.Context, owner Owner, wanted func(approvals.ID) bool) (keys int64, err error) {
	err = s.write(ctx, func(q *session) error {
		ids := column[approvals.ID](q, `SELECT DISTINCT widget FROM spaces WHERE owner = $1`, owner[:])
		slices.Sort(ids) // the order in which every node locks widgets
		for _, id := range ids {
			if !wanted(id) {
				continue
			}
			q.editWidget(id, func(w *widgetEdit) {
				for _, generation := range column[uint64](q, `SELECT generation FROM spaces WHERE owner = $1 AND widget = $2`, owner[:], id) {
					keys += w.of(Space{id, generation, owner}).erase()
				}
			})
		}
		return nil
	})
	return keys, err
}

func (e Edit) erase() (keys int64) {
	var (
		key, lines  string
		size, bytes int64
	)
	e.q.one(`DELETE FROM spaces WHERE space = $1 RETURNING keys, bytes, messages`, []any{e.id}, &keys, &bytes, &lines)
	cost := newSpaceRow(keys, bytes, lines).cost()
	e.q.each(`DELETE FROM items WHERE space = $1 RETURNING key, length(value)`, []any{e.id}, []any{&key, &size}, func() { cost += itemCost(key, size) })
	if e.space.Generation != e.generation { // its removal has freed its room already
		return 0
	}
	e.cost -= cost
	return keys
}

// Scrub removes from a SQLite database's files every trace of the users' data that
// has been deleted. PostgreSQL's files are its server's own.
func (s *Store) Scrub(ctx context.Context) error {
	if e := s.engine.Load(); e != nil && e.dialect.isRemote {
		return nil
	}
	return s.scrubSQLite(ctx)
}
