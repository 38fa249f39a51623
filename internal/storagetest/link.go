package storagetest

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync/atomic"
)

// A Fault is what becomes of one call to storage.
type Fault int

// The faults.
const (
	Works      Fault = iota
	Lingers          // and takes effect even if its context has ended, as with file storage
	Fails            // and does nothing
	FailsLate        // after doing what was asked
	Hangs            // until its context ends
	IsNotThere       // as a share that is not mounted, or a socket that is gone
)

var errInjected = errors.New("injected failure")

// A Plan chooses each call's fault. It may be called from several goroutines.
type Plan func(op, key string) Fault

// Always is for every call.
func Always(f Fault) Plan { return func(string, string) Fault { return f } }

// On is for the calls of one kind whose key has a part.
func On(wantOp, part string, f Fault) Plan {
	return func(op, key string) Fault {
		if op == wantOp && strings.Contains(key, part) {
			return f
		}
		return Works
	}
}

// Between is for the calls numbered from first to last, counting from 0.
func Between(first, last int, f Fault) Plan {
	var calls atomic.Int64
	return func(string, string) Fault {
		if n := int(calls.Add(1)) - 1; first <= n && n <= last {
			return f
		}
		return Works
	}
}

// AtCall runs do before the call numbered n, which then lingers.
func AtCall(n int, do func()) Plan {
	chosen := Between(n, n, Fails)
	return func(op, key string) Fault {
		if chosen(op, key) != Works {
			do()
			return Lingers
		}
		return Works
	}
}

// Link is one node's way to a storage.
type Link struct {
	Storage *Memory

	// Calls counts the calls, and Moved the bytes that were loaded and stored.
	Calls, Moved atomic.Int64

	plan atomic.Pointer[Plan]
}

// Inject applies a plan to all later calls. With nil they work.
func (l *Link) Inject(plan Plan) { l.plan.Store(&plan) }

func (l *Link) call(ctx context.Context, op, key string, do func() error) error {
	l.Calls.Add(1)
	f := Works
	if plan := l.plan.Load(); plan != nil && *plan != nil {
		f = (*plan)(op, key)
	}
	switch f {
	case Works:
		if err := ctx.Err(); err != nil { // as a storage on the network would
			return err
		}
		return do()
	case Lingers:
		return do()
	case FailsLate:
		_ = do()
	case Hangs:
		<-ctx.Done()
		return ctx.Err()
	case IsNotThere:
		return fs.ErrNotExist
	}
	return errInjected
}

// Load implements approvals.Storage.
func (l *Link) Load(ctx context.Context, key string) (value []byte, err error) {
	if err := l.call(ctx, "Load", key, func() error { value, err = l.Storage.Load(ctx, key); return err }); err != nil {
		return nil, err
	}
	l.Moved.Add(int64(len(value)))
	return value, nil
}

// Store implements approvals.Storage.
func (l *Link) Store(ctx context.Context, key string, value []byte) error {
	l.Moved.Add(int64(len(value)))
	return l.call(ctx, "Store", key, func() error { return l.Storage.Store(ctx, key, value) })
}

// Delete implements approvals.Storage.
func (l *Link) Delete(ctx context.Context, key string) error {
	return l.call(ctx, "Delete", key, func() error { return l.Storage.Delete(ctx, key) })
}

// List implements approvals.Storage.
func (l *Link) List(ctx context.Context, prefix string, recursive bool) (keys []string, err error) {
	err = l.call(ctx, "List", prefix, func() error { keys, err = l.Storage.List(ctx, prefix, recursive); return err })
	return keys, err
}

// Lock implements approvals.Storage.
func (l *Link) Lock(ctx context.Context, name string) error {
	return l.call(ctx, "Lock", name, func() error { return l.Storage.Lock(ctx, name) })
}

// Unlock implements approvals.Storage.
func (l *Link) Unlock(ctx context.Context, name string) error {
	return l.call(ctx, "Unlock", name, func() error { return l.Storage.Unlock(ctx, name) })
}
