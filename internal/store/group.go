package store

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
)

// ErrRemoved reports a write to a generation of a widget that is no longer the current one.
var ErrRemoved = errors.New("the widget has been removed")

// maxGroup bounds how long one transaction holds its widgets' locks. It counts keys, and one write may have more.
const maxGroup = 128

// writeQueue gathers the writes that arrive during one commit into the next, so
// that they share its wait for the disk.
type writeQueue struct {
	mu       sync.Mutex
	waiting  []*queuedWrite
	draining bool
}

type queuedWrite struct {
	ctx    context.Context
	space  Space
	keys   int
	change func(Edit) error
	err    error
	done   chan struct{}
}

// Update calls change with a space to itself, and returns once that is durable.
// Other writes share the transaction, so change must be quick, and what it has
// done before it returns an error is kept.
func (s *Store) Update(ctx context.Context, space Space, change func(Edit) error) error {
	return s.enqueue(ctx, space, 1, change)
}

func (s *Store) enqueue(ctx context.Context, space Space, keys int, change func(Edit) error) error {
	w := &queuedWrite{ctx: ctx, space: space, keys: keys, change: change, done: make(chan struct{})}
	s.writes.mu.Lock()
	s.writes.waiting = append(s.writes.waiting, w)
	if !s.writes.draining {
		s.writes.draining = true
		go s.drain()
	}
	s.writes.mu.Unlock()
	<-w.done
	return w.err
}

func (s *Store) drain() {
	for group := s.writes.next(); len(group) > 0; group = s.writes.next() {
		err := s.write(context.Background(), func(q *session) error {
			q.writeGroup(group)
			return nil
		})
		for _, w := range group {
			w.err = cmp.Or(err, w.err)
			close(w.done)
		}
	}
}

func (queue *writeQueue) next() []*queuedWrite {
	// Calls that have arrived but not yet run get to join. On one core, each would otherwise commit alone.
	runtime.Gosched()
	queue.mu.Lock()
	defer queue.mu.Unlock()
	size := 0
	for keys := 0; size < len(queue.waiting) && keys < maxGroup; size++ {
		keys += queue.waiting[size].keys
	}
	group := slices.Clone(queue.waiting[:size])
	queue.waiting = slices.Delete(queue.waiting, 0, size)
	queue.draining = size > 0
	return group
}

func (q *session) writeGroup(group []*queuedWrite) {
	// Every node locks widgets in the same order, so that none can deadlock.
	slices.SortStableFunc(group, func(a, b *queuedWrite) int { return cmp.Compare(a.space.Widget, b.space.Widget) })
	for len(group) > 0 {
		id := group[0].space.Widget
		q.editWidget(id, func(widget *widgetEdit) {
			for ; len(group) > 0 && group[0].space.Widget == id; group = group[1:] {
				switch w := group[0]; {
				case w.ctx.Err() != nil:
					w.err = w.ctx.Err()
				case w.space.Generation != widget.generation:
					w.err = ErrRemoved
				default:
					w.err = w.change(widget.of(w.space))
				}
			}
		})
	}
}
