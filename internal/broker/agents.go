package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
)

const (
	maxMessageBytes = 8 << 10
	maxAgentBytes   = 256
	maxAnswerBytes  = 1 << 20
	agentsTimeout   = 30 * time.Second
)

var (
	errAgents   = errors.New("the agents' endpoint failed")
	errNotTaken = fmt.Errorf("%w without taking the request", errAgents)
	errNoAgents = &rpcError{Code: codeUnavailable, Message: "this host has no agents"}
	errNoAgent  = &rpcError{Code: codeNotFound, Message: "there is no such agent; take its id from agents.list"}
)

// Agents is the host application's endpoint for its agents.
type Agents struct {
	url   *url.URL
	token string
	http  *http.Client
}

// NewAgents returns the endpoint at an http(s) URL. The token may be empty.
func NewAgents(address, token string) (*Agents, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		return nil, errors.New("agents needs an http(s) URL with no user name; write agents https://app.example/agents")
	}
	return &Agents{u, strings.TrimSpace(token), &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// ask returns errNoAgent for a 404.
func (a *Agents) ask(ctx context.Context, method string, address *url.URL, body []byte, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, agentsTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if a.token != "" {
		request.Header.Set("Authorization", "Bearer "+a.token)
	}
	response, err := a.http.Do(request)
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return fmt.Errorf("%w: %s", errNotTaken, safefetch.Describe(err))
	} else if err != nil {
		return fmt.Errorf("%w: %s", errAgents, safefetch.Describe(err))
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotFound && method == http.MethodPost:
		return errNoAgent
	case response.StatusCode/100 != 2:
		return fmt.Errorf("%w: it answered %d", errNotTaken, response.StatusCode)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(answer); err != nil {
		return fmt.Errorf("%w: its answer is not the expected JSON of at most 1 MiB: %w", errAgents, err)
	}
	return nil
}

func (b *Broker) agentsList(c *call) (any, error) {
	if b.Agents == nil {
		return nil, errNoAgents
	}
	address := *b.Agents.url
	query := address.Query()
	query.Set("user", c.User)
	address.RawQuery = query.Encode()

	// Whatever else the host knows of an agent is not the widget's to see.
	type agent struct {
		ID    string `json:"id"`
		Name  string `json:"name"`
		State string `json:"state"`
	}
	var list struct {
		Agents []agent `json:"agents"`
	}
	err := b.Agents.ask(c.Context(), http.MethodGet, &address, nil, &list)
	return map[string][]agent{"agents": append([]agent{}, list.Agents...)}, err
}

func (b *Broker) agentsSend(c *call) (any, error) {
	var params struct {
		Agent string `json:"agent"`
		Text  string `json:"text"`
	}
	switch err := c.decode(&params); {
	case b.Agents == nil:
		return nil, errNoAgents
	case err != nil:
		return nil, err
	case params.Agent == "" || len(params.Agent) > maxAgentBytes || params.Text == "":
		return nil, invalidParams("give agent, an id of at most %d bytes, and text", maxAgentBytes)
	case len(params.Text) > maxMessageBytes:
		return nil, overLimit(maxMessageBytes, "a message is at most 8 KiB; shorten it")
	}
	message, err := json.Marshal(map[string]any{
		"from": "widget:" + c.ID, "trust": "unverified", "user": c.User,
		"agent": params.Agent, "text": params.Text, "sensitive": isSensitive(params.Text),
	})
	if err != nil {
		return nil, err
	}

	space, now := b.spaceOf(c), time.Now()
	if err := space.CountMessage(c.Context(), now); err != nil {
		return nil, err
	}
	var receipt struct {
		ID json.RawMessage `json:"id"`
	}
	if err = b.authenticate(c, 0); err == nil { // counting may have waited on another node
		err = b.Agents.ask(c.Context(), http.MethodPost, b.Agents.url, message, &receipt)
		// One that got no answer may have arrived. If it did not count, a widget could hang up on each.
		if !errors.Is(err, errNotTaken) && !errors.Is(err, errNoAgent) {
			return receipt, err
		}
	}
	if failed := space.UncountMessage(context.WithoutCancel(c.Context()), now); failed != nil {
		b.OnError(failed)
	}
	return nil, err
}
