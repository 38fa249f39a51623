package approvals

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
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
	if last := earlier.latest.Load(); last.snapshot != nil {
		l.latest.Store(&reading{newSnapshot(last.snapshot.secret, l.opts.Configured, last.snapshot.decided), last.at})
	}
}

// Snapshot returns what is approved, or [ErrStale].
func (l *Ledger) Snapshot() (*Snapshot, error) {
	latest := l.latest.Load()
	if time.Since(latest.at) > l.opts.MaxStaleness {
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
	started, known := time.Now(), l.latest.Load().snapshot
	s, err := l.read(ctx, known)

	l.publishing.Lock()
	defer l.publishing.Unlock()
	current := l.latest.Load().snapshot
	switch {
	case errors.Is(err, ErrUnreadable): // it may be a revocation
		l.publish(current, time.Time{})
	case err != nil:
	case current != known && current.Seq >= s.Seq: // a decision here has overtaken the read
		s = current
		fallthrough
	default:
		l.publish(s, started)
	}
	return s, err
}

// advance publishes a decision made here, unless a read has already found it.
func (l *Ledger) advance(from, to *Snapshot) {
	l.publishing.Lock()
	defer l.publishing.Unlock()
	if latest := l.latest.Load(); latest.snapshot.Seq <= from.Seq {
		l.publish(to, latest.at)
	}
}

func (l *Ledger) publish(s *Snapshot, at time.Time) {
	if old := l.latest.Swap(&reading{s, at}).snapshot; old != nil && old != s {
		close(old.outdated)
	}
}

// read returns the state of storage, which is known itself if nothing has changed.
func (l *Ledger) read(ctx context.Context, known *Snapshot) (*Snapshot, error) {
	// A secret that vanishes later may be a share that is not mounted. A new one
	// would split the cluster.
	secret, err := l.loadSecret(ctx, known == nil)
	if err != nil {
		return nil, err
	}
	var written head
	if err := load(ctx, l.storage, l.key("head.json"), &written); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	from := known
	if from != nil && from.Seq > written.Seq {
		if _, err := l.loadEntry(ctx, from.Seq); errors.Is(err, fs.ErrNotExist) {
			from = nil // storage was restored from a backup
		} else if err != nil {
			return nil, err
		}
	}
	if from == nil || !bytes.Equal(from.secret, secret) {
		if from, err = l.loadCheckpoint(ctx, secret); err != nil {
			return nil, err
		}
	}
	s, err := l.catchUp(ctx, from)
	if err == nil && s.Seq < written.Seq {
		return nil, fmt.Errorf("%w: %s is missing; restore it from a backup", ErrUnreadable, l.entryKey(s.Seq+1))
	}
	return s, err
}

// installation is the record that makes a storage and a name one installation.
type installation struct {
	header
	Secret []byte `json:"secret"`
}

const secretSize = 32

func (l *Ledger) loadSecret(ctx context.Context, mayFound bool) ([]byte, error) {
	key := l.key("installation.json")
	var record installation
	err := load(ctx, l.storage, key, &record)
	if errors.Is(err, fs.ErrNotExist) && mayFound {
		record = installation{header{FormatVersion}, make([]byte, secretSize)}
		_, _ = rand.Read(record.Secret) // it never fails
		if err = l.create(ctx, key, record); errors.Is(err, errTaken) {
			return l.loadSecret(ctx, false)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; bring it back, or restart to found a new installation", err)
	}
	if err == nil && len(record.Secret) != secretSize {
		err = damaged(key)
	}
	return record.Secret, err
}
