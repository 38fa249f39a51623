package policy

import (
	"net/http"
	"slices"
	"strings"
)

// DropCookieDomains makes each cookie in h host-only, so that one publisher
// cannot set a cookie for the others.
func DropCookieDomains(h http.Header) {
	for i, cookie := range h["Set-Cookie"] {
		parts := strings.Split(cookie, ";")
		attributes := slices.DeleteFunc(parts[1:], func(attribute string) bool {
			name, _, _ := strings.Cut(attribute, "=")
			return strings.EqualFold(strings.TrimSpace(name), "domain")
		})
		h["Set-Cookie"][i] = strings.Join(parts[:1+len(attributes)], ";")
	}
}
