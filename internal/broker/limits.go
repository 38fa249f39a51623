package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
)

// A call that finds no slot free waits for one. Memory is bounded because only
// a call with a large slot may hold a body of over smallBody bytes, and no
// widget can take all of those.
const (
	smallBody = 256 << 10

	fetchesPerWidget = 64
	largePerWidget   = 4
	largeInAll       = 8
)

// Limits bounds the calls that are under way. It is safe for concurrent use.
type Limits struct {
	large   chan struct{}
	widgets sync.Map // approvals.ID to *widgetLimits
}

type widgetLimits struct{ fetches, large chan struct{} }

// NewLimits returns limits with every slot free.
func NewLimits() *Limits {
	return &Limits{large: make(chan struct{}, largeInAll)}
}

// slots are those that one call holds.
type slots struct {
	all     *Limits
	id      approvals.ID
	held    []chan struct{}
	isLarge bool
}

func (l *Limits) forWidget(id approvals.ID) *slots { return &slots{all: l, id: id} }

func (s *slots) ofWidget() *widgetLimits {
	known, ok := s.all.widgets.Load(s.id)
	if !ok {
		known, _ = s.all.widgets.LoadOrStore(s.id, &widgetLimits{make(chan struct{}, fetchesPerWidget), make(chan struct{}, largePerWidget)})
	}
	return known.(*widgetLimits)
}

// takeFetch needs no slot for a call that is large already. Waiting for one
// could deadlock with the fetches that wait to become large.
func (s *slots) takeFetch(ctx context.Context) error {
	if s.isLarge {
		return nil
	}
	return s.take(ctx, s.ofWidget().fetches)
}

func (s *slots) takeLarge(ctx context.Context) error {
	if s.isLarge {
		return nil
	}
	s.isLarge = true
	ctx, cancel := context.WithTimeout(ctx, safefetch.MaxTimeout)
	defer cancel()
	if err := s.take(ctx, s.ofWidget().large); err != nil {
		return err
	}
	return s.take(ctx, s.all.large)
}

func (s *slots) take(ctx context.Context, from chan struct{}) error {
	select {
	case from <- struct{}{}:
		s.held = append(s.held, from)
		return nil
	case <-ctx.Done():
		return overLimit(cap(from), "%d calls like this one were under way for all of its time; make fewer at once", cap(from))
	}
}

func (s *slots) release() {
	if s != nil {
		for _, from := range s.held {
			<-from
		}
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
		body.Grow(int(max(length, 0)) + bytes.MinRead)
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
