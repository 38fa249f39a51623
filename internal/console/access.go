package console

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// ParsePublishers reads the publishers that a key is limited to, in any letter
// case, and returns them sorted. Only nil means no limit: an empty list may be
// one that a script failed to fill.
func ParsePublishers(role Role, names []string) ([]string, error) {
	switch {
	case names == nil:
		return nil, nil
	case role == Approver:
		return nil, errors.New("only a key can be limited to publishers; leave them out, or make this an API key or a host key")
	case len(names) == 0:
		return nil, errors.New("the list of publishers is empty; name one, or leave the list out to allow all")
	}
	publishers := make([]string, len(names))
	for i, name := range names {
		publishers[i] = strings.ToLower(name)
		if _, err := approvals.ParseID(publishers[i] + ".a"); err != nil {
			return nil, fmt.Errorf("%.80q is not a publisher; write the part of a widget's id before the dot, such as acme for acme.notes, and give each publisher as a word of its own", name)
		}
	}
	slices.Sort(publishers)
	return slices.Compact(publishers), nil
}

// checkPublisher looks at the id alone, so its refusal does not tell whether the widget exists.
func (h Holder) checkPublisher(id approvals.ID) error {
	if h.Publishers.Include(id) {
		return nil
	}
	return failure(http.StatusForbidden, "this key is limited to widgets of %s, and %.80q is not one; check the id, or have the operator add its publisher to the key's line",
		strings.Join(h.Publishers, ", "), id)
}

// checkRole refuses a holder whose role is not among a route's, and names the one to use.
func (h Holder) checkRole(admitted []Role) error {
	var message string
	switch {
	case slices.Contains(admitted, h.Role):
		return nil
	case slices.Contains(admitted, HostKey):
		message = "an API key cannot open sessions or reach users' data; if this is the host's back end, change its api_key line to host_key, or make it a key with `caddy widgets token <who> --host-key`"
	case slices.Contains(admitted, APIKey):
		message = "a host key cannot upload or use the catalog; use an API key, which `caddy widgets token <who> --api-key` makes"
	case h.Role == HostKey:
		message = "a host key can open sessions, but only an approver decides; have an approver do this"
	default:
		message = "an API key can ask, but only an approver decides; have an approver do this"
	}
	return failure(http.StatusForbidden, "%s", message)
}
