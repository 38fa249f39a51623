package filecache

import (
	"crypto/sha256"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"time"
)

// WantsOneRange reports a request that [NewRangeBody] can answer. Many ranges in
// one request could each cost a read, so those get a body in memory.
func WantsOneRange(r *http.Request) bool {
	ranges := r.Header["Range"]
	return len(ranges) > 0 && !strings.Contains(ranges[0], ",")
}

// NewRangeBody returns a body for one request, which reads only the part of a file
// that is asked for. It has the ETag that [NewBody] would give it. The file is no page.
func NewRangeBody(name string, digest [sha256.Size]byte, content *io.SectionReader) *Body {
	body := &Body{ContentType: TypeOf(name), unread: content}
	base64.RawURLEncoding.Encode(body.tag[:], digest[:15])
	return body
}

// sendRange returns the error of a read that failed before anything was sent. A
// later one leaves the response short of its Content-Length, which the client notices.
func sendRange(w http.ResponseWriter, r *http.Request, content *io.SectionReader) error {
	held := &heldResponse{ResponseWriter: w}
	source := &failingSource{SectionReader: content}
	http.ServeContent(held, r, "", time.Time{}, source)
	if source.err != nil && !held.started {
		for _, name := range []string{"Accept-Ranges", "Content-Length", "Content-Range", "Content-Type", "Etag"} {
			w.Header().Del(name)
		}
		return source.err
	}
	held.start()
	return nil
}

// heldResponse sends its status only with the first byte.
type heldResponse struct {
	http.ResponseWriter
	status  int
	started bool
}

func (h *heldResponse) WriteHeader(status int) { h.status = status }

func (h *heldResponse) Write(p []byte) (int, error) {
	h.start()
	return h.ResponseWriter.Write(p)
}

func (h *heldResponse) start() {
	if !h.started {
		h.started = true
		h.ResponseWriter.WriteHeader(h.status)
	}
}

// failingSource keeps the error that http.ServeContent drops.
type failingSource struct {
	*io.SectionReader
	err error
}

func (s *failingSource) Read(p []byte) (int, error) {
	n, err := s.SectionReader.Read(p)
	if err != nil && err != io.EOF {
		s.err = err
	}
	return n, err
}
