package widget

import (
	"strings"
	"testing"
)

func TestNetPermissionIsShownAsTheOriginThatItGrants(t *testing.T) {
	for written, want := range map[string]string{
		"https://api.example.com":     "https://api.example.com",
		"HTTPS://API.Example.com:443": "https://api.example.com",
		"https://*.example.co.uk":     "https://*.example.co.uk",
		"https://*.acme.github.io":    "https://*.acme.github.io",
		"http://localhost:11434":      "http://localhost:11434",
		"http://192.0.2.1:8080":       "http://192.0.2.1:8080",
		"http://[2001:DB8:0::1]:80":   "http://[2001:db8::1]",
		"https://аpple.com":           "https://xn--pple-43d.com", // a Cyrillic first letter
	} {
		got, err := parsePermission(Permission(netPrefix + written))
		must(t, err)
		origin, ok := got.Origin()
		if string(got) != netPrefix+want || !ok || origin.String() != want || !strings.Contains(got.Text(), want) {
			t.Errorf("%s: got %s, %v, %q", written, got, origin, got.Text())
		}
	}
}

func TestNetPermissionThatIsNotOneOwnersOriginIsInvalid(t *testing.T) {
	for want, origins := range map[string][]string{
		"nothing after it": {"", "*", "example.com", "wss://example.com", "https://example.com/", "https://example.com/v1", "https://example.com:*"},
		"not an origin":    {"https://*", "https://a.*.com", "https://me@example.com", "https://example.com?q", "https://example.com:0", "http://0x7f.1"},
		"public suffix":    {"https://*.com", "https://*.CO.UK", "https://*.github.io", "https://*.kawasaki.jp", "http://*.localhost"},
		"an IP address":    {"http://*.192.0.2.1"},
		"IPv6":             {"http://[192.0.2.1]", "http://[:::]", "http://[2001:db8::1]:70000"},
	} {
		for _, origin := range origins {
			_, err := parsePermission(Permission(netPrefix + origin))
			wantError(t, err, want)
		}
	}
}

func TestEachNamedPermissionHasWordsOfItsOwn(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []Permission{"storage", "files", "clipboard:write", "links:open", "panes", "agents:read", "agents:send", "identity"} {
		permission, err := parsePermission(name)
		must(t, err)
		text := permission.Text()
		if _, isNet := permission.Origin(); isNet || seen[text] || strings.HasPrefix(text, "Unknown") {
			t.Errorf("%s: %q", name, text)
		}
		seen[text] = true
	}
}
