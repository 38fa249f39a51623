package approvals

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// ErrOvertaken reports that another writer has made the write that was claimed.
var ErrOvertaken = errors.New("another node has written first")

const (
	// waitTimeout bounds each wait for a turn to write. It is long enough for
	// the lock of a killed process to expire.
	waitTimeout = 30 * time.Second

	// rivalPoll is how often a writer that waits for a lock looks whether its holder is done.
	rivalPoll = 10 * time.Millisecond
)

// Claim makes one write, which only one of all the nodes may make, and stands
// in for the compare-and-swap that Storage lacks. The name is of that very
// write, such as "the 12th of this log", so a node that dies after it holds up
// nobody. overtaken reports whether the write has been made.
func Claim(ctx context.Context, storage Storage, name string, overtaken func(context.Context) (bool, error), write func() error) error {
	waiting, stopWaiting := context.WithCancelCause(ctx)
	defer stopWaiting(nil) // not before Unlock: a storage may keep its lock alive by this context
	watching, stopWatching := context.WithCancel(ctx)
	go watchForRival(watching, overtaken, stopWaiting)
	impatience := time.AfterFunc(waitTimeout, func() { stopWaiting(context.DeadlineExceeded) })

	err := storage.Lock(waiting, name)
	impatience.Stop()
	stopWatching()
	if err == nil {
		defer unlock(ctx, storage, name)
	}
	// With its context ended, a lock may not be held for long.
	if cause := context.Cause(waiting); errors.Is(cause, ErrOvertaken) {
		return ErrOvertaken
	} else if err = cmp.Or(cause, err); err != nil {
		return failure("locking", name, err)
	}

	if late, err := overtaken(ctx); err != nil {
		return err
	} else if late {
		return ErrOvertaken
	}
	return write()
}

// unlock may fail: what was written stands, and such a lock expires.
func unlock(ctx context.Context, storage Storage, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	_ = storage.Unlock(ctx, name)
}

// watchForRival ends the wait for a lock as soon as its holder has written. A
// contended lock is retried only once a second, and a busy rival would win each time.
func watchForRival(ctx context.Context, overtaken func(context.Context) (bool, error), stop context.CancelCauseFunc) {
	for pause := rivalPoll; ; pause += rivalPoll {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if late, err := overtaken(ctx); late && err == nil && ctx.Err() == nil {
			stop(ErrOvertaken)
			return
		}
	}
}
