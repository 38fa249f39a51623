package console

import (
	"crypto/hmac"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/sso"
)

// A session holds no token and works on every node. It ends when its approver
// signs out anywhere, or is no longer admitted by the config.
const (
	sessionLifetime = 12 * time.Hour
	sessionPurpose  = "console-session-v2"
)

// session is what the cookie says: which person, or which approver's token.
type session struct {
	Person   *sso.Person `json:"person,omitempty"`
	Token    string      `json:"token,omitempty"` // see tokenMark
	SignOuts uint64      `json:"sign_outs"`
}

// tokenMark stands for a holder's line in the config, and tells nothing of the token.
func tokenMark(snapshot *approvals.Snapshot, holder Holder) string {
	return snapshot.Sign("console-token-v1", holder.Who, string(holder.digest[:]))
}

// signer returns a function that signs text for one purpose, on one host.
func signer(snapshot *approvals.Snapshot, call *call, purpose string) func(string) string {
	return func(text string) string { return snapshot.Sign(purpose, strings.ToLower(call.Host), text) }
}

// setCookie sets a cookie of the form "<expiry>.<content>.<signature>".
func setCookie(call *call, cookie *http.Cookie, content any, lifetime time.Duration, sign func(string) string) {
	data, _ := json.Marshal(content) // it has only strings and numbers
	text := strconv.FormatInt(time.Now().Add(lifetime).Unix(), 10) + "." + base64.RawURLEncoding.EncodeToString(data)
	cookie.Value, cookie.MaxAge = text+"."+sign(text), int(lifetime.Seconds())
	http.SetCookie(call.w, cookie)
}

// readCookie reports whether setCookie made the cookie, and it has not expired.
func readCookie(cookie *http.Cookie, content any, sign func(string) string) bool {
	parts := strings.SplitN(cookie.Value, ".", 3)
	if len(parts) != 3 || !hmac.Equal([]byte(parts[2]), []byte(sign(parts[0]+"."+parts[1]))) {
		return false
	}
	expiry, _ := strconv.ParseInt(parts[0], 10, 64) // it is ours
	data, _ := base64.RawURLEncoding.DecodeString(parts[1])
	return time.Now().Unix() < expiry && json.Unmarshal(data, content) == nil
}

func (c *Console) cookie(r *http.Request) *http.Cookie {
	cookie := &http.Cookie{Name: "widgets-console-" + c.Name, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode}
	// Behind a proxy that ends TLS, only the page knows its scheme.
	cookie.Secure = r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://")
	if r.TLS != nil {
		cookie.Name = "__Host-" + cookie.Name // no other host can set it
	}
	return cookie
}

func (c *Console) readSession(call *call) (Holder, error) {
	const maxCookies = 8
	cookies := call.CookiesNamed(c.cookie(call.Request).Name)
	if len(cookies) == 0 {
		return Holder{}, unauthorized(call, "send a token, as Authorization: Bearer <token>")
	}
	// SameSite lets a sibling subdomain through, even for a GET.
	if site := call.Header.Get("Sec-Fetch-Site"); site == "same-site" || site == "cross-site" {
		return Holder{}, errCrossOrigin
	}
	snapshot, err := c.Ledger.Snapshot()
	if err != nil {
		return Holder{}, err
	}
	for _, cookie := range cookies[:min(len(cookies), maxCookies)] {
		var s session
		if !readCookie(cookie, &s, signer(snapshot, call, sessionPurpose)) {
			continue
		}
		if holder, ok := c.admitted(snapshot, s); ok && s.SignOuts == snapshot.SignOuts(holder.account()) {
			call.byCookie = true
			return holder, nil
		}
	}
	return Holder{}, unauthorized(call, "the session has ended; sign in again")
}

// admitted returns whose session it is, if the config still admits them.
func (c *Console) admitted(snapshot *approvals.Snapshot, s session) (Holder, bool) {
	if s.Person != nil {
		return holderFor(*s.Person), c.SSO != nil && c.SSO.Admits(*s.Person)
	}
	for _, holder := range c.Credentials {
		if holder.Role == Approver && tokenMark(snapshot, holder) == s.Token {
			return holder, true
		}
	}
	return Holder{}, false
}

func (c *Console) showSession(call *call) (any, error) {
	return struct {
		Holder
		Installation string `json:"installation"`
		Catalog      bool   `json:"catalog"`
	}{call.Holder, c.Name, c.Catalog != nil}, nil
}

func (c *Console) signIn(call *call) (any, error) {
	if call.byCookie {
		return nil, unauthorized(call, "a session cannot renew itself; sign in with a token")
	}
	// A sign-out that this node has yet to read would end the new session too.
	_ = c.Ledger.Sync(call.Context()) // the snapshot says whether it is too old
	snapshot, err := c.Ledger.Snapshot()
	if err != nil {
		return nil, err
	}
	s := session{Person: call.person, SignOuts: snapshot.SignOuts(call.account())}
	if call.person == nil {
		s.Token = tokenMark(snapshot, call.Holder)
	}
	setCookie(call, c.cookie(call.Request), s, sessionLifetime, signer(snapshot, call, sessionPurpose))
	return c.showSession(call)
}

// signOut keeps the cookie if it cannot end the session, so that its holder can try again.
func (c *Console) signOut(call *call) (any, error) {
	if err := c.Ledger.SignOut(call.Context(), call.account()); err != nil {
		return nil, err
	}
	cookie := c.cookie(call.Request)
	cookie.MaxAge = -1
	http.SetCookie(call.w, cookie)
	return struct{}{}, nil
}
