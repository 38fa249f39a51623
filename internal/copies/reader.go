package copies

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// Reader reads any part of a file, and gives out no byte of a piece before it has
// checked the whole piece. It is not safe for concurrent use.
type Reader struct {
	file widget.File
	load func(widget.Piece) ([]byte, error)

	offset int64 // of data
	data   []byte
}

// NewReader returns a reader of a file whose pieces load returns, unchecked.
func NewReader(file widget.File, load func(widget.Piece) ([]byte, error)) *Reader {
	return &Reader{file: file, load: load}
}

// Open returns a reader of a stored file.
func Open(ctx context.Context, blobs Blobs, file widget.File) *Reader {
	return NewReader(file, func(piece widget.Piece) ([]byte, error) { return blobs.Blob(ctx, piece.Digest) })
}

// ReadAt implements io.ReaderAt.
func (r *Reader) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		if offset >= r.file.Size {
			return n, io.EOF
		}
		if piece := r.file.PieceAt(offset); r.data == nil || piece.Offset != r.offset {
			data, err := r.load(piece)
			if err != nil {
				return n, err
			}
			if int64(len(data)) != piece.Size || sha256.Sum256(data) != piece.Digest {
				return n, fmt.Errorf("%q: %w", r.file.Path, ErrMismatch)
			}
			r.offset, r.data = piece.Offset, data
		}
		copied := copy(p[n:], r.data[offset-r.offset:])
		n += copied
		offset += int64(copied)
	}
	return n, nil
}

// ReadAll returns the file only if it has the digest that the package's hash covers.
func (r *Reader) ReadAll() ([]byte, error) {
	content := make([]byte, r.file.Size)
	if _, err := r.ReadAt(content, 0); err != nil {
		return nil, err
	}
	if r.file.Pieces != "" && sha256.Sum256(content) != r.file.Digest {
		return nil, fmt.Errorf("%q: %w", r.file.Path, ErrMismatch)
	}
	return content, nil
}
