package userdata

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// writeTimeout is long enough for the lock of a killed process to expire.
const writeTimeout = 30 * time.Second

// counter begins a record that is replaced by compare-and-swap.
type counter struct {
	approvals.Header
	Seq uint64 `json:"seq"`
}

func (c *counter) count() *counter { return c }

var errNoChange = errors.New("there is nothing to write")

// update replaces a record with what change makes of it, unless another node is
// first; then change is called again. If change returns a function, that runs
// just before the write, with every other writer held off.
func update[R any, P interface {
	*R
	count() *counter
}](ctx context.Context, s Space, name string, change func(context.Context, P) (before func() error, err error)) error {
	key := s.dir + name
	done, _, err := s.writers.Take(ctx, key, 1)
	if err != nil {
		return err
	}
	defer done()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()

	for {
		record := P(new(R))
		if err := s.load(ctx, key, record); err != nil {
			return err
		}
		seen := record.count().Seq
		overtaken := func(ctx context.Context) (bool, error) {
			var now counter
			err := s.load(ctx, key, &now)
			return now.Seq != seen, err
		}
		before, err := change(ctx, record)
		if err != nil {
			// The refusal may rest on a value that a later write has already moved.
			if stale, failed := overtaken(ctx); stale && failed == nil {
				continue
			} else if errors.Is(err, errNoChange) {
				return nil
			}
			return err
		}
		*record.count() = counter{approvals.CurrentHeader(), seen + 1}

		err = approvals.Claim(ctx, s.storage, fmt.Sprintf("widgets.%s.%d", hashed(key), seen), overtaken, func() error {
			if before != nil {
				if err := before(); err != nil {
					return err
				}
			}
			return approvals.StoreRecord(ctx, s.storage, key, record)
		})
		if !errors.Is(err, approvals.ErrOvertaken) {
			return err
		}
	}
}

// The limit on a widget's messages to one user's agents.
const (
	MaxMessages   = 10
	MessageWindow = time.Minute
)

type messages struct {
	counter
	Sent []time.Time `json:"sent"`
}

// CountMessage records that a message is about to be sent, or refuses one too many.
func (s Space) CountMessage(ctx context.Context) error {
	return update(ctx, s, "messages.json", func(_ context.Context, m *messages) (func() error, error) {
		now := time.Now()
		m.Sent = slices.DeleteFunc(m.Sent, func(sent time.Time) bool { return now.Sub(sent).Abs() >= MessageWindow })
		if len(m.Sent) >= MaxMessages {
			return nil, &LimitError{MaxMessages, fmt.Sprintf("a widget sends at most %d messages a minute for a user; wait, and send it again", MaxMessages)}
		}
		m.Sent = append(m.Sent, now.UTC())
		return nil, nil
	})
}
