package broker

import (
	"context"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/turns"
)

// A limit says how many calls of one kind may be under way: for each user of a
// widget, for each widget and in all, so that none of them can starve the others.
// Each such call holds a slot, and one that finds none free waits.
type limit struct{ perUser, perWidget, inAll int }

var (
	fetchLimit   = &limit{32, 256, 2048}
	storageLimit = &limit{4, 64, 128} // each may hold one user's data
	agentsLimit  = &limit{4, 32, 256} // the host's endpoint may hang, which must not stop storage
	spoolLimit   = &limit{2, 32, 128} // a large body on disk, for as long as it takes to arrive or to be sent on
	memoryLimit  = &limit{2, 4, 8}    // a large call in memory
)

// Limits bounds the calls that are under way. The zero value has every slot free.
type Limits struct {
	lines turns.Lines[share]
}

type share struct {
	*limit
	id   approvals.ID
	user string
}

// slots are those that one call holds.
type slots struct {
	limits *Limits
	held   []func()
}

func (s *slots) take(ctx context.Context, l *limit, caller gate.Caller) (waited bool, err error) {
	shares := [...]share{{l, caller.ID, caller.User}, {l, caller.ID, ""}, {l, "", ""}}
	for i, most := range [...]int{l.perUser, l.perWidget, l.inAll} {
		done, slow, err := s.limits.lines.Take(ctx, shares[i], most)
		if err != nil {
			return true, overLimit(most, "%d calls like this one were under way for all of its time; make fewer at once", most)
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
