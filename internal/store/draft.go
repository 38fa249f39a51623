package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// Draft holds some keys of a space in memory, so that any number of writes to them take a few statements.
type Draft struct {
	// Receipts is stored with the space, in the transaction of the writes.
	Receipts string

	row     spaceRow
	cost    int64             // of the widget, apart from row
	sizes   map[string]int64  // of the keys that have a value
	stored  map[string][]byte // as the draft began
	written map[string][]byte
}

// Change calls change with a draft of these keys, and returns once what it has made of them is durable.
// There must be a key. [Draft.Stored] needs withValues.
func (s *Store) Change(ctx context.Context, space Space, session approvals.Session, keys []string, withValues bool, change func(*Draft)) error {
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	return s.enqueue(ctx, space, session, len(keys), func(e spaceEdit) error {
		d := e.readDraft(keys, withValues)
		before := d.row
		change(d)
		e.writeItems(d.written)
		d.row.receipts = d.Receipts
		e.save(before, d.row)
		e.cost = d.cost + d.row.cost()
		return nil
	})
}

// Stored returns the value that a key had before the draft, or nil.
func (d *Draft) Stored(key string) []byte { return d.stored[key] }

// Set stores a value, or with nil deletes the key, unless allow refuses what that would come to.
func (d *Draft) Set(key string, value []byte, allow func(before, after Usage) bool) {
	row, cost := d.row, d.cost
	if size, exists := d.sizes[key]; exists {
		row.keys--
		row.bytes -= int64(len(key)) + size
		cost -= itemCost(key, size)
	}
	if value != nil {
		row.keys++
		row.bytes += int64(len(key) + len(value))
		cost += itemCost(key, int64(len(value)))
	}
	if !allow(Usage{d.row.keys, d.row.bytes, d.cost + d.row.cost()}, Usage{row.keys, row.bytes, cost + row.cost()}) {
		return
	}
	d.row, d.cost = row, cost
	d.written[key] = value
	d.sizes[key] = int64(len(value))
	if value == nil {
		delete(d.sizes, key)
	}
}

// selectDraft reads the space's row and its items in one trip. An item has -1 for the number of keys.
const selectDraft = `SELECT keys, bytes, messages, receipts, NULL, NULL FROM spaces WHERE space = $1
	UNION ALL SELECT -1, length(value), '', '', key, %s FROM items WHERE space = $1 AND key IN (%s)`

func (e spaceEdit) readDraft(keys []string, withValues bool) *Draft {
	e.begin()
	d := &Draft{sizes: map[string]int64{}, stored: map[string][]byte{}, written: map[string][]byte{}}
	valueColumn := "NULL"
	if withValues {
		valueColumn = "value"
	}
	for some := range slices.Chunk(keys, maxBatchRows) {
		var (
			row        spaceRow
			key, value []byte
		)
		list, args := e.keyList(some)
		e.q.each(fmt.Sprintf(selectDraft, valueColumn, list), args, append(row.fields(), &key, &value), func() {
			if row.keys < 0 {
				d.sizes[string(key)], d.stored[string(key)] = row.bytes, value
			} else {
				d.row = row
			}
		})
	}
	d.Receipts, d.cost = d.row.receipts, e.cost-d.row.cost()
	return d
}

func (e spaceEdit) writeItems(values map[string][]byte) {
	var deleted []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if value := values[key]; value == nil {
			deleted = append(deleted, key)
		} else {
			e.items.add(e.q, len(value), e.id, notNull([]byte(key)), value)
		}
	}
	for some := range slices.Chunk(deleted, maxBatchRows) {
		list, args := e.keyList(some)
		e.q.exec(`DELETE FROM items WHERE space = $1 AND key IN (`+list+`)`, args...)
	}
}

// keyList returns $2, $3 and so on, and the arguments of a statement whose $1 is the space.
func (e spaceEdit) keyList(keys []string) (list string, args []any) {
	args = []any{e.id}
	marks := make([]string, len(keys))
	for i, key := range keys {
		args = append(args, notNull([]byte(key)))
		marks[i] = fmt.Sprint("$", len(args))
	}
	return strings.Join(marks, ", "), args
}
