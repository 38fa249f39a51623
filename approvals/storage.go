package approvals

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"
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

// A connection can go silent for good. Each call is given up on, so that the next can try another.
const (
	callTimeout = 10 * time.Second
	copyTimeout = 2 * time.Minute
)

func get(ctx context.Context, storage Storage, limit time.Duration, key string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	data, err := storage.Load(ctx, key)
	if err != nil {
		return nil, failure("reading", key, err)
	}
	return data, nil
}

func put(ctx context.Context, storage Storage, limit time.Duration, key string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := storage.Store(ctx, key, data); err != nil {
		return failure("writing", key, err)
	}
	return nil
}

// Header begins every record.
type Header struct {
	Format int `json:"format"`
}

// CurrentHeader is that of a record written now.
func CurrentHeader() Header { return Header{FormatVersion} }

// LoadRecord reads a JSON record that begins with a [Header].
func LoadRecord(ctx context.Context, storage Storage, key string, record any) error {
	data, err := get(ctx, storage, callTimeout, key)
	if err != nil {
		return err
	}
	return decode(key, data, record)
}

func decode(key string, data []byte, record any) error {
	var h Header
	err := json.Unmarshal(data, &h)
	if err == nil && h.Format > FormatVersion {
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

// StoreRecord writes a JSON record that begins with a [Header].
func StoreRecord(ctx context.Context, storage Storage, key string, record any) error {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false) // or markup would take six times its room
	if err := encoder.Encode(record); err != nil {
		return err
	}
	return put(ctx, storage, callTimeout, key, data.Bytes())
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func failure(doing, key string, err error) error {
	return fmt.Errorf("%w %s %s: %w", ErrStorage, doing, key, err)
}
