package console

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/sso"
)

// Role is a kind of credential.
type Role string

// The roles, by their names in a Caddyfile.
const (
	Approver Role = "approver"
	APIKey   Role = "api_key"
	HostKey  Role = "host_key"
)

// Holder is whose a credential is.
type Holder struct {
	Who  string `json:"who"`
	Role Role   `json:"role"`

	// Publishers are the only ones whose widgets it may see or upload.
	Publishers approvals.Publishers `json:"publishers,omitempty"`

	// A holder has either a token, or has been signed in by the provider.
	digest [sha256.Size]byte
	person *sso.Person
}

func holderFor(person sso.Person) Holder {
	return Holder{Who: person.Who(), Role: Approver, person: &person}
}

// account is whose sessions a sign-out ends. A person's name may differ from one session to the next.
func (h Holder) account() string {
	if h.person != nil {
		return h.person.Email
	}
	return h.Who
}

// Credentials are the holders, by the SHA-256 of their tokens.
type Credentials map[[sha256.Size]byte]Holder

const maxWhoLength = 100

// Add admits the token that has this digest, in hex.
func (c Credentials) Add(role Role, who, digest string, publishers []string) error {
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
	publishers, err = ParsePublishers(role, publishers)
	if err != nil {
		return fmt.Errorf("%s %s: %w", role, who, err)
	}
	c[key] = Holder{Who: who, Role: role, Publishers: publishers, digest: key}
	return nil
}

var crossOrigin http.CrossOriginProtection

func (c *Console) authenticate(call *call) (Holder, error) {
	if crossOrigin.Check(call.Request) != nil {
		return Holder{}, errCrossOrigin
	}
	// A browser sends other schemes to a basic_auth in front of the console.
	if scheme, token, _ := strings.Cut(call.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return c.holderOf(call, token)
	}
	holder, err := c.readSession(call)
	// All of a browser's tabs share the cookie, and someone else may have signed in with one of them.
	page, _ := url.ParseQuery(call.Header.Get(pageHeader)) // what cannot be read names nobody
	if err == nil && page.Has("who") && page.Get("who") != holder.Who {
		return Holder{}, failure(http.StatusPreconditionFailed, "%s has signed in with this browser since the page was opened; look again", holder.Who)
	}
	return holder, err
}

// pageHeader marks the requests of the console's own page. It is a query, whose "who" is the approver that the page shows.
const pageHeader = "Widgets-Page"

func (c *Console) holderOf(call *call, token string) (Holder, error) {
	holder, ok := c.Credentials[sha256.Sum256([]byte(strings.TrimSpace(token)))]
	if !ok {
		return Holder{}, unauthorized(call, "this token is unknown; check it, or have the operator add its line to the Caddyfile")
	}
	return holder, nil
}

var errCrossOrigin = failure(http.StatusForbidden, "another origin cannot use the console; open the console's own page")

func unauthorized(call *call, message string) error {
	call.w.Header().Set("WWW-Authenticate", "Bearer")
	// At any 401, a browser forgets the password that it has for a basic_auth in front of the console.
	if call.Header.Get(pageHeader) != "" {
		return failure(http.StatusForbidden, "%s", message)
	}
	return failure(http.StatusUnauthorized, "%s", message)
}
