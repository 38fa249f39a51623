// Package broker answers the calls that a host page makes for a widget.
//
// The page has checked each call already, but the page may be wrong, or not be
// ours. So every call is checked again here, against the package as it is now.
package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/identity"
	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
	"github.com/caddywidgets/caddy-widgets/internal/spool"
	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/userdata"
)

const (
	maxCallBytes = 32 << 20
	callTimeout  = 5 * time.Minute // from its first byte to the last of its answer

	// Checks that let nothing happen yet share one scan of a widget's folder, for this long.
	maxScanAge = 250 * time.Millisecond
)

// Broker is the server's side of the widget API, for one installation.
type Broker struct {
	Gate     *gate.Gate
	Data     userdata.Data
	Fetcher  *safefetch.Client
	Identity *identity.Issuer
	Agents   *Agents // may be nil
	Limits   *Limits

	// Stopping ends the requests that wait for news.
	Stopping <-chan struct{}

	// OnError hears of failures whose cause a widget is not told.
	OnError func(error)
}

// call is a request of a widget that may run.
type call struct {
	*http.Request
	gate.Caller
	method string
	params json.RawMessage
	slots  slots
	memory slots // of memoryLimit

	// isLarge says that the call has had its memory. It then takes no further slot,
	// since waiting for one could deadlock with the calls that have it and wait for memory.
	isLarge bool

	publisher string // whose widgets alone may call here, if anyone's
}

// Serve answers a request for [gate.CallPath], and returns the status that it sent.
// If publisher is not empty, only that publisher's widgets may call.
func (b *Broker) Serve(w http.ResponseWriter, r *http.Request, publisher string) int {
	h := w.Header()
	h.Set("Cache-Control", "no-store")
	switch r.Method {
	case http.MethodPost:
	case http.MethodOptions: // the token is the only credential, so any origin may ask
		h.Set("Access-Control-Allow-Methods", http.MethodPost)
		h.Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
		h.Set("Access-Control-Max-Age", "7200")
		w.WriteHeader(http.StatusNoContent)
		return http.StatusNoContent
	default:
		h.Set("Allow", "POST, OPTIONS")
		return refuse(w, http.StatusMethodNotAllowed, errors.New("send a JSON-RPC request by POST"))
	}

	ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
	defer cancel()
	c := &call{Request: r.WithContext(ctx), slots: slots{limits: b.Limits}, memory: slots{limits: b.Limits}, publisher: publisher}
	defer c.slots.release()
	id, result, err := b.answer(c)
	if large, ok := result.(streamed); ok {
		defer large.close()
	}
	if errors.Is(err, store.ErrSessionEnded) { // on another node, whose news has yet to arrive
		err = gate.ErrDeadToken
	}
	if errors.Is(err, gate.ErrDeadToken) {
		h.Set("WWW-Authenticate", "Bearer")
		return refuse(w, http.StatusUnauthorized, err)
	}
	h.Set("Content-Type", "application/json")
	if page, ok := result.(*watch); ok && err == nil {
		b.serveWatch(w, r, id, page)
		return http.StatusOK
	}
	w.WriteHeader(http.StatusOK)
	respond(contextWriter{ctx, w}, id, result, b.explain(r.Context(), err))
	return http.StatusOK
}

func (b *Broker) answer(c *call) (id json.RawMessage, result any, err error) {
	defer func() { // a client that reads its answer slowly does not keep the memory
		c.params = nil
		c.memory.release()
	}()
	from := spool.WithContext(c.Context(), c.Body)
	body, readErr := b.readCall(c, from)
	if readErr != nil { // a browser that is still sending would see a broken connection, and not why
		_, _ = io.CopyN(io.Discard, from, 2*maxCallBytes)
	}
	request, malformed := parseRequest(body)
	if request.Method == watchMethod {
		result, err = readWatch(request.Params)
		return request.ID, result, err
	}
	if err = cmp.Or(b.authenticate(c, 0), readErr, malformed); err == nil {
		result, err = b.dispatch(c, request)
	}
	return request.ID, result, err
}

// readCall takes a large body only from a widget that may run, and brings it into
// memory only once all of it has arrived.
func (b *Broker) readCall(c *call, from io.Reader) ([]byte, error) {
	body, err := receive(from, c.ContentLength, maxCallBytes, func() error {
		if err := b.authenticate(c, maxScanAge); err != nil {
			return err
		}
		return b.takeSlot(c.Context(), c, spoolLimit)
	})
	defer body.close()
	if err != nil || body.file == nil {
		return body.small, err
	}
	if _, err := c.memory.take(c.Context(), memoryLimit, c.Caller); err != nil {
		return nil, err
	}
	c.isLarge = true
	whole := make([]byte, body.file.Size())
	_, err = io.ReadFull(body.file, whole)
	return whole, err
}

func (b *Broker) authenticate(c *call, maxAge time.Duration) (err error) {
	scheme, token, _ := strings.Cut(c.Header.Get("Authorization"), " ")
	c.Caller, err = b.Gate.Authenticate(c.Context(), token, maxAge)
	if err == nil && (!strings.EqualFold(scheme, "Bearer") || c.publisher != "" && c.publisher != c.ID.Publisher()) {
		err = gate.ErrDeadToken
	}
	return err
}

// takeSlot checks the session again if the call had to wait, since it may have ended meanwhile.
func (b *Broker) takeSlot(ctx context.Context, c *call, l *limit) error {
	if c.isLarge {
		return nil
	}
	waited, err := c.slots.take(ctx, l, c.Caller)
	if waited && err == nil {
		return b.authenticate(c, 0)
	}
	return err
}

func refuse(w http.ResponseWriter, status int, err error) int {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": err.Error()}) // a client that has left is no error of ours
	return status
}
