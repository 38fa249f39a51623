package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
)

// smallBody is the most that a call may hold without a slot of the kind large.
const smallBody = 256 << 10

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
