package broker

import (
	"context"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/turns"
)

// A kind of slot has a number for each user of a widget, for each widget and
// in all, so that none of them can starve the others. A call that finds none
// free waits for one.
type kind struct{ perUser, perWidget, inAll int }

var (
	fetching  = &kind{32, 256, 2048}
	storing   = &kind{4, 64, 128} // each may hold one user's data
	messaging = &kind{4, 32, 256} // the host's endpoint may hang, which must not stop storage
	spooling  = &kind{2, 32, 128} // a large body on disk, for as long as it takes to arrive or to be sent on
	large     = &kind{2, 4, 8}    // a large call in memory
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
	limits *Limits
	held   []func()
}

func (s *slots) take(ctx context.Context, k *kind, caller gate.Caller) (waited bool, err error) {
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
