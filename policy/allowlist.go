package policy

import (
	"slices"

	"github.com/dunglas/httpsfv"
)

const (
	allowlistField = "Connection-Allowlist"
	ownOrigin      = httpsfv.Token("response-origin")
)

// closeConnections stops what no CSP directive covers: navigation, preconnect,
// WebRTC and DNS prefetch.
func (p *Policy) closeConnections(allowed []resource) {
	list := httpsfv.InnerList{Items: []httpsfv.Item{httpsfv.NewItem(ownOrigin)}, Params: httpsfv.NewParams()}
	for _, entry := range allowed {
		if pattern := entry.pattern(); !lists(list, pattern) {
			list.Items = append(list.Items, httpsfv.NewItem(pattern))
		}
	}
	// An allowlist permits all redirects or none. A page could navigate to a listed
	// server that redirects anywhere, so only a list with no other server permits them.
	p.allowsRedirect = len(allowed) == 0
	if p.allowsRedirect {
		list.Params.Add("redirects", httpsfv.Token("allow"))
	}
	p.fields = append(p.fields, field{allowlistField, formatAllowlist(list)}, field{"X-Dns-Prefetch-Control", "off"})
}

// allowedByBoth narrows our allowlist to the other servers that theirs has too.
// Browsers enforce only one.
func allowedByBoth(ours, theirs string) string {
	both, other := parseAllowlist(ours), parseAllowlist(theirs)
	both.Items = slices.DeleteFunc(both.Items, func(item httpsfv.Item) bool {
		pattern, isPattern := item.Value.(string)
		return isPattern && !lists(other, pattern)
	})
	return formatAllowlist(both)
}

func lists(list httpsfv.InnerList, pattern string) bool {
	return slices.ContainsFunc(list.Items, func(item httpsfv.Item) bool { return item.Value == pattern })
}

// parseAllowlist returns an empty list for a header that is malformed.
func parseAllowlist(header string) httpsfv.InnerList {
	if members, err := httpsfv.UnmarshalList([]string{header}); err == nil && len(members) > 0 {
		if list, ok := members[0].(httpsfv.InnerList); ok {
			return list
		}
	}
	return httpsfv.InnerList{Params: httpsfv.NewParams()}
}

// formatAllowlist allows no other server if a pattern cannot be written in a header.
func formatAllowlist(list httpsfv.InnerList) string {
	header, err := httpsfv.Marshal(httpsfv.List{list})
	if err != nil {
		return "(" + string(ownOrigin) + ")"
	}
	return header
}
