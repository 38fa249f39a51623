package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
	"github.com/caddywidgets/caddy-widgets/internal/userdata"
)

// JSON-RPC's error codes, and the widget protocol's.
const (
	codeParse      = -32700
	codeBadRequest = -32600
	codeNoMethod   = -32601
	codeBadParams  = -32602

	codeDenied      = 1001
	codeLimit       = 1002
	codeNotFound    = 1003
	codeNetwork     = 1004
	codeUnavailable = 1005
	codeCancelled   = 1006
	codeConflict    = 1008
	codeInternal    = 1099
)

const maxIDBytes = 256

type request struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
}

func parseRequest(body []byte) (request, error) {
	var r request
	err := json.Unmarshal(body, &r)
	if _, syntax := errors.AsType[*json.SyntaxError](err); syntax {
		return request{}, &rpcError{Code: codeParse, Message: "the body is not JSON"}
	}
	badID := len(r.ID) > maxIDBytes || len(r.ID) > 0 && (r.ID[0] == '{' || r.ID[0] == '[')
	if badID {
		r.ID = nil
	}
	if err != nil || badID || r.JSONRPC != "2.0" || r.Method == "" {
		return request{ID: r.ID}, &rpcError{Code: codeBadRequest, Message: `send one request: {"jsonrpc": "2.0", "id": 1, "method": "...", "params": {}}`}
	}
	return r, nil
}

type rpcError struct {
	Code    int            `json:"code"`
	Message string         `json:"message"`
	Data    map[string]any `json:"data,omitempty"`
}

func (e *rpcError) Error() string { return e.Message }

func invalidParams(format string, args ...any) error {
	return &rpcError{Code: codeBadParams, Message: fmt.Sprintf(format, args...)}
}

func overLimit(limit int, format string, args ...any) *rpcError {
	return &rpcError{codeLimit, fmt.Sprintf(format, args...), map[string]any{"limit": limit}}
}

// explain returns what a widget is told of an error.
func (b *Broker) explain(ctx context.Context, err error) *rpcError {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*rpcError](err); ok {
		return known
	}
	if denied, ok := errors.AsType[*safefetch.NotGrantedError](err); ok {
		return &rpcError{codeDenied, denied.Error(), map[string]any{"permission": denied.Permission}}
	}
	if limit, ok := errors.AsType[*userdata.LimitError](err); ok {
		data := map[string]any{"limit": limit.Limit}
		if limit.RetryAfter > 0 {
			data["retryAfterMs"] = limit.RetryAfter.Milliseconds() + 1
		}
		return &rpcError{codeLimit, limit.Message, data}
	}
	if errors.Is(err, userdata.ErrConflict) {
		return &rpcError{Code: codeConflict, Message: err.Error()}
	}
	if errors.Is(err, userdata.ErrInDoubt) {
		return &rpcError{Code: codeUnavailable, Message: err.Error()}
	}
	if ctx.Err() != nil {
		return &rpcError{Code: codeCancelled, Message: "the call was given up"}
	}
	if errors.Is(err, approvals.ErrStale) { // the log has it already
		return &rpcError{Code: codeUnavailable, Message: "the server cannot read its approvals at the moment; try again later"}
	}
	b.OnError(err)
	if errors.Is(err, approvals.ErrStorage) || errors.Is(err, approvals.ErrUnreadable) || errors.Is(err, errAgents) {
		return &rpcError{Code: codeUnavailable, Message: "the server cannot do this at the moment, and its log says why; try again later"}
	}
	return &rpcError{Code: codeInternal, Message: "the server failed; its log says why"}
}

// streamed is a result too large to encode in memory.
type streamed interface {
	writeJSON(w io.Writer)
	close()
}

// respond ignores errors of the writer: a client that has left is no error of ours.
func respond(w io.Writer, id json.RawMessage, result any, failure *rpcError) {
	if id == nil {
		id = json.RawMessage("null")
	}
	member := `,"result":`
	if failure != nil {
		member, result = `,"error":`, failure
	}
	_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":`+string(id)+member)
	if large, ok := result.(streamed); ok {
		large.writeJSON(w)
	} else {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(result)
	}
	_, _ = io.WriteString(w, "}")
}
