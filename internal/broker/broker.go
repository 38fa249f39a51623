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
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
	"github.com/caddywidgets/caddy-widgets/internal/until"
	"github.com/caddywidgets/caddy-widgets/internal/userdata"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

const (
	maxCallBytes = 32 << 20
	callTimeout  = 5 * time.Minute // from its first byte to the last of its answer

	// Every open frame asks once a second whether it may go on. With this
	// patience, they share the look at their widget's folder.
	pollPatience = 250 * time.Millisecond
)

// Broker is the server's side of the widget API, for one installation.
type Broker struct {
	Gate    *gate.Gate
	Data    *userdata.Store
	Fetcher *safefetch.Client
	Agents  *Agents // may be nil
	Limits  *Limits

	// OnError hears of failures whose cause a widget is not told.
	OnError func(error)
}

// call is a request of a widget that may run.
type call struct {
	*http.Request
	gate.Caller
	params json.RawMessage
	slots  slots

	publisher string // whose widgets alone may call here, if anyone's
}

type method struct {
	needs widget.Permission // if it is the same for every call
	slot  *kind             // if it has no time limit of its own to wait within
	serve func(*Broker, *call) (any, error)
}

var methods = map[string]method{
	"session.check": {"", nil, (*Broker).check},

	"storage.get":    {widget.Storage, storing, (*Broker).storageGet},
	"storage.set":    {widget.Storage, storing, (*Broker).storageSet},
	"storage.delete": {widget.Storage, storing, (*Broker).storageDelete},
	"storage.list":   {widget.Storage, storing, (*Broker).storageList},
	"net.fetch":      {"", nil, (*Broker).fetch},
	"agents.list":    {widget.AgentsRead, storing, (*Broker).agentsList},
	"agents.send":    {widget.AgentsSend, storing, (*Broker).agentsSend},

	"ui.openUrl":          {widget.LinksOpen, nil, inPage},
	"panes.open":          {widget.Panes, nil, inPage},
	"files.pick":          {widget.Files, nil, inPage},
	"files.save":          {widget.Files, nil, inPage},
	"clipboard.writeText": {widget.ClipboardWrite, nil, inPage},
}

func inPage(*Broker, *call) (any, error) {
	return nil, &rpcError{Code: codeUnavailable, Message: "the host page answers this method, not the server"}
}

// check is how a frame learns that its widget may go on, or may do what the page is about to do for it.
func (*Broker) check(c *call) (any, error) {
	var params struct {
		Permission widget.Permission `json:"permission"`
	}
	if err := c.decode(&params); err != nil {
		return nil, err
	}
	return struct{}{}, c.require(params.Permission)
}

func (c *call) require(permission widget.Permission) error {
	if permission != "" && !slices.Contains(c.Permissions, string(permission)) {
		return &safefetch.NotGrantedError{Permission: fmt.Sprintf("%.300s", permission)}
	}
	return nil
}

func (c *call) decode(params any) error {
	if len(c.params) == 0 {
		return nil
	}
	err := json.Unmarshal(c.params, params)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return invalidParams("%.80s cannot be a JSON %.20s", mismatch.Field, mismatch.Value)
	} else if err != nil {
		return invalidParams("params must be an object, whose bodyBase64, if any, is base64")
	}
	return nil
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
	c := &call{Request: r.WithContext(ctx), slots: slots{limits: b.Limits}, publisher: publisher}
	defer c.slots.release()
	id, result, err := b.answer(c)
	if errors.Is(err, gate.ErrDeadToken) {
		h.Set("WWW-Authenticate", "Bearer")
		return refuse(w, http.StatusUnauthorized, err)
	}
	h.Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusOK)
	respond(until.Writer(ctx, w), id, result, b.explain(r, err))
	return http.StatusOK
}

func (b *Broker) answer(c *call) (id json.RawMessage, result any, err error) {
	// A large body is held only for a widget that may run, and then with a slot.
	from := until.Reader(c.Context(), c.Body)
	body, readErr := readBody(from, c.ContentLength, maxCallBytes, func() error {
		if err := b.authenticate(c, pollPatience); err != nil {
			return err
		}
		return b.await(c.Context(), c, large)
	})
	if readErr != nil { // a browser that is still sending would see a broken connection, and not why
		_, _ = io.CopyN(io.Discard, from, 2*maxCallBytes)
	}
	request, malformed := parseRequest(body)
	patience := time.Duration(0)
	if request.Method == "session.check" && len(request.Params) <= len("{}") {
		patience = pollPatience
	}
	if err = cmp.Or(b.authenticate(c, patience), readErr, malformed); err == nil {
		result, err = b.dispatch(c, request)
	}
	return request.ID, result, err
}

func (b *Broker) authenticate(c *call, patience time.Duration) (err error) {
	scheme, token, _ := strings.Cut(c.Header.Get("Authorization"), " ")
	c.Caller, err = b.Gate.Authenticate(c.Context(), token, patience)
	if err == nil && (!strings.EqualFold(scheme, "Bearer") || c.publisher != "" && c.publisher != c.ID.Publisher()) {
		err = gate.ErrDeadToken
	}
	return err
}

// await takes a slot. The widget may have been stopped while the call waited for it.
func (b *Broker) await(ctx context.Context, c *call, k *kind) error {
	waited, err := c.slots.take(ctx, k, c.Caller)
	if waited && err == nil {
		return b.authenticate(c, 0)
	}
	return err
}

func (b *Broker) dispatch(c *call, request request) (any, error) {
	m, known := methods[request.Method]
	if !known {
		return nil, &rpcError{Code: codeNoMethod, Message: fmt.Sprintf("the server has no method %.80q", request.Method)}
	}
	err := c.require(m.needs)
	if err == nil && m.slot != nil {
		err = b.await(c.Context(), c, m.slot)
	}
	if err != nil {
		return nil, err
	}
	c.params = request.Params
	return m.serve(b, c)
}

func refuse(w http.ResponseWriter, status int, err error) int {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": err.Error()}) // a client that has left is no error of ours
	return status
}
