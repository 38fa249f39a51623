package normalize

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

const (
	readSize = 4 << 10

	// maxHeld leaves room to look past the longest prologue for an inlined runtime.
	maxHeld = MaxPrologue + maxRuntimeSource + 2*metaWindow
)

// input holds the beginning of a stream. It reads only when asked for a byte
// that it lacks, so a slow source is never waited on without need.
type input struct {
	src io.Reader
	buf []byte
	err error
}

// has reports whether the stream has a byte at offset i, within maxHeld.
func (in *input) has(i int) bool {
	for i >= len(in.buf) && in.err == nil && len(in.buf) < maxHeld {
		if len(in.buf) == cap(in.buf) {
			in.buf = slices.Grow(in.buf, max(readSize, len(in.buf)))
		}
		var n int
		n, in.err = in.src.Read(in.buf[len(in.buf):min(cap(in.buf), maxHeld)])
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

// hasTag reports whether a tag starts at offset i with opening, such as "<head",
// in any case. It does not read the attributes, which may be huge.
func (in *input) hasTag(i int, opening string) bool {
	for j := range len(opening) {
		if !in.has(i+j) || lower(in.buf[i+j]) != opening[j] {
			return false
		}
	}
	end := i + len(opening)
	return in.has(end) && (isBlank(in.buf[end]) || in.buf[end] == '>' || in.buf[end] == '/')
}

// from returns the whole stream from offset i on. The input is then spent.
func (in *input) from(i int) io.Reader {
	return io.MultiReader(bytes.NewReader(in.buf[i:]), in.src)
}

func (in *input) failure() error {
	if errors.Is(in.err, io.EOF) {
		return nil
	}
	return in.err
}

// cursor reads an input without consuming it.
type cursor struct {
	in *input
	at int
}

func (c *cursor) Read(p []byte) (int, error) {
	if !c.in.has(c.at) {
		return 0, io.EOF
	}
	n := copy(p, c.in.buf[c.at:])
	c.at += n
	return n, nil
}

const blanks = " \t\n\f\r"

func isBlank(c byte) bool {
	return c == ' ' || c == '\t' || c == '\n' || c == '\f' || c == '\r'
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
