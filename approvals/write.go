package approvals

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"
)

const (
	// waitTimeout bounds each wait for a turn to write. It is long enough for
	// the lock of a killed process to expire.
	waitTimeout = 30 * time.Second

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
	case <-time.After(waitTimeout):
		return failure("waiting to write", l.key("log"), context.DeadlineExceeded)
	case <-ctx.Done():
		return ctx.Err()
	}
	// Once begun, a decision does not depend on its caller staying.
	ctx = context.WithoutCancel(ctx)
	e, unused, err := l.appendNext(ctx, who, decision)
	<-l.writing
	if err != nil {
		return err
	}
	// Even if nothing changed: they may not have read the earlier decision that did it.
	l.tellSiblings(l.latest.Load().snapshot)
	if e != nil && l.opts.OnDecision != nil {
		l.opts.OnDecision(ctx, e.Event)
	}
	l.deleteCopies(ctx, unused...)
	return nil
}

// appendNext also returns the copies that the entry has made needless.
func (l *Ledger) appendNext(ctx context.Context, who string, decision rule) (e *entry, unused []string, err error) {
	for deadline := time.Now().Add(waitTimeout); time.Now().Before(deadline); {
		s, err := l.sync(ctx)
		if err != nil {
			return nil, nil, err
		}
		if e, err = decision(s); e == nil || err != nil {
			return nil, nil, err
		}
		e.Format, e.Seq, e.Previous, e.Time, e.Who = FormatVersion, s.Seq+1, s.Digest, now(), who
		if e, err = l.createEntry(ctx, e); errors.Is(err, errTaken) {
			continue
		} else if err != nil {
			return nil, nil, err
		}

		next := s.draft()
		next.apply(e)
		l.learn(next)
		// The decision stands without either of these.
		_ = l.store(ctx, l.key("head.json"), head{header{FormatVersion}, e.Seq, e.digest})
		if e.Seq%checkpointEvery == 0 {
			l.saveCheckpoint(ctx, next)
		}
		needed := e.Record.copies()
		return e, slices.DeleteFunc(s.Records[e.ID].copies(), func(name string) bool { return slices.Contains(needed, name) }), nil
	}
	return nil, nil, failure("waiting to write", l.key("log"), context.DeadlineExceeded)
}

// createEntry returns the entry as every other node will read it. One that they
// could not read would stop them all, so it is not written.
func (l *Ledger) createEntry(ctx context.Context, e *entry) (*entry, error) {
	data, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	asRead, err := l.decodeEntry(e.Seq, data)
	if err != nil {
		return nil, fmt.Errorf("cannot record a decision about %.80q; check the id with ParseID", e.ID)
	}
	return asRead, l.create(ctx, l.entryKey(e.Seq), data)
}

func (l *Ledger) saveCheckpoint(ctx context.Context, s *Snapshot) {
	if _, err := l.loadCheckpoint(ctx); err == nil {
		_ = l.store(ctx, l.key("checkpoint.json"), checkpoint{header{FormatVersion}, s.decided})
	}
}

// create stores a record under a key that has none, or returns errTaken.
// Storage has no such operation, so each key has a lock of its own. A node that
// dies after its write then holds up nobody.
func (l *Ledger) create(ctx context.Context, key string, data []byte) error {
	waiting, stopWaiting := context.WithCancelCause(ctx)
	defer stopWaiting(nil) // not before Unlock: a storage may keep its lock alive by this context
	watching, stopWatching := context.WithCancel(ctx)
	go l.watchForRival(watching, key, stopWaiting)
	impatience := time.AfterFunc(waitTimeout, func() { stopWaiting(context.DeadlineExceeded) })

	name := strings.ReplaceAll(key, "/", ".") // no installation has a dot in its name
	err := l.storage.Lock(waiting, name)
	impatience.Stop()
	stopWatching()
	if err == nil {
		defer l.unlock(ctx, name)
	}
	// With its context ended, a lock may not be held for long.
	if cause := context.Cause(waiting); errors.Is(cause, errTaken) {
		return errTaken
	} else if err = cmp.Or(cause, err); err != nil {
		return failure("locking", key, err)
	}

	if _, err := l.get(ctx, callTimeout, key); err == nil {
		return errTaken
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err = l.put(ctx, callTimeout, key, data); err != nil {
		// The write may have landed, and only its answer been lost.
		if stored, _ := l.get(ctx, callTimeout, key); bytes.Equal(stored, data) {
			return nil
		}
	}
	return err
}

// unlock may fail: what was written stands, and such a lock expires.
func (l *Ledger) unlock(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	_ = l.storage.Unlock(ctx, name)
}

// watchForRival ends the wait for a lock as soon as its key is written. A
// contended lock is retried only once a second, and a busy rival would win each time.
func (l *Ledger) watchForRival(ctx context.Context, key string, stop context.CancelCauseFunc) {
	for pause := rivalPoll; ; pause += rivalPoll {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if _, err := l.get(ctx, callTimeout, key); err == nil && ctx.Err() == nil {
			stop(errTaken)
			return
		}
	}
}
