// Package until ends a transfer that trickles, and would hold its turn for good.
// It cannot interrupt a call that blocks: Caddy's own timeouts end one that stalls.
package until

import (
	"context"
	"io"
)

// Reader reads from r until ctx is done.
func Reader(ctx context.Context, r io.Reader) io.Reader { return transfer{ctx, r.Read} }

// Writer writes to w until ctx is done.
func Writer(ctx context.Context, w io.Writer) io.Writer { return transfer{ctx, w.Write} }

type transfer struct {
	ctx  context.Context
	move func([]byte) (int, error)
}

func (t transfer) Read(p []byte) (int, error)  { return t.step(p) }
func (t transfer) Write(p []byte) (int, error) { return t.step(p) }

func (t transfer) step(p []byte) (int, error) {
	if err := t.ctx.Err(); err != nil {
		return 0, err
	}
	return t.move(p)
}
