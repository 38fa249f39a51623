package console

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"

	"github.com/caddywidgets/caddy-widgets/internal/sso"
)

const (
	consolePage  = "https://console.test/"
	clientSecret = "the-client-secret"
)

type claims = map[string]any

func verified(email string, more ...any) claims {
	c := claims{"email": email, "email_verified": true}
	for i := 0; i < len(more); i += 2 {
		c[more[i].(string)] = more[i+1]
	}
	return c
}

// signOnTest is a console and a provider that says whatever the test tells it to.
// The browser tests have a real one.
type signOnTest struct {
	testing.TB
	*Console
	provider          *httptest.Server
	idToken, userInfo claims
	key               *ecdsa.PrivateKey
	isDown            bool
	logged            string
}

func newKey(t testing.TB) *ecdsa.PrivateKey {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	return key
}

func newSignOnTest(t testing.TB) *signOnTest {
	t.Helper()
	s := &signOnTest{TB: t, Console: newConsole(t), key: newKey(t), idToken: verified("ada@example.com")}
	published := jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: s.key.Public(), KeyID: "k"}}}
	s.provider = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		issuer, answer := s.provider.URL, any(published)
		w.Header().Set("Content-Type", "application/json")
		// A code is the query of the request that it answers.
		asked, _ := url.ParseQuery(r.PostFormValue("code"))
		switch {
		case s.isDown:
			w.WriteHeader(http.StatusServiceUnavailable)
			answer = claims{"error": r.PostForm.Encode(), "error_description": r.PostForm.Encode()}
		case r.URL.Path == "/.well-known/openid-configuration":
			answer = claims{
				"issuer": issuer, "authorization_endpoint": issuer + "/auth", "token_endpoint": issuer + "/token", "jwks_uri": issuer + "/keys",
				"userinfo_endpoint": issuer + "/me", "id_token_signing_alg_values_supported": []string{oidc.ES256},
			}
		case r.URL.Path == "/me":
			info := claims{"sub": "1"}
			maps.Copy(info, s.userInfo)
			answer = info
		case r.URL.Path == "/token" && oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) != asked.Get("code_challenge"):
			w.WriteHeader(http.StatusBadRequest)
			answer = claims{"error": "invalid_grant"}
		case r.URL.Path == "/token":
			all := claims{"iss": issuer, "aud": "console", "sub": "1", "exp": time.Now().Add(time.Hour).Unix(), "nonce": asked.Get("nonce")}
			maps.Copy(all, s.idToken)
			answer = claims{"access_token": "a", "id_token": oidctest.SignIDToken(s.key, "k", oidc.ES256, asJSON(all))}
		}
		fmt.Fprint(w, asJSON(answer))
	}))
	t.Cleanup(s.provider.Close)
	s.OnError = func(_ *http.Request, _ int, err error) { s.logged += err.Error() }
	s.list([]string{"Ada@Example.com", "kay@example.com"}, []string{"approvers"})
	return s
}

func asJSON(value any) string {
	data, _ := json.Marshal(value) // the tests' values are plain
	return string(data)
}

// list does what a reload does.
func (s *signOnTest) list(emails, groups []string) {
	var err error
	s.SSO, err = sso.New(sso.Settings{Issuer: s.provider.URL, ClientID: "console", ClientSecret: clientSecret, Emails: emails, Groups: groups})
	must(s.TB, err)
}

func (s *signOnTest) post(step string, body claims, cookie string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodPost, consolePage+"sign-in/"+step, strings.NewReader(asJSON(body))), httptest.NewRecorder()
	r.Header.Set("Cookie", cookie)
	s.ServeHTTP(w, r)
	return w
}

func lastCookie(w *httptest.ResponseRecorder) string {
	values := w.Header().Values("Set-Cookie")
	cookie, _, _ := strings.Cut(values[len(values)-1], ";")
	return cookie
}

// begin returns what the provider would send the browser back with, and the browser's cookie.
func (s *signOnTest) begin() (answer claims, cookie string) {
	s.Helper()
	w := s.post("begin", claims{"page": consolePage}, "")
	var begun struct{ Address string }
	must(s.TB, json.Unmarshal(w.Body.Bytes(), &begun))
	address, err := url.Parse(begun.Address)
	must(s.TB, err)
	return claims{"state": address.Query().Get("state"), "code": address.RawQuery}, lastCookie(w)
}

