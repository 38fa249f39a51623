package userdata

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/caddywidgets/caddy-widgets/internal/store"
)

// MaxBatch is how many writes may be made together.
const MaxBatch = 1000

// The refusals of a write that has an IfVersion.
var (
	ErrConflict = errors.New("the value has changed since it was read; read it again")
	ErrInDoubt  = errors.New("the server no longer knows whether this update was made; read the value to see")
)

// Write stores a JSON value, or with nil deletes the key.
type Write struct {
	Key   string
	Value json.RawMessage

	// Number rises with each write of a [Sender], from 1.
	Number int64

	// IfVersion, if set, is the [Version] that the key must have had before the batch.
	// Once one such write is refused, so are those after it, which may build on it.
	IfVersion string
}

// Sender is where a batch comes from. With the zero value, a batch is applied each time that it arrives.
type Sender struct {
	// Writer is a random name. A write of it is skipped unless its number is above all that came before.
	Writer string

	// Age is the time since the batch was first sent, if this is not the first time.
	Age time.Duration
}

// Version names a value, or with nil the lack of one.
func Version(value json.RawMessage) string { return fmt.Sprintf("%.16x", sha256.Sum256(value)) }

// refusal is why a write was not applied. Receipts store these numbers.
type refusal uint8

const (
	tooManyBytes refusal = iota + 1
	tooManyKeys
	overQuota
	conflict
	inDoubt
	keyTooLong
	valueTooLarge
)

func (d Data) explain(r refusal) error {
	switch r {
	case 0:
		return nil
	case tooManyBytes:
		return overLimit(MaxBytes, "a widget stores at most 5 MiB for a user; delete something first")
	case tooManyKeys:
		return overLimit(MaxKeys, "a widget stores at most %d keys for a user; delete some first", MaxKeys)
	case overQuota:
		return overLimit(d.Quota, "this widget stores at most %s for all its users; delete something first, or have the operator raise storage_quota", humanize.IBytes(uint64(d.Quota)))
	case conflict:
		return ErrConflict
	case keyTooLong:
		return overLimit(MaxKeyBytes, "a key is at most %d bytes; use a shorter one", MaxKeyBytes)
	case valueTooLarge:
		return overLimit(MaxValueBytes, "a value is at most 1 MiB of JSON; split it over several keys")
	default:
		return ErrInDoubt
	}
}

// Write makes up to [MaxBatch] writes in order, in one transaction. Each is held to the
// limits as it would be alone, and has its refusal, or nil, at its own index.
func (s Space) Write(ctx context.Context, from Sender, writes []Write, now time.Time) (refusals []error, err error) {
	if len(writes) == 0 {
		return nil, nil
	}
	keys := make([]string, len(writes))
	for i, w := range writes {
		keys[i] = w.Key[:min(len(w.Key), MaxKeyBytes)] // a longer one is refused, and is kept out of the query
	}
	hasConditions := slices.ContainsFunc(writes, func(w Write) bool { return w.IfVersion != "" })
	refusals = make([]error, len(writes))
	err = s.Store.Change(ctx, s.name, s.session, keys, hasConditions, func(draft *store.Draft) {
		b := batch{Data: s.Data, draft: draft, versions: map[string]string{}}
		if from.Writer == "" {
			for i, w := range writes {
				refusals[i] = s.explain(b.apply(w))
			}
			return
		}
		all := readReceipts(draft.Receipts, now)
		r, isInDoubt := all.take(from, now)
		if isInDoubt {
			b.condition = inDoubt
		}
		for i, w := range writes {
			if w.Number > r.Last {
				r.Last = w.Number
				if refused := b.apply(w); refused != 0 {
					r.Refused[w.Number] = refused
				}
			} else if w.IfVersion != "" && r.Refused[w.Number] != 0 {
				b.condition = conflict
			}
			refusals[i] = s.explain(r.Refused[w.Number])
		}
		draft.Receipts = all.with(r, writes[0].Number, now)
	})
	return refusals, err
}

// batch applies writes to a draft.
type batch struct {
	Data
	draft     *store.Draft
	versions  map[string]string // so that many writes to a large value hash it once
	condition refusal           // if set, that of every further write with an IfVersion
}

func (b *batch) apply(w Write) refusal {
	if w.IfVersion == "" {
		return b.set(w)
	}
	if b.condition != 0 {
		return b.condition
	}
	if b.versions[w.Key] == "" {
		b.versions[w.Key] = Version(b.draft.Stored(w.Key))
	}
	refused := conflict
	if b.versions[w.Key] == w.IfVersion {
		refused = b.set(w)
	}
	if refused != 0 {
		b.condition = conflict
	}
	return refused
}

func (b *batch) set(w Write) (refused refusal) {
	switch {
	case len(w.Key) > MaxKeyBytes:
		return keyTooLong
	case len(w.Value) > MaxValueBytes:
		return valueTooLarge
	}
	b.draft.Set(w.Key, w.Value, func(before, after store.Usage) bool {
		refused = b.checkRoom(before, after)
		return refused == 0
	})
	return refused
}

// checkRoom never refuses a write that takes no more room, so that there is always a way back under a limit.
func (d Data) checkRoom(before, after store.Usage) refusal {
	switch {
	case after.Bytes > max(before.Bytes, MaxBytes):
		return tooManyBytes
	case after.Keys > max(before.Keys, MaxKeys):
		return tooManyKeys
	case after.WidgetCost > max(before.WidgetCost, d.Quota):
		return overQuota
	}
	return 0
}
