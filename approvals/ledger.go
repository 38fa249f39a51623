package approvals

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync/atomic"
	"time"
)

// ErrStale reports that what is known cannot be trusted: the store has not been
// read for too long, or holds a record that is unreadable.
var ErrStale = errors.New("the approvals cannot be read from storage")

// Options are one configuration's part in an installation.
type Options struct {
	// Configured are the versions that the operator's configuration approves.
	Configured []Version

	// MaxStaleness is how long a snapshot holds while the store cannot be read.
	MaxStaleness time.Duration

	// OnDecision, if set, is called for each decision made through this ledger,
	// once it is stored and before its maker is answered.
	OnDecision func(context.Context, Event)
}

var nameForm = regexp.MustCompile(`^[a-z0-9_-]{1,64}$`)

// CheckName refuses an installation's name that would not be safe in every path and key.
func CheckName(name string) error {
	if !nameForm.MatchString(name) {
		return fmt.Errorf("%.80q is not an installation's name; use 1 to 64 lower-case letters, digits, hyphens and underscores", name)
	}
	return nil
}

// Ledger is an installation under one configuration. Requests are answered from
// a [Snapshot], never from the store. It is safe for concurrent use.
//
// It trusts its caller to have checked that who may make each decision.
type Ledger struct {
	replica *Replica
	opts    Options
	last    atomic.Pointer[Snapshot]
}

// NewLedger returns a ledger that reads and decides through a replica.
func NewLedger(replica *Replica, opts Options) *Ledger {
	return &Ledger{replica: replica, opts: opts}
}

// Snapshot returns what is approved, or [ErrStale].
func (l *Ledger) Snapshot() (*Snapshot, error) {
	latest := l.replica.latest.Load()
	if !latest.timeless && (latest.at.IsZero() || time.Since(latest.at) > l.opts.MaxStaleness) {
		return nil, ErrStale
	}
	return l.snapshotOf(latest.revision), nil
}

func (l *Ledger) snapshotOf(state *revision) *Snapshot {
	last := l.last.Load()
	if last != nil && last.state == state {
		return last
	}
	next := &Snapshot{state: state}
	if last != nil && string(last.state.Secret) == string(state.Secret) {
		next.configuration = last.configuration
	} else {
		next.configuration = newConfiguration(state.Secret, l.opts.Configured)
	}
	l.last.Store(next)
	return next
}

// Sync reads what other nodes have decided.
func (l *Ledger) Sync(ctx context.Context) error { return l.replica.Sync(ctx) }

// Audit returns up to limit events that came before the one numbered before,
// newest first. With before 0 it starts at the latest.
func (l *Ledger) Audit(ctx context.Context, before uint64, limit int) ([]Event, error) {
	return l.replica.store.Audit(ctx, before, limit)
}

// A rule returns what a decision comes to in a snapshot, or nil if nothing would change.
type rule func(*Snapshot) (*ruling, error)

type ruling struct {
	Entry
	subject *Package
	content Content
}

// decide stores what a rule returns for the latest state. Once it returns nil,
// the decision is in the store and in the snapshots of all ledgers of the replica.
func (l *Ledger) decide(ctx context.Context, who string, apply rule) error {
	decision, err := l.replica.decide(ctx, func(state *revision) (*Decision, error) {
		r, err := apply(l.snapshotOf(state))
		if r == nil || err != nil {
			return nil, err
		}
		r.Seq, r.Time, r.Who = state.Seq+1, now(), who
		outcome, err := state.Outcome(r.Entry)
		return &Decision{Event: r.Event, Outcome: outcome, Package: r.subject, Content: r.content}, err
	})
	if decision != nil && l.opts.OnDecision != nil {
		l.opts.OnDecision(context.WithoutCancel(ctx), decision.Event)
	}
	return err
}
