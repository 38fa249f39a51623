package normalize

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

const readSize = 4 << 10

// input holds the beginning of a stream. It reads only when asked for a byte
// that it lacks, so a slow source is never waited on without need.
type input struct {
	src io.Reader
	buf []byte
	err error
}

// has reports whether the stream has a byte at offset i.
func (in *input) has(i int) bool {
	for i >= len(in.buf) && in.err == nil {
		if len(in.buf) == cap(in.buf) {
			in.buf = slices.Grow(in.buf, max(readSize, len(in.buf)))
		}
		var n int
		n, in.err = in.src.Read(in.buf[len(in.buf):cap(in.buf)])
		in.buf = in.buf[:len(in.buf)+n]
	}
	return i < len(in.buf)
}

// hasPrefix reports whether s stands at offset i.
func (in *input) hasPrefix(i int, s string) bool {
	for j := range len(s) {
		if !in.has(i+j) || in.buf[i+j] != s[j] {
			return false
		}
	}
	return true
}

// from returns the whole stream from offset i on. The input is then spent.
func (in *input) from(i int) io.Reader {
	rest := in.src
	if in.err != nil { // a reader need not report its error twice
		rest = errorReader{in.err}
	}
	return io.MultiReader(bytes.NewReader(in.buf[i:]), rest)
}

func (in *input) failure() error {
	if errors.Is(in.err, io.EOF) {
		return nil
	}
	return in.err
}

type errorReader struct{ err error }

func (r errorReader) Read([]byte) (int, error) { return 0, r.err }
