// Package userdata holds what a widget stores for its users to the limits.
package userdata

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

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
	name    store.Space
	session approvals.Session
}

// Space returns a user's data in one generation of a widget. Once the session has ended, writes are refused.
func (d Data) Space(id approvals.ID, generation uint64, user string, session approvals.Session) Space {
	return Space{d, store.Space{Widget: id, Generation: generation, Owner: store.OwnerOf(user)}, session}
}

// Get returns a key's value, or nil.
func (s Space) Get(ctx context.Context, key string) (json.RawMessage, error) {
	if len(key) > MaxKeyBytes {
		return nil, s.explain(keyTooLong)
	}
	value, err := s.Store.Value(ctx, s.name, key)
	if value != nil && !json.Valid(value) {
		return nil, s.damaged()
	}
	return value, err
}

// Entries returns the keys that start with prefix, sorted, with their values.
func (s Space) Entries(ctx context.Context, prefix string) ([]store.Entry, error) {
	if len(prefix) > MaxKeyBytes {
		return nil, nil
	}
	entries, err := s.Store.Entries(ctx, s.name, prefix)
	if slices.ContainsFunc(entries, func(e store.Entry) bool { return !json.Valid(e.Value) }) {
		return nil, s.damaged()
	}
	return entries, err
}

func (s Space) damaged() error {
	return fmt.Errorf("%w: a value that %s has stored is damaged; restore a backup", approvals.ErrUnreadable, s.name.Widget)
}

// List returns the keys that start with prefix, sorted.
func (s Space) List(ctx context.Context, prefix string) ([]string, error) {
	if len(prefix) > MaxKeyBytes {
		return []string{}, nil
	}
	return s.Store.Keys(ctx, s.name, prefix)
}
