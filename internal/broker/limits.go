package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
	"github.com/caddywidgets/caddy-widgets/internal/turns"
)

// smallBody is the most that a call may hold without a slot of the kind large.
const smallBody = 256 << 10

// A kind of slot has a number for each user of a widget, for each widget and
// in all, so that none of them can starve the others. A call that finds none
// free waits for one.
type kind struct{ perUser, perWidget, inAll int }

var (
	fetching = &kind{32, 256, 2048}
	storing  = &kind{4, 32, 64} // and talking to agents: each may hold a value or an answer of 1 MiB
	large    = &kind{2, 4, 8}
)

// Limits bounds the calls that are under way. The zero value has every slot free.
type Limits struct {
	lines turns.Lines[share]
}

type share struct {
	*kind
	id   approvals.ID
	user string
}

// slots are those that one call holds.
type slots struct {
	limits  *Limits
	held    []func()
	isLarge bool
}

// take needs no further slot for a call that is large already. Waiting for one
// could deadlock with the calls that have it and wait to become large.
func (s *slots) take(ctx context.Context, k *kind, caller gate.Caller) (waited bool, err error) {
	if s.isLarge {
		return false, nil
	}
	s.isLarge = k == large
	shares := [...]share{{k, caller.ID, caller.User}, {k, caller.ID, ""}, {k, "", ""}}
	for i, limit := range [...]int{k.perUser, k.perWidget, k.inAll} {
		done, slow, err := s.limits.lines.Take(ctx, shares[i], limit)
		if err != nil {
			return true, overLimit(limit, "%d calls like this one were under way for all of its time; make fewer at once", limit)
		}
		s.held, waited = append(s.held, done), waited || slow
	}
	return waited, nil
}

func (s *slots) release() {
	for _, done := range s.held {
		done()
	}
}

// readBody reads up to limit bytes, of a body whose length is -1 if unknown.
// Before it holds more than smallBody, it calls becomeLarge.
func readBody(r io.Reader, length int64, limit int, becomeLarge func() error) ([]byte, error) {
	tooLarge := func() error { return overLimit(limit, "the body is over %d MiB; make it smaller", limit>>20) }
	if length > int64(limit) {
		return nil, tooLarge()
	}
	var body bytes.Buffer
	if length <= smallBody {
		body.Grow(int(min(max(length, 0), 16<<10)) + bytes.MinRead) // the length is only a claim
		if n, err := body.ReadFrom(io.LimitReader(r, smallBody+1)); err != nil || n <= smallBody {
			return body.Bytes(), brokenOff(err)
		}
	}
	if err := becomeLarge(); err != nil {
		return nil, err
	}
	if length > 0 {
		body.Grow(int(length) + bytes.MinRead)
	}
	if _, err := body.ReadFrom(io.LimitReader(r, int64(limit-body.Len())+1)); err != nil {
		return nil, brokenOff(err)
	}
	if body.Len() > limit {
		return nil, tooLarge()
	}
	return body.Bytes(), nil
}

func brokenOff(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return &rpcError{Code: codeNetwork, Message: fmt.Sprintf("the body did not arrive whole: %s", safefetch.Describe(err))}
}
