package approvals

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"
)

// A rule returns the entry that a decision comes to in a snapshot, or nil if
// nothing would change. It may be called more than once.
type rule func(*Snapshot) (*entry, error)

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
	if e == nil && err != nil {
		return err
	}
	// Even if nothing changed: they may not have read the earlier decision that did it.
	l.tellSiblings(l.latest.Load().snapshot)
	if e != nil && l.opts.OnDecision != nil {
		l.opts.OnDecision(ctx, e.Event)
	}
	if err == nil {
		l.deleteCopies(ctx, unused...)
	}
	return err
}

// appendNext also returns the copies that the entry has made needless. An entry
// together with an error is in force, but must not be acknowledged.
func (l *Ledger) appendNext(ctx context.Context, who string, decision rule) (e *entry, unused []string, err error) {
	for deadline := time.Now().Add(waitTimeout); time.Now().Before(deadline); {
		s, err := l.sync(ctx)
		if err != nil {
			return nil, nil, err
		}
		if e, err = decision(s); e == nil && err == nil && s.state.Seq > 0 {
			return nil, nil, l.confirm(ctx, s.state.Seq, s.state.Digest) // this may be a second try, after no answer
		} else if e == nil || err != nil {
			return nil, nil, err
		}
		e.Header, e.Seq, e.Previous, e.Time, e.Who = CurrentHeader(), s.state.Seq+1, s.state.Digest, now(), who
		if e, err = l.createEntry(ctx, e); errors.Is(err, ErrOvertaken) {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		if err = l.confirm(ctx, e.Seq, e.digest); errors.Is(err, ErrUnreadable) {
			return nil, nil, err
		}

		next := s.draft()
		next.apply(e)
		l.learn(next)
		if err == nil && e.Seq%checkpointEvery == 0 {
			l.saveCheckpoint(ctx, next)
		}
		needed := e.Record.copies()
		return e, slices.DeleteFunc(s.state.Records[e.ID].copies(), func(name string) bool { return slices.Contains(needed, name) }), err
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
		return nil, fmt.Errorf("cannot record a decision about %.80q; check its version with ParseVersion", e.ID)
	}
	return asRead, l.create(ctx, l.entryKey(e.Seq), data)
}

// saveCheckpoint may fail: the log has all that it would hold.
func (l *Ledger) saveCheckpoint(ctx context.Context, s *Snapshot) {
	if _, err := l.loadCheckpoint(ctx); err == nil {
		_ = StoreRecord(ctx, l.storage, l.key("checkpoint.json"), checkpoint{CurrentHeader(), s.state})
	}
}

// create stores a record under a key that has none, or returns ErrOvertaken.
func (l *Ledger) create(ctx context.Context, key string, data []byte) error {
	exists := func(ctx context.Context) (bool, error) {
		_, err := get(ctx, l.storage, callTimeout, key)
		if errors.Is(err, fs.ErrNotExist) {
			return false, nil
		}
		return err == nil, err
	}
	name := strings.ReplaceAll(key, "/", ".") // no installation has a dot in its name
	return Claim(ctx, l.storage, name, exists, func() error {
		err := put(ctx, l.storage, callTimeout, key, data)
		if err != nil {
			// The write may have landed, and only its answer been lost.
			if stored, _ := get(ctx, l.storage, callTimeout, key); bytes.Equal(stored, data) {
				return nil
			}
		}
		return err
	})
}
