package main

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
)

// publisher plays the back end of the company that makes example.answers. A real
// one runs elsewhere, and shares nothing with the host but the API key.
type publisher struct {
	apiKey   string
	verifier *oidc.IDTokenVerifier
}

// newPublisher takes its own origin, and that of the gate as its customer has given it.
func newPublisher(origin, gate, apiKey string) *publisher {
	keys := oidc.NewRemoteKeySet(oidc.ClientContext(context.Background(), newClient()), gate+"/_widgets/jwks.json")
	return &publisher{apiKey, oidc.NewVerifier(gate, keys, &oidc.Config{ClientID: origin, SupportedSigningAlgs: []string{oidc.ES256}})}
}

// authenticate returns the publisher's id for the user. The key says which customer calls, and the token which of its users.
func (p *publisher) authenticate(r *http.Request) (user string, err error) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("X-Api-Key")), []byte(p.apiKey)) != 1 {
		return "", errors.New("send the API key as X-Api-Key")
	}
	// This checks the signature, the issuer, the audience and the expiry.
	token, err := p.verifier.Verify(r.Context(), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if err != nil {
		return "", errors.New("send a current identity token for this origin")
	}
	// Another publisher's widget may be granted this origin too.
	var claims struct{ Widget string }
	if token.Claims(&claims) != nil || claims.Widget != "example.answers" {
		return "", errors.New("this API is for the widget example.answers")
	}
	return token.Subject, nil
}

type answer struct {
	Title   string `json:"title"`
	Text    string `json:"text"`
	keyword string
}

var everyAnswer = []answer{
	{"Clear the filters", "An export uses the filters of the saved view, not those on screen. Clear them, and export again.", "export"},
	{"Export a shorter range", "An export of more than 50,000 rows is sent by e-mail. Try one week at a time.", "export"},
	{"Allow our address", "Please ask your administrator to allow our e-mail, and then request a new link.", "e-mail"},
	{"Send a sign-in link", "We can send a link that signs you in once, so that you can choose a new password.", "password"},
	{"Issue it again", "Open Billing, choose the invoice, and press Issue again. It keeps its number.", "invoice"},
}

func (p *publisher) suggest(w http.ResponseWriter, r *http.Request) {
	user, err := p.authenticate(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	var asked struct{ Question string }
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxMessageBytes)).Decode(&asked); err != nil {
		http.Error(w, `send {"question": "..."}, of at most 64 KiB`, http.StatusBadRequest)
		return
	}
	isBeside := func(a answer) bool { return !strings.Contains(strings.ToLower(asked.Question), a.keyword) }
	sendJSON(w, map[string]any{"user": user, "answers": slices.DeleteFunc(slices.Clone(everyAnswer), isBeside)})
}
