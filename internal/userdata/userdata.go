// Package userdata keeps what a widget stores for one user, in Caddy's storage.
//
// Storage has no transactions, yet a write has to change a value and the space
// used together, on any node, through any crash. So a write is one record, the
// head, which holds both. Its value moves to a record of its own when the next
// write comes. That makes a write's cost independent of how much is stored.
package userdata

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/turns"
)

// The limits of one widget for one user. Keys count toward MaxBytes.
const (
	MaxBytes      = 5 << 20
	MaxValueBytes = 1 << 20
	MaxKeyBytes   = 256
	MaxKeys       = 20_000
)

// LimitError reports a refusal, which has changed nothing.
type LimitError struct {
	Limit   int
	Message string
}

func (e *LimitError) Error() string { return e.Message }

// Store is the data of one installation. It is safe for concurrent use.
type Store struct {
	storage approvals.Storage
	prefix  string

	// writers lines up this process's writers of a key, which would otherwise wait on each other's storage lock.
	writers turns.Lines[string]
}

// New returns the store of the installation that has this name.
func New(storage approvals.Storage, name string) *Store {
	return &Store{storage: storage, prefix: "widgets/" + name + "/data/"}
}

// Drop deletes all that a widget has stored, for every user.
func (s *Store) Drop(ctx context.Context, id approvals.ID) error {
	if err := s.storage.Delete(ctx, s.prefix+string(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Space is the data of one widget for one user.
type Space struct {
	*Store
	dir string
}

// Space returns a user's data. A widget that is removed and installed again has
// another life, and so finds nothing even if deleting its data failed.
func (s *Store) Space(id approvals.ID, life uint64, user string) Space {
	return Space{s, fmt.Sprintf("%s%s/%d/%s/", s.prefix, id, life, hashed(user))}
}

// Names are safe on every storage, those that fold case too.
var names = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

func hashed(text string) string {
	sum := sha256.Sum256([]byte(text))
	return names.EncodeToString(sum[:20])
}

// A key's record is named for the key, so that listing reads no values, unless
// that would make the name too long for a file or a database column.
const (
	longestNamedKey = 64
	namedPrefix     = "k-"
	hashedPrefix    = "h-"
)

func (s Space) itemKey(key string) string {
	if len(key) > longestNamedKey {
		return s.dir + "items/" + hashedPrefix + hashed(key)
	}
	return s.dir + "items/" + namedPrefix + names.EncodeToString([]byte(key))
}

// item is a key and its value. With no value, the key is absent.
type item struct {
	approvals.Header
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value,omitempty"`
	Bytes int             `json:"bytes"`
}

type head struct {
	counter
	Bytes int  `json:"bytes"`
	Keys  int  `json:"keys"`
	Last  item `json:"last"`
}

func (h head) holds(key string) bool { return h.Seq > 0 && h.Last.Key == key }

func (s Space) load(ctx context.Context, key string, record any) error {
	if err := approvals.LoadRecord(ctx, s.storage, key, record); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (s Space) find(ctx context.Context, h head, key string) (found item, err error) {
	if h.holds(key) {
		return h.Last, nil
	}
	return found, s.load(ctx, s.itemKey(key), &found)
}

func checkKey(key string) error {
	if len(key) > MaxKeyBytes {
		return &LimitError{MaxKeyBytes, fmt.Sprintf("a key is at most %d bytes; use a shorter one", MaxKeyBytes)}
	}
	return nil
}

// Get returns a key's value, or nil.
func (s Space) Get(ctx context.Context, key string) (json.RawMessage, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	var h head
	if err := s.load(ctx, s.dir+"head.json", &h); err != nil {
		return nil, err
	}
	found, err := s.find(ctx, h, key)
	return found.Value, err
}

// Set stores a JSON value, or with nil deletes the key.
func (s Space) Set(ctx context.Context, key string, value json.RawMessage) error {
	if err := checkKey(key); err != nil {
		return err
	}
	if len(value) > MaxValueBytes {
		return &LimitError{MaxValueBytes, "a value is at most 1 MiB of JSON; split it over several keys"}
	}
	next := item{Header: approvals.CurrentHeader(), Key: key, Value: value}
	if value != nil {
		next.Bytes = len(key) + len(value)
	}
	return update(ctx, s, "head.json", func(ctx context.Context, h *head) (before func() error, err error) {
		old, err := s.find(ctx, *h, key)
		switch {
		case err != nil:
			return nil, err
		case old.Value == nil && value == nil:
			return nil, errNoChange
		case old.Value == nil:
			h.Keys++
		case value == nil:
			h.Keys--
		}
		if h.Bytes += next.Bytes - old.Bytes; h.Bytes > MaxBytes {
			return nil, &LimitError{MaxBytes, "a widget stores at most 5 MiB for a user; delete something first"}
		} else if h.Keys > MaxKeys {
			return nil, &LimitError{MaxKeys, fmt.Sprintf("a widget stores at most %d keys for a user; delete some first", MaxKeys)}
		}
		if last := h.Last; h.Seq > 0 && last.Key != key {
			before = func() error { return s.settle(ctx, last) }
		}
		h.Last = next
		return before, nil
	})
}

// settle moves the last write out of the head. Doing it twice is harmless.
func (s Space) settle(ctx context.Context, last item) error {
	if last.Value != nil {
		return approvals.StoreRecord(ctx, s.storage, s.itemKey(last.Key), last)
	}
	if err := s.storage.Delete(ctx, s.itemKey(last.Key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// List returns the keys that start with prefix, sorted.
func (s Space) List(ctx context.Context, prefix string) ([]string, error) {
	done, _, err := s.writers.Take(ctx, s.dir+"head.json", 1)
	if err != nil {
		return nil, err
	}
	defer done()
	var h head
	if err := s.load(ctx, s.dir+"head.json", &h); err != nil {
		return nil, err
	}
	records, err := approvals.ListRecords(ctx, s.storage, s.dir+"items")
	if err != nil {
		return nil, err
	}
	present := map[string]bool{}
	for _, name := range records {
		if encoded, ok := strings.CutPrefix(name, namedPrefix); ok {
			if key, err := names.DecodeString(encoded); err == nil {
				present[string(key)] = true
			}
		} else if strings.HasPrefix(name, hashedPrefix) { // anything else is a temporary file
			var found item
			if err := s.load(ctx, s.dir+"items/"+name, &found); err != nil {
				return nil, err
			}
			present[found.Key] = present[found.Key] || found.Value != nil
		}
	}
	if h.Seq > 0 {
		present[h.Last.Key] = h.Last.Value != nil
	}
	maps.DeleteFunc(present, func(key string, is bool) bool { return !is || !strings.HasPrefix(key, prefix) })
	keys := slices.AppendSeq([]string{}, maps.Keys(present))
	slices.Sort(keys)
	return keys, nil
}
