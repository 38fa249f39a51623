package gate

import (
	"io"

	"github.com/caddywidgets/caddy-widgets/internal/copies"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// isReadInPieces reports whether a range of a file can be sent without reading
// the rest. A page may be rewritten, and so is always read whole.
func isReadInPieces(file widget.File) bool {
	return file.Pieces != "" && !file.IsSecret() && !filecache.IsPage(file.Path)
}

func rangeBody(file widget.File, content *copies.Reader) *filecache.Body {
	return filecache.NewRangeBody(file.Path, file.Digest, io.NewSectionReader(refusingReader{content}, 0, file.Size))
}

type refusingReader struct{ *copies.Reader }

func (r refusingReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.Reader.ReadAt(p, offset)
	return n, refusalFor(err)
}
