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

// ErrStale reports that storage has not been read for too long to trust what is known.
var ErrStale = errors.New("the approvals have not been readable for too long")

// Options describe an installation.
type Options struct {
	// Name keeps installations on one storage apart. See [CheckName].
	Name string

	// Configured are the versions that the operator's configuration approves.
	Configured []Version

	// MaxStaleness is how long a snapshot holds while storage cannot be read.
	MaxStaleness time.Duration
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
type Ledger struct {
	storage Storage
	opts    Options

	syncing sync.Mutex
	latest  atomic.Pointer[reading]
}

type reading struct {
	snapshot *Snapshot
	at       time.Time
}

// NewLedger touches no storage. Call [Ledger.Sync] before use, and then often.
func NewLedger(storage Storage, opts Options) (*Ledger, error) {
	if err := CheckName(opts.Name); err != nil {
		return nil, err
	}
	return &Ledger{storage: storage, opts: opts}, nil
}

// Snapshot returns what is approved, or [ErrStale].
func (l *Ledger) Snapshot() (*Snapshot, error) {
	latest := l.latest.Load()
	if latest == nil || time.Since(latest.at) > l.opts.MaxStaleness {
		return nil, ErrStale
	}
	return latest.snapshot, nil
}

// installation is the record that makes a storage and a name one installation.
type installation struct {
	header
	Secret []byte `json:"secret"`
}

const secretSize = 32

// Sync reads storage. The first time, it founds the installation if there is none.
func (l *Ledger) Sync(ctx context.Context) error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	started, known := time.Now(), l.latest.Load()

	record, err := l.loadInstallation(ctx)
	// A record that vanishes later may be a share that is not mounted. A new
	// secret would then split the cluster.
	if errors.Is(err, fs.ErrNotExist) && known == nil {
		record, err = l.found(ctx)
	}
	if err != nil {
		return err
	}
	if known != nil && bytes.Equal(known.snapshot.secret, record.Secret) {
		l.latest.Store(&reading{known.snapshot, started})
	} else {
		l.latest.Store(&reading{newSnapshot(record.Secret, l.opts.Configured), started})
	}
	return nil
}

func (l *Ledger) installationKey() string {
	return "widgets/" + l.opts.Name + "/installation.json"
}

func (l *Ledger) loadInstallation(ctx context.Context) (record installation, err error) {
	if err = load(ctx, l.storage, l.installationKey(), &record); err == nil && len(record.Secret) != secretSize {
		err = damaged(l.installationKey())
	}
	return record, err
}

func (l *Ledger) found(ctx context.Context) (record installation, err error) {
	err = l.locked(ctx, func() error {
		if record, err = l.loadInstallation(ctx); !errors.Is(err, fs.ErrNotExist) {
			return err // another node was first
		}
		record = installation{header{FormatVersion}, make([]byte, secretSize)}
		_, _ = rand.Read(record.Secret) // it never fails
		return store(ctx, l.storage, l.installationKey(), record)
	})
	return record, err
}

func (l *Ledger) locked(ctx context.Context, write func() error) error {
	name := "widgets_" + l.opts.Name
	if err := l.storage.Lock(ctx, name); err != nil {
		return fmt.Errorf("locking %s: %w", name, err)
	}
	// What was written stands even if unlocking fails, and such a lock expires.
	defer func() { _ = l.storage.Unlock(context.WithoutCancel(ctx), name) }()
	return write()
}
