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
	last    *atomic.Pointer[Snapshot]
	terms   Terms
}

// NewLedger returns a ledger that reads and decides through a replica.
func NewLedger(replica *Replica, opts Options) *Ledger {
	return &Ledger{replica: replica, opts: opts, last: new(atomic.Pointer[Snapshot])}
}

// Terms are what a decision of any kind can come with.
type Terms struct {
	// Require, if set, is given the very state that the decision would change, and
	// refuses it with an error. It holds up every node's decisions, so it must be quick.
	Require func(*Snapshot) error

	// Reason goes into the audit trail.
	Reason string
}

// With returns the same ledger, whose decisions are made on these terms.
func (l *Ledger) With(terms Terms) *Ledger {
	return &Ledger{replica: l.replica, opts: l.opts, last: l.last, terms: terms}
}

// Snapshot returns what is approved, or [ErrStale].
func (l *Ledger) Snapshot() (*Snapshot, error) {
	latest := l.replica.latest.Load()
	if !latest.neverStale && (latest.at.IsZero() || time.Since(latest.at) > l.opts.MaxStaleness) {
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

// Audit returns up to limit events that match a query, newest first.
func (l *Ledger) Audit(ctx context.Context, query AuditQuery, limit int) ([]Event, error) {
	return l.replica.store.Audit(ctx, query, limit)
}

// A rule returns what a decision comes to in a snapshot, or nil if nothing would change.
type rule func(*Snapshot) (*ruling, error)

type ruling struct {
	Entry
	subject *Package
	content Content
	erasure *Erasure
}

// decide stores what a rule returns for the latest state. Once it returns nil,
// the decision is in the store and in the snapshots of all ledgers of the replica.
func (l *Ledger) decide(ctx context.Context, who string, apply rule) error {
	decision, err := l.replica.decide(ctx, func(state *revision) (*Decision, error) {
		snapshot := l.snapshotOf(state)
		if l.terms.Require != nil {
			if err := l.terms.Require(snapshot); err != nil {
				return nil, err
			}
		}
		r, err := apply(snapshot)
		if r == nil || err != nil {
			return nil, err
		}
		r.Seq, r.Time, r.Who, r.Reason = state.Seq+1, now(), who, l.terms.Reason
		outcome, err := state.Outcome(r.Entry)
		return &Decision{Event: r.Event, Outcome: outcome, Package: r.subject, Content: r.content, Erasure: r.erasure}, err
	})
	if decision != nil && l.opts.OnDecision != nil {
		l.opts.OnDecision(context.WithoutCancel(ctx), decision.Event)
	}
	return err
}
