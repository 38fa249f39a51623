package approvals

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"
)

// formatVersion is the version of the records that this package writes.
const formatVersion = 1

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
func CurrentHeader() Header { return Header{formatVersion} }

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
	if err == nil && h.Format > formatVersion {
		return fmt.Errorf("%w: %s has format %d, and this build reads up to %d; upgrade it", ErrUnreadable, key, h.Format, formatVersion)
	}
	if err != nil || h.Format < 1 || json.Unmarshal(data, record) != nil {
		return damaged(key)
	}
	return nil
}

func damaged(key string) error {
	return fmt.Errorf("%w: %s is damaged; restore it from a backup", ErrUnreadable, key)
}

func missing(key string) error {
	return fmt.Errorf("%w: %s is missing; restore it from a backup", ErrUnreadable, key)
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

// ListRecords returns the names directly under a prefix, which may include
// those of values that are still being written.
func ListRecords(ctx context.Context, storage Storage, prefix string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	// File storage says "not found" of an empty prefix, but also when another writer moves a file meanwhile.
	const attempts = 50
	for attempt := 1; ; attempt++ {
		keys, err := storage.List(ctx, prefix, false)
		if errors.Is(err, fs.ErrNotExist) {
			if moved, ok := errors.AsType[*fs.PathError](err); !ok || strings.HasSuffix(moved.Path, path.Base(prefix)) {
				return nil, nil
			} else if attempt < attempts {
				continue
			}
		}
		if err != nil {
			return nil, failure("listing", prefix, err)
		}
		for i, key := range keys {
			keys[i] = path.Base(key)
		}
		return keys, nil
	}
}

// remove succeeds if there is no such key.
func remove(ctx context.Context, storage Storage, key string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := storage.Delete(ctx, key); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return failure("deleting", key, err)
	}
	return nil
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func failure(doing, key string, err error) error {
	return fmt.Errorf("%w %s %s: %w", ErrStorage, doing, key, err)
}