func (s *signOnTest) signOn() *httptest.ResponseRecorder {
	answer, cookie := s.begin()
	return s.post("finish", answer, cookie)
}

func (s *signOnTest) want(what string, got *httptest.ResponseRecorder, status int, text string) {
	s.Helper()
	if got.Code != status || !strings.Contains(got.Body.String(), text) {
		s.Errorf("%s: got %d %s, want %d and %s", what, got.Code, got.Body, status, text)
	}
}

func (s *signOnTest) use(method, cookie string, headers ...string) *httptest.ResponseRecorder {
	return ask(s.Console, method, consolePage+"api/session", append(headers, "Cookie: "+cookie)...)
}

func TestSingleSignOnAdmitsOnlyListedPeopleWithVerifiedAddresses(t *testing.T) {
	s := newSignOnTest(t)
	const ada, other = "ada@example.com", "other@example.com"
	for what, c := range map[string]struct {
		idToken, userInfo claims
		status            int
		text              string
	}{
		"listed":                 {verified(ada, "name", "Ada King"), nil, 200, `"ada@example.com (Ada King)"`},
		"in capitals":            {verified("ADA@EXAMPLE.COM"), nil, 200, `"ada@example.com"`},
		"with a Kelvin sign":     {verified("\u212aay@example.com"), nil, 403, "may not approve"},
		"not listed":             {verified(other), nil, 403, "other@example.com may not approve"},
		"verified, as a string":  {verified(ada, "email_verified", "true"), nil, 200, ada},
		"not verified":           {verified(ada, "email_verified", false), nil, 403, "is verified"},
		"not, as a string":       {verified(ada, "email_verified", "false"), nil, 403, "is verified"},
		"no word of it":          {claims{"email": ada}, nil, 403, "is verified"},
		"another is verified":    {claims{"email": ada}, verified(other), 403, "other@example.com may not"},
		"verified, but not what": {claims{"email": ada}, claims{"email_verified": true}, 403, "is verified"},
		"all at userinfo":        {nil, verified(ada, "given_name", "Ada", "family_name", "King"), 200, "(Ada King)"},
		"another's userinfo":     {nil, verified(ada, "sub", "2"), 502, "cannot be used"},
		"in a group":             {verified(other, "groups", []any{7, "staff", "approvers"}), nil, 200, other},
		"one group, as a string": {verified(other, "groups", "approvers"), nil, 200, other},
		"groups at userinfo":     {verified(other, "name", "O"), claims{"groups": []any{"approvers"}}, 200, other},
		"a group in capitals":    {verified(other, "groups", "Approvers"), nil, 403, "another letter case"},
		"a group, unverified":    {claims{"email": other, "groups": "approvers"}, nil, 403, "is verified"},
		"an approver as address": {verified("approver", "groups", "approvers"), nil, 403, "no e-mail address"},
		"named as the config":    {verified(ada, "name", "Caddyfile"), nil, 200, `"ada@example.com (Caddyfile)"`},
		"named as two people":    {verified(ada, "name", "A)\n\u202ekay@example.com (K"), nil, 200, `"ada@example.com (A kay example.com K)"`},
		"for another client":     {verified(ada, "aud", "other"), nil, 502, "cannot be used"},
		"from another issuer":    {verified(ada, "iss", "https://other.test"), nil, 502, "cannot be used"},
		"expired":                {verified(ada, "exp", 1), nil, 502, "cannot be used"},
		"for another sign-in":    {verified(ada, "nonce", "other"), nil, 403, "another sign-in"},
	} {
		s.idToken, s.userInfo = c.idToken, c.userInfo
		got := s.signOn()
		s.want(what, got, c.status, c.text)
		if hasSession := s.use(http.MethodGet, lastCookie(got)).Code == http.StatusOK; hasSession != (c.status == http.StatusOK) {
			t.Errorf("%s: a session is %t", what, hasSession)
		}
	}
	s.idToken, s.userInfo = verified(ada, "groups", "approvers"), nil
	s.list(nil, nil)
	s.want("with nobody listed", s.signOn(), 403, "may not approve")
	s.list([]string{ada}, nil)
	s.key = newKey(t)
	s.want("signed by another key", s.signOn(), 502, "cannot be used")
}

