// Package spool receives a large body into a temporary file. A sender that
// trickles then holds only some disk, and no memory or turn that others wait for.
package spool

import (
	"context"
	"io"
	"os"
)

// File is a body that has arrived whole.
type File struct {
	*io.SectionReader
	file *os.File
}

// Receive returns what write has written. Only this user of the machine can read it.
func Receive(write func(io.Writer) error) (*File, error) {
	file, err := os.CreateTemp("", "caddy-widgets-*")
	if err != nil {
		return nil, err
	}
	// Where an open file can be removed, not even a kill leaves it behind.
	_ = os.Remove(file.Name())

	f := &File{file: file}
	var size int64
	if err = write(file); err == nil {
		size, err = file.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	f.SectionReader = io.NewSectionReader(file, 0, size)
	return f, nil
}

// Close deletes the file.
func (f *File) Close() {
	_ = f.file.Close() // nothing in it is needed any more
	_ = os.Remove(f.file.Name())
}

// WithContext returns a reader that fails once ctx has ended. It stops a sender that trickles,
// and would hold its turn for good. Caddy's own timeouts stop one that stalls.
func WithContext(ctx context.Context, r io.Reader) io.Reader { return contextReader{ctx, r} }

type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}
