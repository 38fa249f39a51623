package userdata

import (
	"context"
	"errors"
	"fmt"
	"math"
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
		if seen == math.MaxUint64 { // the next would read as no record
			return fmt.Errorf("%w: %s is damaged; restore it from a backup", approvals.ErrUnreadable, key)
		}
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
