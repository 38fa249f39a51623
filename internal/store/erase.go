package store

import (
	"context"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// erase deletes a user's data, and returns how many keys that was. [Store.Scrub] removes its traces.
func (q *querier) erase(owner Owner, publishers approvals.Publishers) (keys int64) {
	// A write that is under way may add a space. Any later one finds that its session has ended.
	q.exec(q.dialect.beforeErase)
	var (
		spaces []Space
		space  = Space{Owner: owner}
	)
	q.each(`SELECT widget, generation FROM spaces WHERE owner = $1`, []any{owner[:]}, []any{&space.Widget, &space.Generation}, func() {
		if publishers.Include(space.Widget) {
			spaces = append(spaces, space)
		}
	})
	for _, space := range spaces {
		q.editWidget(space.Widget, func(w *widgetEdit) { keys += w.of(space).erase() })
	}
	return keys
}

func (e spaceEdit) erase() (keys int64) {
	var (
		row  spaceRow
		key  string
		size int64
	)
	e.q.one(`DELETE FROM spaces WHERE space = $1 RETURNING `+spaceColumns, []any{e.id}, row.fields()...)
	cost := row.cost()
	e.q.each(`DELETE FROM items WHERE space = $1 RETURNING key, length(value)`, []any{e.id}, []any{&key, &size}, func() { cost += itemCost(key, size) })
	if e.space.Generation != e.generation { // its removal has freed its room already
		return 0
	}
	e.cost -= cost
	return row.keys
}

// ForgetErasures deletes the keyed hash of each erased user whose sessions have all expired.
// The next decision would do so too, but that may be months away.
func (s *Store) ForgetErasures(ctx context.Context, now time.Time) error {
	return s.write(ctx, func(q *querier) error {
		q.exec(`DELETE FROM endings WHERE time < $1 AND subject LIKE $2`, now.Add(-approvals.EndingRetention).UnixMilli(), approvals.UserPrefix+"%")
		return nil
	})
}

// Purge deletes the data of every generation that has been removed. It works in
// short transactions, so that a large widget holds up no other, and it can be
// cut short and called again.
func (s *Store) Purge(ctx context.Context) error {
	const spacesAtOnce, keysAtOnce = 200, 5000
	for ctx.Err() == nil {
		var spaces [][]byte
		err := s.write(ctx, func(q *querier) error {
			var (
				id          []byte
				keys, total int64
			)
			// This waits for a restore, which may bring back what the next statement would select.
			q.exec(`UPDATE widget_usage SET cost = cost WHERE false`)
			q.each(`SELECT space, keys FROM widget_usage CROSS JOIN spaces
				WHERE widget_usage.generation > 0 AND spaces.widget = widget_usage.widget AND spaces.generation < widget_usage.generation LIMIT $1`,
				[]any{spacesAtOnce}, []any{&id, &keys}, func() {
					if total < keysAtOnce {
						spaces = append(spaces, id)
						total += keys
					}
				})
			for _, id := range spaces {
				q.exec(`DELETE FROM spaces WHERE space = $1`, id)
				q.exec(`DELETE FROM items WHERE space = $1`, id)
			}
			return nil
		})
		if err != nil || len(spaces) == 0 {
			return err
		}
	}
	return ctx.Err()
}
