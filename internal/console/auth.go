package console

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"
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

	// Publishers are the only ones whose widgets it may see or upload. Nil means all.
	Publishers []string `json:"publishers,omitempty"`

	digest [sha256.Size]byte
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
	c[key] = Holder{who, role, publishers, key}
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
