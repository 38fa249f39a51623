package approvals

import (
	"context"
	"errors"

	"io/fs"
	"slices"
	"strings"
	"time"
)

const (
	// decisionTimeout is long enough for the lock of a killed process to expire.
	decisionTimeout = 30 * time.Second

	// rivalPoll is how often a writer that waits for a lock looks whether its holder is done.
	rivalPoll = 10 * time.Millisecond
)

// A rule returns the entry that a decision comes to in a snapshot, or nil if
// nothing would change. It may be called more than once.
type rule func(*Snapshot) (*entry, error)

var errTaken = errors.New("another node has written this entry")

// decide appends the entry that decision returns for the latest state. Once it
// returns nil, the entry is in storage and in this ledger's snapshot.
func (l *Ledger) decide(ctx context.Context, who string, decision rule) error {
	select {
	case l.writing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	// Once begun, a decision does not depend on its caller staying.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), decisionTimeout)
	defer cancel()
	e, unused, err := l.appendNext(ctx, who, decision)
	<-l.writing
	if e == nil || err != nil {
		return err
	}
	if l.opts.OnDecision != nil {
		l.opts.OnDecision(ctx, e.Event)
	}
	l.deleteCopies(ctx, unused...)
	return nil
}

// appendNext also returns the copies that the entry has made needless.
func (l *Ledger) appendNext(ctx context.Context, who string, decision rule) (e *entry, unused []string, err error) {
	for {
		s, err := l.sync(ctx)
		if err != nil {
			return nil, nil, err
		}
		if e, err = decision(s); e == nil || err != nil {
			return nil, nil, err
		}
		e.Format, e.Seq, e.Time, e.Who = FormatVersion, s.Seq+1, now(), who
		if err := l.create(ctx, l.entryKey(e.Seq), e); errors.Is(err, errTaken) {
			continue
		} else if err != nil {
			return nil, nil, err
		}

		next := s.draft()
		next.apply(e)
		l.advance(s, next)
		// The decision stands without either of these.
		_ = store(ctx, l.storage, l.key("head.json"), head{header{FormatVersion}, e.Seq})
		if e.Seq%checkpointEvery == 0 {
			l.saveCheckpoint(ctx, next)
		}
		needed := e.Record.copies()
		return e, slices.DeleteFunc(s.Records[e.ID].copies(), func(name string) bool { return slices.Contains(needed, name) }), nil
	}
}

func (l *Ledger) saveCheckpoint(ctx context.Context, s *Snapshot) {
	key := l.key("checkpoint.json")
	if err := load(ctx, l.storage, key, new(header)); err == nil || errors.Is(err, fs.ErrNotExist) {
		_ = store(ctx, l.storage, key, checkpoint{header{FormatVersion}, s.decided})
	}
}

// create stores a record under a key that has none, or returns errTaken.
// Storage has no such operation, so each key has a lock of its own. A node that
// dies after its write then holds up nobody.
func (l *Ledger) create(ctx context.Context, key string, record any) error {
	waiting, stopWaiting := context.WithCancelCause(ctx)
	defer stopWaiting(nil) // not before Unlock: a storage may keep its lock alive by this context
	locked := make(chan struct{})
	go l.watchForRival(waiting, key, locked, stopWaiting)

	name := strings.ReplaceAll(key, "/", ".") // no installation has a dot in its name
	err := l.storage.Lock(waiting, name)
	close(locked)
	if err != nil {
		if errors.Is(context.Cause(waiting), errTaken) {
			return errTaken
		}
		return failure("locking", key, err)
	}
	// What was written stands even if unlocking fails, and such a lock expires.
	defer func() { _ = l.storage.Unlock(context.WithoutCancel(ctx), name) }()

	if _, err := l.storage.Load(ctx, key); err == nil {
		return errTaken
	} else if !errors.Is(err, fs.ErrNotExist) {
		return failure("reading", key, err)
	}
	return store(ctx, l.storage, key, record)
}

// watchForRival ends the wait for a lock as soon as its key is written. A
// contended lock is retried only once a second, and a busy rival would win each time.
func (l *Ledger) watchForRival(ctx context.Context, key string, locked <-chan struct{}, stop context.CancelCauseFunc) {
	for pause := rivalPoll; ; pause += rivalPoll {
		select {
		case <-locked:
			return
		case <-time.After(pause):
		}
		if _, err := l.storage.Load(ctx, key); err == nil {
			stop(errTaken)
			return
		}
	}
}
