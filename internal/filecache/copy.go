package filecache

import (
	"io"
	"sync"
)

const copyBufferSize = 64 << 10

var copyBuffers = sync.Pool{New: func() any { return new([copyBufferSize]byte) }}

// Copy is io.Copy for a body that is not in memory, through a buffer that is used
// again. Caddy's write deadlines hide a file from sendfile, and a new buffer for
// each response would cost a quarter of the speed.
func Copy(w io.Writer, src io.Reader) (int64, error) {
	buffer := copyBuffers.Get().(*[copyBufferSize]byte)
	defer copyBuffers.Put(buffer)
	// The structs hide ReadFrom and WriteTo, which CopyBuffer would call in place of using the buffer.
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{src}, buffer[:])
}
