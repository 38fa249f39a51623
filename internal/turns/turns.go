// Package turns bounds how many may do a thing at once, for each of any number of keys.
package turns

import (
	"context"
	"sync"
)

// Lines takes no memory for a key that nobody is using. The zero value is ready.
type Lines[K comparable] struct {
	mu    sync.Mutex
	lines map[K]*line
}

type line struct {
	turns   chan struct{}
	present int // having a turn, or waiting for one
}

// Take waits until fewer than limit have a turn for key. Call done when the turn is over.
func (t *Lines[K]) Take(ctx context.Context, key K, limit int) (done func(), waited bool, err error) {
	l := t.join(key, limit)
	select {
	case l.turns <- struct{}{}:
	default:
		select {
		case l.turns <- struct{}{}:
			waited = true
		case <-ctx.Done():
			t.leave(key, l)
			return nil, true, ctx.Err()
		}
	}
	return func() { <-l.turns; t.leave(key, l) }, waited, nil
}

func (t *Lines[K]) join(key K, limit int) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lines == nil {
		t.lines = map[K]*line{}
	}
	if t.lines[key] == nil {
		t.lines[key] = &line{turns: make(chan struct{}, limit)}
	}
	t.lines[key].present++
	return t.lines[key]
}

func (t *Lines[K]) leave(key K, l *line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.present--; l.present == 0 {
		delete(t.lines, key)
	}
}
