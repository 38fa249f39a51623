package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// ErrSessionEnded refuses a write whose session was ended by a decision that this node has yet to read.
var ErrSessionEnded = errors.New("the session has ended")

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
	ctx     context.Context
	space   Space
	session approvals.Session
	keys    int
	change  func(spaceEdit) error
	err     error
	done    chan struct{}
}

// enqueue calls change with a space to itself, and returns once that is durable.
// Other writes share the transaction, so change must be quick, and what it has
// done before it returns an error is kept.
func (s *Store) enqueue(ctx context.Context, space Space, session approvals.Session, keys int, change func(spaceEdit) error) error {
	w := &queuedWrite{ctx: ctx, space: space, session: session, keys: keys, change: change, done: make(chan struct{})}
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
		err := s.write(context.Background(), func(q *querier) error {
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

func (q *querier) writeGroup(group []*queuedWrite) {
	byWidget := map[approvals.ID][]*queuedWrite{}
	oldest := uint64(math.MaxInt64)
	for _, w := range group {
		byWidget[w.space.Widget] = append(byWidget[w.space.Widget], w)
		oldest = min(oldest, w.session.Seq)
	}

	var ended map[string]uint64
	// Every node locks widgets in the same order, so that none can deadlock.
	for _, id := range slices.Sorted(maps.Keys(byWidget)) {
		q.editWidget(id, func(widget *widgetEdit) {
			if ended == nil { // an erasure waits for the first lock, so none can come after this
				ended = changed[string, uint64](q, `SELECT subject, seq FROM endings WHERE seq > $1`, oldest)
			}
			for _, w := range byWidget[id] {
				hasEnded := slices.ContainsFunc(w.session.Subjects, func(subject string) bool { return ended[subject] > w.session.Seq })
				switch {
				case w.ctx.Err() != nil:
					w.err = w.ctx.Err()
				case hasEnded || w.space.Generation != widget.generation:
					w.err = ErrSessionEnded
				default:
					w.err = w.change(widget.of(w.space))
				}
			}
		})
	}
}
