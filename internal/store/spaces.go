package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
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
	err = s.run(ctx, func(q *querier) error {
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
	err = s.run(ctx, func(q *querier) error {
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
	err = s.run(ctx, func(q *querier) error {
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

// spaceRow is a row of the table spaces. One that would be empty is not stored.
type spaceRow struct {
	keys, bytes int64

	messages, receipts string
}

const spaceColumns = "keys, bytes, messages, receipts"

// fields returns a pointer for each of spaceColumns.
func (r *spaceRow) fields() []any { return []any{&r.keys, &r.bytes, &r.messages, &r.receipts} }

// sent decodes the times of the latest messages to the user's agents.
func (r spaceRow) sent(id approvals.ID) (times []time.Time, err error) {
	if r.messages != "" && json.Unmarshal([]byte(r.messages), &times) != nil {
		return nil, damaged("a count of the messages of " + string(id))
	}
	return times, nil
}

func (r spaceRow) cost() int64 {
	if r == (spaceRow{}) {
		return 0
	}
	return spaceOverhead + int64(len(r.receipts))
}

// Holding is one of a user's spaces.
type Holding struct {
	Space

	// Sent has the times of the latest messages to the user's agents.
	Sent []time.Time
}

// Holdings returns a user's spaces that have keys or a count of messages, sorted by widget.
// Those of a removed widget are left out, since they only await their deletion.
func (s *Store) Holdings(ctx context.Context, owner Owner) (holdings []Holding, err error) {
	err = s.run(ctx, func(q *querier) error {
		var (
			space = Space{Owner: owner}
			row   spaceRow
		)
		q.each(`SELECT widget, generation, keys, messages FROM spaces JOIN widget_usage USING (widget, generation) WHERE owner = $1`,
			[]any{owner[:]}, []any{&space.Widget, &space.Generation, &row.keys, &row.messages}, func() {
				sent, err := row.sent(space.Widget)
				q.fail(err)
				if row.keys > 0 || len(sent) > 0 {
					holdings = append(holdings, Holding{space, sent})
				}
			})
		return nil
	})
	slices.SortFunc(holdings, func(a, b Holding) int { return cmp.Compare(a.Widget, b.Widget) })
	return holdings, err
}
