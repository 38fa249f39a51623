package console

import (
	"crypto/hmac"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// A session is "<expiry>.<signature>". It holds no token, works on every node,
// and ends when its approver signs out anywhere or loses their line.
const sessionLength = 12 * time.Hour

func (c *Console) session(snapshot *approvals.Snapshot, holder Holder, host, expiry string) string {
	signOuts := strconv.FormatUint(snapshot.SignOuts(holder.Who), 10)
	return expiry + "." + snapshot.Sign("console-session-v1", hex.EncodeToString(holder.digest[:]), signOuts, strings.ToLower(host), expiry)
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
		expiry, _, _ := strings.Cut(cookie.Value, ".")
		if seconds, err := strconv.ParseInt(expiry, 10, 64); err != nil || time.Now().Unix() >= seconds {
			continue
		}
		for _, holder := range c.Credentials {
			if holder.Role == Approver && hmac.Equal([]byte(cookie.Value), []byte(c.session(snapshot, holder, call.Host, expiry))) {
				call.byCookie = true
				return holder, nil
			}
		}
	}
	return Holder{}, unauthorized(call, "the session has ended; sign in again")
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
	cookie := c.cookie(call.Request)
	cookie.Value = c.session(snapshot, call.Holder, call.Host, strconv.FormatInt(time.Now().Add(sessionLength).Unix(), 10))
	cookie.MaxAge = int(sessionLength.Seconds())
	http.SetCookie(call.w, cookie)
	return c.showSession(call)
}

// signOut keeps the cookie if it cannot end the session, so that its holder can try again.
func (c *Console) signOut(call *call) (any, error) {
	if err := c.Ledger.SignOut(call.Context(), call.Who); err != nil {
		return nil, err
	}
	cookie := c.cookie(call.Request)
	cookie.MaxAge = -1
	http.SetCookie(call.w, cookie)
	return struct{}{}, nil
}
