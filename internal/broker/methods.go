package broker

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

type method struct {
	needs widget.Permission // if it is the same for every call
	limit *limit            // taken before serve; net.fetch takes its own, so that the wait counts toward its timeout
	serve func(*Broker, *call) (any, error)
}

var methods = map[string]method{
	"session.check": {"", nil, (*Broker).check},

	"storage.get":     {widget.Storage, storageLimit, (*Broker).storageRead},
	"storage.set":     {widget.Storage, storageLimit, (*Broker).storageWrite},
	"storage.delete":  {widget.Storage, storageLimit, (*Broker).storageWrite},
	"storage.list":    {widget.Storage, storageLimit, (*Broker).storageRead},
	"storage.entries": {widget.Storage, storageLimit, (*Broker).storageRead},
	"storage.batch":   {widget.Storage, storageLimit, (*Broker).storageBatch},

	"net.fetch":   {"", nil, (*Broker).fetch},
	"agents.list": {widget.AgentsRead, agentsLimit, (*Broker).agentsList},
	"agents.send": {widget.AgentsSend, agentsLimit, (*Broker).agentsSend},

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

func (c *call) decode(params any) error { return decodeParams(c.params, params) }

func decodeParams(raw json.RawMessage, params any) error {
	if len(raw) == 0 {
		return nil
	}
	err := json.Unmarshal(raw, params)
	if refusal, ok := errors.AsType[*rpcError](err); ok {
		return refusal
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return invalidParams("%.80s cannot be a JSON %.20s", mismatch.Field, mismatch.Value)
	} else if err != nil {
		return invalidParams("params must be an object, whose bodyBase64, if any, is base64")
	}
	return nil
}

func (b *Broker) dispatch(c *call, request request) (any, error) {
	m, known := methods[request.Method]
	if !known {
		return nil, &rpcError{Code: codeNoMethod, Message: fmt.Sprintf("the server has no method %.80q", request.Method)}
	}
	err := c.require(m.needs)
	if err == nil && m.limit != nil {
		err = b.takeSlot(c.Context(), c, m.limit)
	}
	if err != nil {
		return nil, err
	}
	c.method, c.params = request.Method, request.Params
	return m.serve(b, c)
}
