package console

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// Role is a kind of credential.
type Role string

// The roles, by their names in a Caddyfile.
const (
	Approver Role = "approver"
	APIKey   Role = "api_key"
)

// Holder is whose a credential is.
type Holder struct {
	Who  string `json:"who"`
	Role Role   `json:"role"`

	digest [sha256.Size]byte
}

// Credentials are the holders, by the SHA-256 of their tokens.
type Credentials map[[sha256.Size]byte]Holder

const maxWhoLength = 100

// Add admits the token that has this digest, in hex.
func (c Credentials) Add(role Role, who, digest string) error {
	if who == "" || utf8.RuneCountInString(who) > maxWhoLength || strings.ContainsFunc(who, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return fmt.Errorf("%s %.120q: a holder's name is 1 to %d printable characters", role, who, maxWhoLength)
	}
	// The message leaves the digest out, since it may be a token pasted by mistake.
	sum, err := hex.DecodeString(digest)
	if err != nil || len(sum) != sha256.Size {
		return fmt.Errorf("%s %s: write the SHA-256 of the token, in 64 hex digits, and never the token; `caddy widgets token` prints such a line", role, who)
	}
	key := [sha256.Size]byte(sum)
	if key == sha256.Sum256(nil) || key == sha256.Sum256([]byte("\n")) {
		return fmt.Errorf("%s %s: this is the SHA-256 of an empty token; make one with `caddy widgets token`", role, who)
	}
	if other, taken := c[key]; taken {
		return fmt.Errorf("%s %s has the same token as %s %s; give each its own", role, who, other.Role, other.Who)
	}
	c[key] = Holder{who, role, key}
	return nil
}

var crossOrigin http.CrossOriginProtection

func (c *Console) authenticate(call *call) (Holder, error) {
	if crossOrigin.Check(call.Request) != nil {
		return Holder{}, errCrossOrigin
	}
	if header := call.Header.Get("Authorization"); header != "" {
		scheme, token, _ := strings.Cut(header, " ")
		if holder, ok := c.Credentials[sha256.Sum256([]byte(strings.TrimSpace(token)))]; ok && strings.EqualFold(scheme, "Bearer") {
			return holder, nil
		}
		// A browser sends other schemes to a basic_auth in front of the console.
		if strings.EqualFold(scheme, "Bearer") {
			return Holder{}, unauthorized(call, "this token is unknown; check it, or have the operator add its line to the Caddyfile")
		}
	}
	return c.readSession(call)
}

var errCrossOrigin = failure(http.StatusForbidden, "another origin cannot use the console; open the console's own page")

func unauthorized(call *call, message string) error {
	call.w.Header().Set("WWW-Authenticate", "Bearer")
	return failure(http.StatusUnauthorized, "%s", message)
}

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
	if err := c.Ledger.Sync(call.Context()); err != nil {
		return nil, err
	}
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
