// Package relay copies a response's body without making garbage.
//
// Caddy's write deadlines hide a file from sendfile. What net/http does instead
// takes a new buffer for each 64 KiB, and the collector then costs a sixth of the time.
package relay

import (
	"io"
	"net/http"
	"sync"
)

const bufferSize = 64 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// Copy is io.Copy through a buffer that is used again. It calls only Write and Read.
func Copy(w io.Writer, src io.Reader) (int64, error) {
	buffer := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{src}, buffer[:])
}

// Writer is a response to which io.Copy copies as [Copy] does.
type Writer struct{ http.ResponseWriter }

// ReadFrom implements io.ReaderFrom.
func (w Writer) ReadFrom(src io.Reader) (int64, error) { return Copy(w.ResponseWriter, src) }
