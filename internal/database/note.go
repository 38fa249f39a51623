package database

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/format1"
	"github.com/caddywidgets/caddy-widgets/internal/store"
)

// Storage is the part of certmagic.Storage that an installation uses.
type Storage interface {
	format1.Storage
	Store(ctx context.Context, key string, value []byte) error
	Lock(ctx context.Context, name string) error
	Unlock(ctx context.Context, name string) error
}

// note is what Caddy's storage says of an installation. It has the key of format
// 1's secret, so a node of that release finds a later format there, and stops.
type note struct {
	Format int `json:"format"`

	// Secret is here only until a database has it.
	Secret []byte `json:"secret,omitempty"`

	// Database is defaultPlace or a location. Together with a secret, it means that a node has begun to fill it.
	Database string `json:"database,omitempty"`

	// IsNew says that the database that is being filled has nothing to import.
	IsNew bool `json:"new,omitempty"`

	// Left has the places that the installation has moved from. A copy there has its ID, but is out of date.
	Left []string `json:"left,omitempty"`

	// ID tells a database that has moved from one of another installation.
	ID string `json:"id,omitempty"`
}

// defaultPlace names no path, since the storage may be moved.
const defaultPlace = "default"

// storageTimeout is long enough for the lock of a killed process to expire.
const storageTimeout = 30 * time.Second

func idOf(secret []byte) string {
	sum := sha256.Sum256(append([]byte("installation-id\x00"), secret...))
	return hex.EncodeToString(sum[:8])
}

func (n note) exists() bool { return n.Format != 0 }

// mayCreate is false once another database is chosen, or this one has had the installation. An empty one is then a loss or a mistake.
func (n note) mayCreate(here string) bool {
	return n.Database == "" || n.Database == here && n.Secret != nil
}

// noteKeeper reads and writes one installation's note.
type noteKeeper struct {
	storage Storage
	name    string
}

func (k noteKeeper) key() string { return "widgets/" + k.name + "/installation.json" }

func (k noteKeeper) format1() format1.Source { return format1.Source{Storage: k.storage, Name: k.name} }

// load returns the zero note if there is none, and nothing shows that there was one.
func (k noteKeeper) load(ctx context.Context) (n note, err error) {
	ctx, cancel := context.WithTimeout(ctx, storageTimeout)
	defer cancel()
	data, err := k.storage.Load(ctx, k.key())
	if errors.Is(err, fs.ErrNotExist) {
		hasRecords, err := k.format1().HasRecords(ctx)
		if hasRecords {
			err = fmt.Errorf("%w: %s is missing; restore it from a backup", approvals.ErrUnreadable, k.key())
		}
		return note{}, err
	} else if err != nil {
		return note{}, fmt.Errorf("%w reading %s: %w", approvals.ErrStorage, k.key(), err)
	}

	err = json.Unmarshal(data, &n)
	switch {
	case n.Format > store.Format:
		return note{}, fmt.Errorf("%w: %s has format %d, and this build reads up to %d; upgrade it", approvals.ErrUnreadable, k.key(), n.Format, store.Format)
	case err != nil || n.Format < 1 || len(n.Secret) != store.SecretSize && (n.Secret != nil || n.Database == ""):
		return note{}, fmt.Errorf("%w: %s is damaged; restore it from a backup", approvals.ErrUnreadable, k.key())
	}
	return n, nil
}

func (k noteKeeper) save(ctx context.Context, n note) error {
	ctx, cancel := context.WithTimeout(ctx, storageTimeout)
	defer cancel()
	data, _ := json.Marshal(n) // strings, numbers and bytes cannot fail
	if err := k.storage.Store(ctx, k.key(), data); err != nil {
		return fmt.Errorf("%w writing %s: %w", approvals.ErrStorage, k.key(), err)
	}
	return nil
}

// create stores a new secret, unless another node is first, and returns the note that is there.
func (k noteKeeper) create(ctx context.Context) (note, error) {
	return k.update(ctx, func(n *note) (bool, error) {
		if n.exists() {
			return false, nil
		}
		n.Secret = newSecret()
		return true, nil
	})
}

func newSecret() []byte {
	secret := make([]byte, store.SecretSize)
	_, _ = rand.Read(secret) // it never fails
	return secret
}

// update reads the note under the storage's lock, saves it if edit has changed it, and returns it.
func (k noteKeeper) update(ctx context.Context, edit func(*note) (changed bool, err error)) (note, error) {
	ctx, cancel := context.WithTimeout(ctx, storageTimeout)
	defer cancel()
	lock := "widgets." + k.name + ".installation.json"
	if err := k.storage.Lock(ctx, lock); err != nil {
		return note{}, fmt.Errorf("%w locking %s: %w", approvals.ErrStorage, lock, err)
	}
	defer k.storage.Unlock(ctx, lock) //nolint:errcheck // what was written stands, and such a lock expires

	n, err := k.load(ctx)
	if err != nil {
		return n, err
	}
	if changed, err := edit(&n); err != nil || !changed {
		return n, err
	}
	n.Format = store.Format
	return n, k.save(ctx, n)
}
