package approvals

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// FormatVersion is the version of the records that this package writes.
const FormatVersion = 1

// Storage is where an installation's records live. Every certmagic.Storage is one.
// Whoever can write to it can approve anything.
type Storage interface {
	// Load returns an error that matches fs.ErrNotExist for a missing key.
	Load(ctx context.Context, key string) ([]byte, error)

	// Store replaces a value whole or not at all.
	Store(ctx context.Context, key string, value []byte) error

	Delete(ctx context.Context, key string) error

	// List returns the keys directly under a prefix.
	List(ctx context.Context, prefix string, recursive bool) ([]string, error)

	// Lock excludes all who share the storage, on any machine.
	Lock(ctx context.Context, name string) error
	Unlock(ctx context.Context, name string) error
}

// ErrStorage matches each failure to read or write the storage.
var ErrStorage = errors.New("storage failed")

// ErrUnreadable reports a stored record that is damaged, or from a later
// version. It is never overwritten.
var ErrUnreadable = errors.New("unreadable record")

// header begins every record.
type header struct {
	Format int `json:"format"`
}

func load(ctx context.Context, storage Storage, key string, record any) error {
	data, err := storage.Load(ctx, key)
	if err != nil {
		return failure("reading", key, err)
	}
	var h header
	if err = json.Unmarshal(data, &h); err == nil && h.Format > FormatVersion {
		return fmt.Errorf("%w: %s has format %d, and this build reads up to %d; upgrade it", ErrUnreadable, key, h.Format, FormatVersion)
	}
	if err != nil || h.Format < 1 || json.Unmarshal(data, record) != nil {
		return damaged(key)
	}
	return nil
}

func damaged(key string) error {
	return fmt.Errorf("%w: %s is damaged; restore it from a backup", ErrUnreadable, key)
}

func store(ctx context.Context, storage Storage, key string, record any) error {
	data, err := json.Marshal(record)
	if err == nil {
		err = storage.Store(ctx, key, data)
	}
	if err != nil {
		return failure("writing", key, err)
	}
	return nil
}

func failure(doing, key string, err error) error {
	return fmt.Errorf("%w %s %s: %w", ErrStorage, doing, key, err)
}
