package approvals

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// lockTimeout bounds the wait for this process's other decisions.
const lockTimeout = 30 * time.Second

// Replica is one process's copy of what a [Store] holds. Ledgers that share one,
// as two configurations do during a reload, know each other's decisions at once.
// It is safe for concurrent use.
type Replica struct {
	// OnRewind, if set before first use, is called when the store no longer has
	// the event that was last read, as after a restore. The replica follows the store.
	OnRewind func(lost uint64)

	store    Store
	deciding *semaphore.Weighted // a lock that can be given up on

	publishing sync.Mutex
	latest     atomic.Pointer[reading]
}

// reading is a state, and when it was known to be the latest.
type reading struct {
	*revision            // nil until the first read
	at         time.Time // zero if it must not be trusted
	neverStale bool      // there is no store that could change it
}

// revision is a state that is published, and so never changes.
type revision struct {
	Decided
	keys     map[Version]string // the address keys of approved versions, which saves each request an HMAC
	outdated chan struct{}
}

// NewReplica does not touch the store. Call [Replica.Sync] before use, and then often.
func NewReplica(store Store) *Replica {
	r := &Replica{store: store, deciding: semaphore.NewWeighted(1)}
	r.latest.Store(&reading{})
	return r
}

// Sync reads what other nodes have decided.
func (r *Replica) Sync(ctx context.Context) error {
	started, known := time.Now(), r.latest.Load().revision
	changes, err := r.store.Read(ctx, known.position())
	if err != nil {
		return r.failed(err)
	}
	r.publish(known, r.catchUp(known, changes), started)
	return nil
}

// UseSecret stands in for Sync in an installation that has no decisions, but only what
// its configuration approves. What it sets never goes stale.
func (r *Replica) UseSecret(secret []byte) {
	r.publishing.Lock()
	defer r.publishing.Unlock()
	r.swap(&reading{revision: newRevision(Decided{Position: Position{Secret: secret}}), neverStale: true})
}

// Expire makes every snapshot stale, until the next Sync or UseSecret.
func (r *Replica) Expire() {
	r.publishing.Lock()
	defer r.publishing.Unlock()
	r.swap(&reading{revision: r.latest.Load().revision})
}

func (r *Replica) failed(err error) error {
	if errors.Is(err, ErrUnreadable) { // it may be a revocation
		r.Expire()
	}
	return err
}

// decide stores the decision that rule returns for the latest state, if any. Once
// it returns no error, the replica has that state too.
func (r *Replica) decide(ctx context.Context, rule func(*revision) (*Decision, error)) (*Decision, error) {
	timeoutCtx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	if err := r.deciding.Acquire(timeoutCtx, 1); err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("%w: waiting for other decisions: %w", ErrStorage, err)
	}
	defer r.deciding.Release(1)

	var (
		current  *revision
		decision *Decision
	)
	started, known := time.Now(), r.latest.Load().revision
	// Once begun, a decision does not depend on its caller staying.
	err := r.store.Append(context.WithoutCancel(ctx), known.position(), func(changes Changes) (_ *Decision, err error) {
		current = r.catchUp(known, changes)
		r.publish(known, current, started)
		decision, err = rule(current)
		return decision, err
	})
	if err != nil {
		return nil, r.failed(err)
	}
	if decision != nil {
		r.publish(current, current.with(decision.Outcome), started)
	}
	return decision, nil
}

func (r *Replica) catchUp(known *revision, changes Changes) *revision {
	switch {
	case changes.Whole:
		if known != nil && known.Seq > 0 && r.OnRewind != nil {
			r.OnRewind(known.Seq)
		}
		return newRevision(changes.Decided)
	case changes.Seq == known.Seq:
		return known
	default:
		return known.with(changes.Decided)
	}
}

// publish puts next in the place of base, from which it came. A slow read must
// not undo a decision or a restore that has been published meanwhile.
func (r *Replica) publish(base, next *revision, at time.Time) {
	r.publishing.Lock()
	defer r.publishing.Unlock()
	latest := r.latest.Load()
	if latest.revision != base && (next == base || latest.Seq >= next.Seq) {
		next = latest.revision
	}
	if latest.at.After(at) {
		at = latest.at
	}
	r.swap(&reading{revision: next, at: at})
}

func (r *Replica) swap(next *reading) {
	if old := r.latest.Swap(next).revision; old != nil && old != next.revision {
		close(old.outdated)
	}
}

func newRevision(state Decided) *revision {
	empty := &revision{Decided: Decided{Position: state.Position}, keys: map[Version]string{}}
	return empty.with(state)
}

func (r *revision) position() Position {
	if r == nil {
		return Position{}
	}
	return r.Position
}

func (r *revision) with(changes Decided) *revision {
	next := &revision{Decided: r.clone(), keys: maps.Clone(r.keys), outdated: make(chan struct{})}
	next.Merge(changes)
	for id, record := range changes.Records {
		if before := r.Records[id]; before.Approved {
			delete(next.keys, before.Last.files())
		}
		if record.Approved {
			next.keys[record.Last.files()] = addressKey(next.Secret, id, record.Last.Hash)
		}
	}
	return next
}
