package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
	if err != nil {
		return fmt.Errorf("%w: %s", errAgents, safefetch.Describe(err))
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotFound && method == http.MethodPost:
		return errNoAgent
	case response.StatusCode/100 != 2:
		return fmt.Errorf("%w: it answered %d", errAgents, response.StatusCode)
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
	if err := b.spaceOf(c).CountMessage(c.Context()); err != nil {
		return nil, err
	}
	if err := b.authenticate(c, 0); err != nil { // counting may have waited on another node
		return nil, err
	}
	message, err := json.Marshal(map[string]any{
		"from": "widget:" + c.ID, "trust": "unverified", "user": c.User,
		"agent": params.Agent, "text": params.Text, "sensitive": isSensitive(params.Text),
	})
	if err != nil {
		return nil, err
	}
	var receipt struct {
		ID json.RawMessage `json:"id"`
	}
	err = b.Agents.ask(c.Context(), http.MethodPost, b.Agents.url, message, &receipt)
	return receipt, err
}
