package main

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	maxCommentLength = 2000
	keptComments     = 1000
)

type ticket struct {
	ID       string    `json:"id"`
	Subject  string    `json:"subject"`
	Body     string    `json:"body"`
	Comments []comment `json:"comments"`
}

var sampleTickets = []ticket{
	{ID: "101", Subject: "The CSV export is empty", Body: "Since this morning, an export of last month's orders has only the row of headings. The same orders show on screen."},
	{ID: "102", Subject: "No e-mail to reset a password", Body: "We have asked for a password reset three times, and no e-mail has arrived. It is not in the spam folder."},
	{ID: "103", Subject: "Invoice has the old address", Body: "We moved last week and changed our address, but the latest invoice still has the old one. Can it be issued again?"},
}

type comment struct {
	Text string `json:"text"`

	// Widget is the one that added it, if any.
	Widget string `json:"widget,omitempty"`

	user, ticket string
}

// helpDesk gives every user the same tickets, with comments of their own.
type helpDesk struct {
	mu       sync.Mutex
	comments []comment
}

func (h *helpDesk) list(w http.ResponseWriter, _ *http.Request, user string) {
	tickets := slices.Clone(sampleTickets)
	h.mu.Lock()
	for i, t := range tickets {
		tickets[i].Comments = slices.DeleteFunc(append([]comment{}, h.comments...), func(c comment) bool { return c.user != user || c.ticket != t.ID })
	}
	h.mu.Unlock()
	sendJSON(w, tickets)
}

// addComment is called by the page alone. A widget reaches it through the page's ticket.addComment.
func (h *helpDesk) addComment(w http.ResponseWriter, r *http.Request, user string) {
	c := comment{user: user, ticket: r.PathValue("id")}
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxMessageBytes)).Decode(&c)
	switch {
	case !slices.ContainsFunc(sampleTickets, func(t ticket) bool { return t.ID == c.ticket }):
		http.Error(w, "There is no such ticket.", http.StatusNotFound)
	case err != nil || strings.TrimSpace(c.Text) == "" || utf8.RuneCountInString(c.Text) > maxCommentLength:
		http.Error(w, "A comment needs text, of at most 2,000 characters.", http.StatusBadRequest)
	default:
		h.mu.Lock()
		h.comments = append(h.comments[max(0, len(h.comments)-keptComments+1):], c)
		h.mu.Unlock()
		sendJSON(w, c)
	}
}
