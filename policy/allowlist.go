package policy

import (
	"slices"
	"strings"
)

const (
	allowlistField = "Connection-Allowlist"
	ownOrigin      = "response-origin"
)

// closeConnections stops what no CSP directive covers: navigation, preconnect,
// WebRTC and DNS prefetch.
func (p *Policy) closeConnections(allowed []resource) {
	patterns := []string{ownOrigin}
	for _, entry := range allowed {
		if pattern := entry.pattern(); !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
	}
	allowlist := "(" + strings.Join(patterns, " ") + ")"
	// An allowlist permits all redirects or none. A page could navigate to a listed
	// server that redirects anywhere, so only a list with no other server permits them.
	p.allowsRedirect = len(allowed) == 0
	if p.allowsRedirect {
		allowlist += ";redirects=allow"
	}
	p.fields = append(p.fields, field{allowlistField, allowlist}, field{"X-Dns-Prefetch-Control", "off"})
}

// allowedByBoth narrows our allowlist to the other servers that theirs has too.
// Browsers enforce only one.
func allowedByBoth(ours, theirs string) string {
	patterns := func(list string) (patterns []string, parameters string) {
		end := max(0, strings.LastIndexByte(list, ')'))
		return strings.Fields(strings.TrimLeft(list[:end], "( ")), list[end:]
	}
	own, parameters := patterns(ours)
	other, _ := patterns(theirs)
	both := slices.DeleteFunc(own, func(pattern string) bool { return pattern != ownOrigin && !slices.Contains(other, pattern) })
	return "(" + strings.Join(both, " ") + parameters
}
