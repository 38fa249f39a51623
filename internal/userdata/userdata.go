// Package userdata holds what a widget stores for its users to the limits.
package userdata

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/store"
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
	Limit   int64
	Message string

	// RetryAfter is set if waiting this long is the remedy.
	RetryAfter time.Duration
}

func (e *LimitError) Error() string { return e.Message }

func overLimit(limit int64, format string, args ...any) *LimitError {
	return &LimitError{Limit: limit, Message: fmt.Sprintf(format, args...)}
}

// Data is that of one installation. It is safe for concurrent use.
type Data struct {
	Store *store.Store

	// Quota is how much of the disk one widget may take, for all its users.
	Quota int64
}

// Space is the data of one widget for one user.
type Space struct {
	Data
	name store.Space
}

// Space returns a user's data in one generation of a widget.
func (d Data) Space(id approvals.ID, generation uint64, user string) Space {
	return Space{d, store.Space{Widget: id, Generation: generation, Owner: store.OwnerOf(user)}}
}

func checkKey(key string) error {
	if len(key) > MaxKeyBytes {
		return overLimit(MaxKeyBytes, "a key is at most %d bytes; use a shorter one", MaxKeyBytes)
	}
	return nil
}

// Get returns a key's value, or nil.
func (s Space) Get(ctx context.Context, key string) (json.RawMessage, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	value, err := s.Store.Value(ctx, s.name, key)
	if value != nil && !json.Valid(value) {
		return nil, fmt.Errorf("%w: a value that %s has stored is damaged; restore a backup", approvals.ErrUnreadable, s.name.Widget)
	}
	return value, err
}

// Set stores a JSON value, or with nil deletes the key.
func (s Space) Set(ctx context.Context, key string, value json.RawMessage) error {
	if err := checkKey(key); err != nil {
		return err
	}
	if len(value) > MaxValueBytes {
		return overLimit(MaxValueBytes, "a value is at most 1 MiB of JSON; split it over several keys")
	}
	return s.Store.Update(ctx, s.name, func(edit store.Edit) error { return edit.Set(key, value, s.checkRoom) })
}

// checkRoom never refuses a write that takes no more room, so that there is always a way back under a limit.
func (d Data) checkRoom(before, after store.Usage) error {
	switch {
	case after.Bytes > max(before.Bytes, MaxBytes):
		return overLimit(MaxBytes, "a widget stores at most 5 MiB for a user; delete something first")
	case after.Keys > max(before.Keys, MaxKeys):
		return overLimit(MaxKeys, "a widget stores at most %d keys for a user; delete some first", MaxKeys)
	case after.WidgetCost > max(before.WidgetCost, d.Quota):
		return overLimit(d.Quota, "this widget stores at most %s for all its users; delete something first, or have the operator raise storage_quota", humanize.IBytes(uint64(d.Quota)))
	}
	return nil
}

// List returns the keys that start with prefix, sorted.
func (s Space) List(ctx context.Context, prefix string) ([]string, error) {
	if len(prefix) > MaxKeyBytes {
		return []string{}, nil
	}
	return s.Store.Keys(ctx, s.name, prefix)
}
