package approvals

import (
	"context"
	"crypto/sha256"
	"errors"
	"iter"
)

// KeptVersions is how many approved versions of each widget a [Store] keeps, with their files.
const KeptVersions = 10

// ErrStorage matches each failure to read or write a store.
var ErrStorage = errors.New("storage failed")

// ErrUnreadable reports stored data that is damaged, or from a later version.
// It is never overwritten.
var ErrUnreadable = errors.New("unreadable record")

// Store is where an installation's decisions are kept. Whoever can write to it
// can approve anything.
type Store interface {
	// Read returns what has changed after a position, as of one moment. If the
	// store's history does not pass through that position, it returns everything.
	Read(ctx context.Context, since Position) (Changes, error)

	// Append holds off every other node's decisions, calls decide once with what
	// Read would return, and stores the result durably, whole or not at all. It
	// stores nothing if decide returns nil or an error.
	Append(ctx context.Context, since Position, decide func(Changes) (*Decision, error)) error

	// Audit returns up to limit events that match a query, newest first.
	Audit(ctx context.Context, query AuditQuery, limit int) ([]Event, error)
}

// Changes are the answer to [Store.Read].
type Changes struct {
	Decided

	// Whole says that Decided replaces what the reader knew, instead of adding to it.
	Whole bool
}

// Decision is a line of the audit trail together with its outcome. Storing it
// applies no rule, so it reads the same under every configuration.
type Decision struct {
	Event   Event
	Outcome Decided

	// Package is what the event is about, if that is a widget.
	Package *Package

	// Content is that of Package.Copy, if the store may not have it yet.
	Content Content
	// Erasure is set for an [ActionEraseUserData].
	Erasure *Erasure
}

// Blob is a run of bytes, which is stored once under its SHA-256.
type Blob struct {
	Digest [sha256.Size]byte
	Data   []byte
}

// Content yields the blobs that a package's files are made of. It stops at an error.
type Content = iter.Seq2[Blob, error]
