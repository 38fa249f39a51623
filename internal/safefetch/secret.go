package safefetch

import (
	"encoding/json"
	"errors"
	"html"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const (
	maxSecretBytes = 8 << 10

	// minKeyBytes keeps a part such as a region's name from making ordinary answers fail.
	minKeyBytes = 8
)

// Secret is a header that a widget's requests to one origin carry, and that the widget never sees.
type Secret struct {
	Origin, Header string

	value     string
	spellings []string // in which an answer may give it away
}

// NewSecret returns a secret without a value. Its errors quote nothing, since
// a value may have been written in the place of the origin or the header.
func NewSecret(origin, header string) (Secret, error) {
	u, err := url.Parse(origin)
	s := Secret{Origin: OriginOf(origin), Header: http.CanonicalHeaderKey(header)}
	switch {
	case err != nil || s.Origin == "" || !strings.EqualFold(strings.TrimSuffix(origin, "/"), u.Scheme+"://"+u.Host):
		return Secret{}, errors.New("its origin is not understood; write exactly one, such as https://api.example.com, with no wildcard or path")
	case u.Scheme == "http" && !isLocal(u.Hostname()):
		return Secret{}, errors.New("it would cross the internet unencrypted; write an https:// origin, or else localhost or a private IP address")
	case !httpguts.ValidHeaderFieldName(header) || isServersHeader(s.Header) || s.Header == "Accept-Encoding":
		return Secret{}, errors.New("its header is not one that can be added; write a name such as Authorization or X-Api-Key, with no colon")
	}
	return s, nil
}

// isLocal reports a host at which [Client.check] allows no public address.
func isLocal(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && !isPublic(ip.Unmap())
}

// WithValue returns s with the header's value. No answer may hold the last word of
// any of its parts, as the token is in "Bearer token", unless that is short and another is longer.
func (s Secret) WithValue(value string, parts ...string) (Secret, error) {
	var keys []string
	longest := 0
	for _, part := range parts {
		if words := strings.Fields(part); len(words) > 0 {
			key := words[len(words)-1]
			keys = append(keys, key)
			longest = max(longest, len(key))
		}
	}
	if len(keys) == 0 || len(value) > maxSecretBytes || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
		return Secret{}, errors.New("its value is empty, too long or not plain text; give one line of ASCII, of at most 8 KiB")
	}
	s.value = value
	for _, key := range keys {
		if len(key) >= min(longest, minKeyBytes) {
			s.spellings = append(s.spellings, spellingsOf(key)...)
		}
	}
	slices.Sort(s.spellings)
	s.spellings = slices.Compact(s.spellings)
	return s, nil
}

func spellingsOf(key string) []string {
	quoted, _ := json.Marshal(key) // a string cannot fail
	inJSON := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(key)
	return []string{key, inJSON, strings.ReplaceAll(inJSON, "/", `\/`), string(quoted[1 : len(quoted)-1]), url.QueryEscape(key), url.PathEscape(key), html.EscapeString(key)}
}

// Sets reports whether a header's name is the secret's. Servers that follow CGI take _ for - (RFC 3875 §4.1.18).
func (s Secret) Sets(name string) bool {
	return strings.EqualFold(strings.ReplaceAll(name, "_", "-"), strings.ReplaceAll(s.Header, "_", "-"))
}

// SecretsFor returns those of the secrets that are for an origin.
func SecretsFor(secrets []Secret, origin string) []Secret {
	return slices.DeleteFunc(slices.Clone(secrets), func(s Secret) bool { return s.Origin != origin })
}

// IsGranted reports whether a widget with these permissions can reach the secret's origin.
func (s Secret) IsGranted(permissions []string) bool {
	u, err := url.Parse(s.Origin)
	return err == nil && checkGranted(u, permissions) == nil
}

// secretTransport carries one call and its redirects. It adds the secrets below
// http.Client, which would copy them from each request to the next.
type secretTransport struct {
	next    http.RoundTripper
	secrets []Secret

	origin  string // of the first request
	hasLeft bool   // and a redirect back does not count, since another origin chose it
}

func (t *secretTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	origin := request.URL.Scheme + "://" + request.URL.Host // checkGranted has made it canonical
	t.hasLeft = t.hasLeft || origin != t.origin
	request = request.Clone(request.Context())
	secrets := SecretsFor(t.secrets, origin)
	for name := range request.Header {
		if slices.ContainsFunc(secrets, func(s Secret) bool { return s.Sets(name) }) {
			delete(request.Header, name)
		}
	}
	if t.hasLeft || len(secrets) == 0 {
		return t.next.RoundTrip(request)
	}

	request.Header.Del("Range") // or an echo could be read in pieces
	var sent echoes
	for _, s := range secrets {
		request.Header.Set(s.Header, s.value)
		sent = append(sent, s.spellings...)
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, sent.filter(err)
	}
	return sent.screen(response)
}
