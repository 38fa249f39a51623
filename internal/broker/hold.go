package broker

import (
	"context"
	"io"
	"net"
	"net/http"
)

// hold begins a response that may stay open for an hour, and has write finish it.
// Each write is sent at once. The context ends when the client leaves.
//
// Over HTTP/1, write runs on after hold has returned. That frees the request's
// buffers and the deep stack of its handlers, which are most of what it costs.
func hold(w http.ResponseWriter, r *http.Request, write func(context.Context, io.Writer)) {
	h := w.Header()
	h.Add("Cache-Control", "no-transform") // for Caddy's encode
	h.Set("X-Accel-Buffering", "no")       // for nginx
	if r.ProtoMajor == 1 {
		h.Set("Transfer-Encoding", "identity") // net/http then ends the body by closing the connection
	}
	w.WriteHeader(http.StatusOK)
	flushed := flushingWriter{w}
	if _, err := io.WriteString(flushed, " "); err != nil {
		return
	}
	conn, err := hijack(w)
	if err != nil {
		write(r.Context(), flushed)
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = conn.Read(make([]byte, 1)) // the client has nothing more to send, so this waits until it leaves
	}()
	go func() {
		defer conn.Close()
		write(ctx, conn)
	}()
}

// hijack passes by the wrappers, which would go on counting bytes for a request that has been logged.
func hijack(w http.ResponseWriter) (net.Conn, error) {
	for {
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			conn, _, err := http.NewResponseController(w).Hijack()
			return conn, err
		}
		w = wrapper.Unwrap()
	}
}

type flushingWriter struct{ w http.ResponseWriter }

func (f flushingWriter) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}
