package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
	"github.com/caddywidgets/caddy-widgets/internal/spool"
)

// smallBody is the most that a call may hold in memory without a slot of memoryLimit.
const smallBody = 256 << 10

// payload is a body that has arrived whole: in memory if it is small, and otherwise in a file.
type payload struct {
	small []byte
	file  *spool.File
}

func (p payload) reader() *io.SectionReader {
	if p.file != nil {
		return io.NewSectionReader(p.file, 0, p.file.Size())
	}
	return io.NewSectionReader(bytes.NewReader(p.small), 0, int64(len(p.small)))
}

func (p payload) close() {
	if p.file != nil {
		p.file.Close()
	}
}

// receive reads up to limit bytes, of a body whose length is -1 if unknown.
// Before it takes a file for more than smallBody, it calls maySpool.
func receive(r io.Reader, length int64, limit int, maySpool func() error) (payload, error) {
	tooLarge := func() error { return overLimit(limit, "the body is over %d MiB; make it smaller", limit>>20) }
	if length > int64(limit) {
		return payload{}, tooLarge()
	}
	var start bytes.Buffer
	if length <= smallBody {
		start.Grow(int(min(max(length, 0), 16<<10)) + bytes.MinRead) // the length is only a claim
		if n, err := start.ReadFrom(io.LimitReader(r, smallBody+1)); err != nil || n <= smallBody {
			return payload{small: start.Bytes()}, explainReadError(err)
		}
	}
	if err := maySpool(); err != nil {
		return payload{}, err
	}
	file, err := spool.Receive(func(w io.Writer) error {
		n, err := io.Copy(w, io.LimitReader(io.MultiReader(&start, r), int64(limit)+1))
		if n > int64(limit) {
			return tooLarge()
		}
		return explainReadError(err)
	})
	return payload{file: file}, err
}

// explainReadError blames the sender, unless the spool's file failed or the call was given up.
func explainReadError(err error) error {
	if _, ours := errors.AsType[*os.PathError](err); ours || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return &rpcError{Code: codeNetwork, Message: fmt.Sprintf("the body did not arrive whole: %s", safefetch.Describe(err))}
}

// contextWriter ends an answer that is read slowly, and would hold its slots for good.
type contextWriter struct {
	ctx context.Context
	w   io.Writer
}

func (c contextWriter) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.w.Write(p)
}
