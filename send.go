package widgets

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
)

var errHeldBack = errors.New("templates or intercept would process this untrusted file on the server; " +
	"give that directive a matcher that leaves the file out")

// sendUntrusted calls send with a writer that lets no body into a handler that
// buffers it. The directive order sees to that within one block, but an outer
// block's templates still encloses an inner block's widget_approval.
func sendUntrusted(w http.ResponseWriter, send func(http.ResponseWriter) error) error {
	if _, isOutermost := w.(*exchange); isOutermost {
		return send(w)
	}
	direct := &directWriter{ResponseWriter: w}
	if err := send(direct); !direct.heldBack {
		return err
	}
	for _, name := range []string{"Content-Length", "Content-Encoding", "Content-Type", "Content-Range", "Etag"} {
		w.Header().Del(name)
	}
	return caddyhttp.Error(http.StatusInternalServerError, errHeldBack)
}

type directWriter struct {
	http.ResponseWriter
	heldBack bool
	unsure   bool // an encode in between passes the headers on only with the first byte
}

func (d *directWriter) WriteHeader(status int) {
	d.ResponseWriter.WriteHeader(status)
	if recorder := bufferingRecorder(d.ResponseWriter); recorder != nil {
		d.unsure = recorder.Status() < http.StatusOK
		d.heldBack = !d.unsure
	}
}

func (d *directWriter) Write(p []byte) (n int, err error) {
	if d.unsure && len(p) > 0 {
		n, err = d.ResponseWriter.Write(p[:1])
		d.unsure, d.heldBack = false, bufferingRecorder(d.ResponseWriter) != nil
	}
	if d.heldBack {
		return n, errHeldBack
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

func (a *App) send(w http.ResponseWriter, r *http.Request, body *filecache.Body, version string) error {
	return sendUntrusted(w, func(w http.ResponseWriter) error { return a.cache.Send(w, r, body, version) })
}
