package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// Owner stands for a user, whose id is not stored: it is the start of the id's SHA-256.
type Owner [20]byte

// OwnerOf returns the owner of a user's data.
func OwnerOf(user string) Owner {
	sum := sha256.Sum256([]byte(user))
	return Owner(sum[:])
}

// Space names the data of one widget for one user. A widget that is removed and
// installed again has another generation, and so shares nothing with what it was.
type Space struct {
	Widget     approvals.ID
	Generation uint64
	Owner      Owner
}

// id is short, since each key repeats it.
func (s Space) id() []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d/%s", s.Widget, s.Generation, s.Owner[:]))
	return sum[:16]
}

// What a row takes beyond its content, with its index entries, on the engine that needs more.
const (
	itemOverhead  = 160
	spaceOverhead = 512
)

// itemCost counts the key twice, since the index has it too.
func itemCost(key string, size int64) int64 { return 2*int64(len(key)) + size + itemOverhead }

// Value returns a key's value, or nil.
func (s *Store) Value(ctx context.Context, space Space, key string) (value []byte, err error) {
	err = s.run(ctx, func(q *session) error {
		q.one(`SELECT value FROM items WHERE space = $1 AND key = $2`, []any{space.id(), notNull([]byte(key))}, &value)
		return nil
	})
	return value, err
}

const (
	fromPrefix = ` FROM items WHERE space = $1 AND key >= $2 AND key < $3 ORDER BY key`
	selectKeys = `SELECT key` + fromPrefix
)

func prefixArgs(space Space, prefix string) []any {
	const afterAll = "\xff" // no UTF-8 has this byte
	return []any{space.id(), notNull([]byte(prefix)), []byte(prefix + afterAll)}
}

// Keys returns the keys that start with prefix, sorted, and reads no others.
func (s *Store) Keys(ctx context.Context, space Space, prefix string) (keys []string, err error) {
	err = s.run(ctx, func(q *session) error {
		keys = column[string](q, selectKeys, prefixArgs(space, prefix)...)
		return nil
	})
	return keys, err
}

// Entry is a key with its value.
type Entry struct {
	Key   string
	Value json.RawMessage
}

// Entries returns the keys that start with prefix, sorted, with their values at one moment.
func (s *Store) Entries(ctx context.Context, space Space, prefix string) (entries []Entry, err error) {
	err = s.run(ctx, func(q *session) error {
		var key string
		var value []byte
		q.each(`SELECT key, value`+fromPrefix, prefixArgs(space, prefix), []any{&key, &value}, func() {
			entries = append(entries, Entry{key, value})
		})
		return nil
	})
	return entries, err
}

// Usage is what a space and its widget hold.
type Usage struct {
	Keys  int64
	Bytes int64 // of the keys and values

	// WidgetCost is about how much of the disk all of the widget's spaces take.
	WidgetCost int64
}

// Edit changes one space, while nobody else can.
type Edit struct {
	*widgetEdit
	space Space
	id    []byte
}

// widgetEdit is a transaction's hold on all the spaces of one widget.
type widgetEdit struct {
	q          *session
	generation uint64
	cost       int64

	items, spaces batch
	heldBack      map[Space]bool // those that may have a row in a batch
}

// editWidget locks a widget's data, and stores what edit leaves.
func (q *session) editWidget(id approvals.ID, edit func(*widgetEdit)) {
	w := &widgetEdit{
		q: q,
		items: batch{insert: `INSERT INTO items (space, key, value) VALUES %s
			ON CONFLICT (space, key) DO UPDATE SET value = excluded.value`},
		spaces: batch{insert: `INSERT INTO spaces (space, widget, generation, owner, keys, bytes, messages) VALUES %s
			ON CONFLICT (space) DO UPDATE SET keys = excluded.keys, bytes = excluded.bytes, messages = excluded.messages`},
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

func (w *widgetEdit) of(space Space) Edit { return Edit{w, space, space.id()} }

// begin comes before each change, which has to see those before it.
func (e Edit) begin() {
	if e.heldBack[e.space] {
		e.flush()
	}
	e.heldBack[e.space] = true
}

// spaceRow is a row of the table spaces. One that would be empty is not stored.
type spaceRow struct {
	keys, bytes int64

	// These are the first and the second line of the column messages.
	messages, receipts string
}

func newSpaceRow(keys, bytes int64, lines string) spaceRow {
	messages, receipts, _ := strings.Cut(lines, "\n")
	return spaceRow{keys, bytes, messages, receipts}
}

func (r spaceRow) lines() string { return strings.TrimSuffix(r.messages+"\n"+r.receipts, "\n") }

func (r spaceRow) cost() int64 {
	if r == (spaceRow{}) {
		return 0
	}
	return spaceOverhead + int64(len(r.receipts))
}

// UpdateMessages replaces the times at which the widget last messaged the user's agents, unless change refuses.
func (e Edit) UpdateMessages(change func(sent []time.Time) ([]time.Time, error)) error {
	var (
		keys, bytes int64
		lines       string
		sent        []time.Time
	)
	e.begin()
	e.q.one(`SELECT keys, bytes, messages FROM spaces WHERE space = $1`, []any{e.id}, &keys, &bytes, &lines)
	row := newSpaceRow(keys, bytes, lines)
	if row.messages != "" && json.Unmarshal([]byte(row.messages), &sent) != nil {
		return damaged("a count of the messages of " + string(e.space.Widget))
	}
	sent, err := change(sent)
	if err != nil {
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
}

func (e Edit) save(before, row spaceRow) {
	switch row {
	case before:
	case spaceRow{}:
		e.q.exec(`DELETE FROM spaces WHERE space = $1`, e.id)
	default:
		e.spaces.add(e.q, 0, e.id, e.space.Widget, e.space.Generation, e.space.Owner[:], row.keys, row.bytes, row.lines())
	}
}

// Purge deletes the data of every generation that has been removed. It works in
// short transactions, so that a large widget holds up no other, and it can be
// cut short and called again.
func (s *Store) Purge(ctx context.Context) error {
	const spacesAtOnce, keysAtOnce = 200, 5000
	for ctx.Err() == nil {
		var spaces [][]byte
		err := s.write(ctx, func(q *session) error {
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
