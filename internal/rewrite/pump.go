package rewrite

import (
	"errors"
	"io"
	"iter"
)

var errAbandoned = errors.New("the handler gave up")

// pump lets code that reads consume what a handler writes. The reader runs as
// a coroutine: it and the handler take turns, and nothing is buffered between them.
type pump struct {
	pending []byte
	ended   bool

	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()
}

func newPump(consume func(io.Reader)) *pump {
	p := new(pump)
	p.resume, p.stop = iter.Pull(func(yield func(struct{}) bool) {
		p.yield = yield
		consume(p)
	})
	return p
}

// feed runs the reader until it wants more than data, or returns. It gives back what was not read.
func (p *pump) feed(data []byte) (unread []byte) {
	p.pending = data
	p.resume()
	unread, p.pending = p.pending, nil
	return unread
}

// end runs the reader to the end of its input.
func (p *pump) end() {
	p.ended = true
	p.resume()
}

func (p *pump) Read(buf []byte) (int, error) {
	for len(p.pending) == 0 {
		if p.ended {
			return 0, io.EOF
		}
		if !p.yield(struct{}{}) {
			return 0, errAbandoned
		}
	}
	n := copy(buf, p.pending)
	p.pending = p.pending[n:]
	return n, nil
}
