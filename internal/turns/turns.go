// Package turns bounds how many may do a thing at once, for each of any number of keys.
package turns

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Lines takes no memory for a key that nobody is using. The zero value is ready.
type Lines[K comparable] struct {
	mu    sync.Mutex
	lines map[K]*line
}

type line struct {
	turns   *semaphore.Weighted
	present int // having a turn, or waiting for one
}

// Take waits until fewer than limit have a turn for key. Call done when the turn is over.
func (t *Lines[K]) Take(ctx context.Context, key K, limit int) (done func(), waited bool, err error) {
	l := t.join(key, limit)
	waited = !l.turns.TryAcquire(1)
	if waited {
		if err := l.turns.Acquire(ctx, 1); err != nil {
			t.leave(key, l)
			return nil, true, err
		}
	}
	return func() {
		l.turns.Release(1)
		t.leave(key, l)
	}, waited, nil
}

func (t *Lines[K]) join(key K, limit int) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lines == nil {
		t.lines = map[K]*line{}
	}
	if t.lines[key] == nil {
		t.lines[key] = &line{turns: semaphore.NewWeighted(int64(limit))}
	}
	t.lines[key].present++
	return t.lines[key]
}

func (t *Lines[K]) leave(key K, l *line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	l.present--
	if l.present == 0 {
		delete(t.lines, key)
	}
}
