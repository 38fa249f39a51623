package main

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
)

const (
	maxMessageBytes = 64 << 10 // 8 KiB of text, escaped, and its envelope
	keptMessages    = 200
)

type agent struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	State string `json:"state"`
}

var everyAgent = []agent{{"planner", "Planner", "idle"}, {"builder", "Builder", "working"}}

// message is what Caddy posts. The widget chose only Agent and Text.
type message struct {
	From      string `json:"from"`
	Trust     string `json:"trust"`
	User      string `json:"user"`
	Agent     string `json:"agent"`
	Text      string `json:"text"`
	Sensitive bool   `json:"sensitive"`
}

// agents plays the application's agents: they only keep what they are sent.
type agents struct {
	token string

	mu       sync.Mutex
	messages []message
}

// onlyCaddy keeps anyone else, a widget's net.fetch included, from writing its own envelope.
func (a *agents) onlyCaddy(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+a.token)) != 1 {
			http.Error(w, "send the token of the gate's agents block", http.StatusUnauthorized)
			return
		}
		next(w, r)
	})
}

func (*agents) list(w http.ResponseWriter, _ *http.Request) {
	sendJSON(w, map[string][]agent{"agents": everyAgent})
}

func (a *agents) receive(w http.ResponseWriter, r *http.Request) {
	var m message
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxMessageBytes)).Decode(&m); err != nil {
		http.Error(w, "send a message as JSON of at most 64 KiB", http.StatusBadRequest)
		return
	}
	if !slices.ContainsFunc(everyAgent, func(each agent) bool { return each.ID == m.Agent }) {
		http.Error(w, "there is no such agent", http.StatusNotFound)
		return
	}
	a.mu.Lock()
	a.messages = append(a.messages[max(0, len(a.messages)-keptMessages+1):], m)
	a.mu.Unlock()
	sendJSON(w, map[string]string{"id": rand.Text()})
}

func (a *agents) inbox(w http.ResponseWriter, _ *http.Request, user string) {
	a.mu.Lock()
	all := append([]message{}, a.messages...)
	a.mu.Unlock()
	sendJSON(w, slices.DeleteFunc(all, func(m message) bool { return m.User != user }))
}
