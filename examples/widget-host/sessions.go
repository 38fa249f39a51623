package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
)

const maxSessionBytes = 1 << 20

// offered are the widgets that this application's users may open.
var offered = []string{"example.answers", "example.notes", "example.dashboard", "example.messenger"}

// sessions opens widget sessions. The host key never leaves it.
type sessions struct {
	console, hostKey string
	client           *http.Client
}

func newSessions(console, hostKey string) *sessions {
	return &sessions{console, hostKey, newClient()}
}

func newClient() *http.Client {
	return &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DialContext: dial}}
}

// dial sends *.localhost to loopback, as browsers do and resolvers may not.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	if host, port, _ := net.SplitHostPort(address); strings.HasSuffix(host, ".localhost") {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (s *sessions) open(w http.ResponseWriter, r *http.Request, user string) {
	id := r.PathValue("id")
	if !slices.Contains(offered, id) {
		http.Error(w, "this application offers no such widget", http.StatusNotFound)
		return
	}
	response, err := s.ask(r.Context(), id, user)
	if err != nil {
		log.Print(err)
		http.Error(w, "the widget server cannot be reached; try again later", http.StatusBadGateway)
		return
	}
	defer response.Body.Close()

	answer, err := io.ReadAll(io.LimitReader(response.Body, maxSessionBytes))
	if err != nil || response.StatusCode != http.StatusCreated {
		log.Printf("no session for %s: %s %.500q", id, response.Status, answer)
		http.Error(w, "it is not running; ask an approver to look at it in the console", http.StatusBadGateway)
		return
	}
	sendJSON(w, json.RawMessage(answer))
}

func (s *sessions) ask(ctx context.Context, id, user string) (*http.Response, error) {
	body, _ := json.Marshal(map[string]string{"user": user}) // strings cannot fail
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.console+"/api/widgets/"+id+"/sessions", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.hostKey)
	request.Header.Set("Content-Type", "application/json")
	return s.client.Do(request)
}
