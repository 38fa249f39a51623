package main

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

// serveBare plays a node for the pages suite with net/http alone, and so shows the least that an
// open page costs in Go. It has a console on the first address, and holds watches on the second.
func serveBare(console, pages string) error {
	var revoked atomic.Pointer[chan struct{}]
	revoked.Store(new(make(chan struct{})))

	watches := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		news := *revoked.Load()
		if body, _ := io.ReadAll(r.Body); !bytes.Contains(body, []byte(gate.Current)) {
			_, _ = io.WriteString(w, `"state":"current"`)
			return
		}
		for beat := time.NewTimer(0); ; beat.Reset(time.Until(time.Now().Truncate(heartbeat).Add(heartbeat))) {
			select {
			case <-beat.C:
				_, _ = io.WriteString(w, " ")
				_ = http.NewResponseController(w).Flush()
			case <-news:
				_, _ = io.WriteString(w, `"state":"ended"`)
				return
			case <-r.Context().Done():
				return
			}
		}
	}))
	listener, err := net.Listen("tcp", pages)
	if err := errors.Join(err, watches.Listener.Close()); err != nil {
		return err
	}
	watches.Listener, watches.EnableHTTP2 = listener, true
	watches.StartTLS()

	return http.ListenAndServe(console, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/revoke") {
			close(*revoked.Swap(new(make(chan struct{}))))
		}
		_, _ = io.WriteString(w, "{}")
	}))
}
