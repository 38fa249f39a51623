package respond

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
)

// ErrBuffered reports that [Untrusted] has held a body back.
var ErrBuffered = errors.New("templates or intercept would process this untrusted file on the server; " +
	"give that directive a matcher that leaves the file out")

// Untrusted calls send with a writer that lets no body into a handler that
// buffers it. The directive order sees to that within one block, but an outer
// block's templates still encloses an inner block's widget_approval.
func Untrusted(w http.ResponseWriter, send func(http.ResponseWriter) error) error {
	direct := &unbufferedWriter{ResponseWriter: w}
	if err := send(direct); !direct.heldBack {
		return err
	}
	for _, name := range []string{"Content-Length", "Content-Encoding", "Content-Type", "Content-Range", "Etag"} {
		w.Header().Del(name)
	}
	return caddyhttp.Error(http.StatusInternalServerError, ErrBuffered)
}

// unbufferedWriter fails instead of writing into a handler that buffers.
type unbufferedWriter struct {
	http.ResponseWriter
	heldBack  bool
	undecided bool // an encode in between passes the headers on only with the first byte
}

func (d *unbufferedWriter) WriteHeader(status int) {
	d.ResponseWriter.WriteHeader(status)
	if recorder := bufferingRecorder(d.ResponseWriter); recorder != nil {
		d.undecided = recorder.Status() < http.StatusOK
		d.heldBack = !d.undecided
	}
}

// Unwrap lets http.ResponseController reach the connection.
func (d *unbufferedWriter) Unwrap() http.ResponseWriter { return d.ResponseWriter }

func (d *unbufferedWriter) Write(p []byte) (n int, err error) {
	if d.undecided && len(p) > 0 {
		n, err = d.ResponseWriter.Write(p[:1])
		d.undecided, d.heldBack = false, bufferingRecorder(d.ResponseWriter) != nil
	}
	if d.heldBack {
		return n, ErrBuffered
	}
	rest, restErr := d.ResponseWriter.Write(p[n:])
	return n + rest, cmp.Or(err, restErr)
}

// bufferingRecorder returns a writer around w that buffers the response or has yet to decide, or nil.
func bufferingRecorder(w http.ResponseWriter) caddyhttp.ResponseRecorder {
	for {
		if recorder, ok := w.(caddyhttp.ResponseRecorder); ok && recorder.Buffer() != nil && recorder.Buffered() {
			return recorder
		}
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			return nil
		}
		w = wrapper.Unwrap()
	}
}

// Body sends a body whose Content-Type the caller has set, as [Untrusted] does. The version goes into the ETag.
func Body(w http.ResponseWriter, r *http.Request, cache *filecache.Cache, body *filecache.Body, version string) error {
	return Untrusted(w, func(w http.ResponseWriter) error { return cache.Send(w, r, body, version) })
}
