package approvals

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"sync"
	"sync/atomic"
	"time"
)

// ErrStale reports that what is known cannot be trusted: storage has not been
// read for too long, or holds a record that is unreadable.
var ErrStale = errors.New("the approvals cannot be read from storage")

// Options describe an installation.
type Options struct {
	// Name keeps installations on one storage apart. See [CheckName].
	Name string

	// Configured are the versions that the operator's configuration approves.
	Configured []Version

	// MaxStaleness is how long a snapshot holds while storage cannot be read.
	MaxStaleness time.Duration

	// OnDecision, if set, is called for each decision made through this ledger,
	// once it is stored and before its maker is answered.
	OnDecision func(context.Context, Event)

	// OnRewind, if set, is called when the log no longer has the entry that was
	// last read, as after a restore from a backup. The ledger follows storage.
	OnRewind func(lost uint64)

	// Siblings, if set, are the other ledgers of this process. Those of the same
	// installation are given each decision before its maker is answered.
	Siblings iter.Seq[*Ledger]
}

var nameForm = regexp.MustCompile(`^[a-z0-9_-]{1,64}$`)

// CheckName refuses a name that would not be one key on every storage.
func CheckName(name string) error {
	if !nameForm.MatchString(name) {
		return fmt.Errorf("%.80q is not an installation's name; use 1 to 64 lower-case letters, digits, hyphens and underscores", name)
	}
	return nil
}

// Ledger is one node's view of an installation. Requests are answered from a
// [Snapshot], never from storage. It is safe for concurrent use.
//
// It trusts its caller to have checked that who may make each decision.
type Ledger struct {
	storage Storage
	opts    Options

	// These are locks that can be given up on.
	writing, syncing chan struct{}

	publishing sync.Mutex
	latest     atomic.Pointer[reading]
	learned    []*Snapshot // since the last read began, which may have missed them

	firstSeen sync.Map // when Sweep found each partial copy, by name
}

type reading struct {
	snapshot *Snapshot
	at       time.Time // zero once an unreadable record has been met
}

// NewLedger touches no storage. Call [Ledger.Sync] before use, and then often.
func NewLedger(storage Storage, opts Options) (*Ledger, error) {
	if err := CheckName(opts.Name); err != nil {
		return nil, err
	}
	l := &Ledger{storage: storage, opts: opts, writing: make(chan struct{}, 1), syncing: make(chan struct{}, 1)}
	l.latest.Store(&reading{})
	return l, nil
}

// Succeed starts from what an earlier ledger on the same storage and name has
// read, so that new options do not cut short its grace during an outage.
// Call it before the first Sync.
func (l *Ledger) Succeed(earlier *Ledger) {
	l.publishing.Lock()
	defer l.publishing.Unlock()
	if last := earlier.latest.Load(); last.snapshot != nil && l.latest.Load().snapshot == nil {
		l.publish(l.withLearned(l.adopt(last.snapshot)), last.at)
	}
}

// adopt returns what another ledger has read, under this one's configuration.
func (l *Ledger) adopt(s *Snapshot) *Snapshot {
	return newSnapshot(s.secret, l.opts.Configured, s.state)
}

// Snapshot returns what is approved, or [ErrStale].
func (l *Ledger) Snapshot() (*Snapshot, error) {
	latest := l.latest.Load()
	if latest.at.IsZero() || time.Since(latest.at) > l.opts.MaxStaleness {
		return nil, ErrStale
	}
	return latest.snapshot, nil
}

// Sync reads what other nodes have decided. The first time, it founds the
// installation if there is none.
func (l *Ledger) Sync(ctx context.Context) error {
	_, err := l.sync(ctx)
	return err
}

func (l *Ledger) sync(ctx context.Context) (*Snapshot, error) {
	select {
	case l.syncing <- struct{}{}:
		defer func() { <-l.syncing }()
	case <-ctx.Done():
		return nil, failure("reading", l.key(""), ctx.Err())
	}
	l.publishing.Lock()
	started, known := time.Now(), l.latest.Load().snapshot
	l.learned = nil
	l.publishing.Unlock()

	s, err := l.read(ctx, known)

	l.publishing.Lock()
	defer l.publishing.Unlock()
	if errors.Is(err, ErrUnreadable) { // it may be a revocation
		l.publish(l.latest.Load().snapshot, time.Time{})
	}
	if err != nil {
		return nil, err
	}
	s = l.withLearned(s)
	l.publish(s, started)
	return s, nil
}

// learn publishes a decision made in this process, unless a read has already found it.
func (l *Ledger) learn(s *Snapshot) {
	l.publishing.Lock()
	defer l.publishing.Unlock()
	switch latest := l.latest.Load(); {
	case latest.snapshot == nil: // the first read will tell whose decision it is
		l.learned = append(l.learned, s)
	case s.isLaterThan(latest.snapshot):
		l.learned = append(l.learned[:0], s)
		l.publish(s, latest.at)
	}
}

func (l *Ledger) withLearned(s *Snapshot) *Snapshot {
	for _, learned := range l.learned {
		if learned.isLaterThan(s) {
			s = learned
		}
	}
	return s
}

// tellSiblings needs no storage, which may have failed since the decision was written.
func (l *Ledger) tellSiblings(s *Snapshot) {
	if l.opts.Siblings == nil {
		return
	}
	for sibling := range l.opts.Siblings {
		if sibling != l && sibling.opts.Name == l.opts.Name {
			sibling.learn(sibling.adopt(s))
		}
	}
}

func (l *Ledger) publish(s *Snapshot, at time.Time) {
	if old := l.latest.Swap(&reading{s, at}).snapshot; old != nil && old != s {
		close(old.outdated)
	}
}