func TestASignOnFinishesOnlyInTheBrowserThatBeganIt(t *testing.T) {
	s := newSignOnTest(t)
	answer, cookie := s.begin()
	otherAnswer, otherCookie := s.begin()
	name, value, _ := strings.Cut(cookie, "=")
	_, otherValue, _ := strings.Cut(otherCookie, "=")
	s.want("no cookie", s.post("finish", answer, ""), 403, "not begun in this browser")
	s.want("another's cookie", s.post("finish", answer, otherCookie), 403, "not begun in this browser")
	s.want("another's cookie, renamed", s.post("finish", answer, name+"="+otherValue), 403, "not begun in this browser")
	s.want("a later expiry", s.post("finish", answer, name+"=9"+value), 403, "not begun in this browser")
	s.want("a stolen code", s.post("finish", claims{"state": otherAnswer["state"], "code": answer["code"]}, otherCookie), 403, "has expired or has been used")
	s.want("an attempt as a session", s.use(http.MethodGet, "__Host-widgets-console-default="+value), 401, "")
	s.want("two tabs of one browser", s.post("finish", answer, cookie+"; "+otherCookie), 200, "ada@")

	for _, page := range []string{"https://other.test/", "https://console.test@other.test/", "https://console.test/?next=1", "javascript://console.test/", "//console.test/"} {
		s.want(page, s.post("begin", claims{"page": page}, ""), 400, "the page is not on")
	}
	s.want("from another origin", ask(s.Console, http.MethodPost, consolePage+"sign-in/finish", "Origin: https://other.test"), 403, "another origin")
}

func TestASignOnEndsWithItsListingOrASignOut(t *testing.T) {
	s := newSignOnTest(t)
	byAddress := lastCookie(s.signOn())
	s.idToken = verified("other@example.com", "groups", "approvers")
	byGroup := lastCookie(s.signOn())

	s.list([]string{"ada@example.com"}, []string{"others"})
	s.want("still listed", s.use(http.MethodGet, byAddress), 200, "ada@")
	s.want("group removed", s.use(http.MethodGet, byGroup), 401, "has ended")
	s.list(nil, []string{"approvers"})
	s.want("address removed", s.use(http.MethodGet, byAddress), 401, "has ended")

	s.idToken["name"] = "A new name"
	renamed := lastCookie(s.signOn())
	s.want("before signing out", s.use(http.MethodGet, byGroup), 200, "other@")
	s.want("signing out", s.use(http.MethodDelete, renamed), 200, "")
	s.want("under the old name", s.use(http.MethodGet, byGroup), 401, "has ended")

	again := lastCookie(s.signOn())
	s.want("signed in again", s.use(http.MethodGet, again), 200, "other@")
	s.SSO = newSignOnTest(t).SSO
	s.want("another provider", s.use(http.MethodGet, again), 401, "has ended")
	s.SSO = nil
	s.want("no provider", s.use(http.MethodGet, again), 401, "has ended")
}

func TestAProviderThatIsDownStopsOnlySignOnsAndLogsNoSecret(t *testing.T) {
	s := newSignOnTest(t)
	s.isDown = true
	s.want("beginning", s.post("begin", claims{"page": consolePage}, ""), 502, "sign in with a token")
	s.want("a token", s.post("token", claims{"token": "approver"}, ""), 200, "approver")
	s.isDown = false
	answer, cookie := s.begin()
	s.isDown = true // and repeats the request in its answer
	s.want("finishing", s.post("finish", answer, cookie), 502, "sign in with a token")
	if !strings.Contains(s.logged, "answered 503") || strings.Contains(s.logged, clientSecret) {
		t.Errorf("the log has %s", s.logged)
	}
	s.isDown = false
	s.want("once it is back", s.signOn(), 200, "ada@")
}

func TestThePageActsOnlyAsTheApproverThatItShows(t *testing.T) {
	s := newSignOnTest(t)
	s.want("an API key", s.post("token", claims{"token": "api_key"}, ""), 403, "only an approver")
	s.want("no token", s.post("token", nil, ""), 401, "unknown")
	cookie := lastCookie(s.post("token", claims{"token": "approver"}, ""))
	s.want("as another", s.use(http.MethodDelete, cookie, "Widgets-Page: who=other"), 412, "approver has signed in")
	s.want("as itself", s.use(http.MethodDelete, cookie, "Widgets-Page: who=approver"), 200, "")
}
