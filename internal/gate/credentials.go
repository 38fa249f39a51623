package gate

import (
	"fmt"
	"slices"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// keyChanged reports a version that may be someone else's under its publisher's name.
// Secrets and identities go by the id, so such a version gets neither. An approve
// line is the word of the operator, whose secrets they are.
func keyChanged(v approvals.Version, snapshot *approvals.Snapshot) bool {
	return snapshot.Signature(v) == approvals.KeyChanged && !snapshot.Configures(v)
}

// credentialWarnings tell an approver of each secret that a package can use.
func (g *Gate) credentialWarnings(p *approvals.Package, snapshot *approvals.Snapshot) (warnings []string) {
	for _, s := range g.Secrets[p.ID] {
		if s.IsGranted(p.About.Permissions) {
			warnings = append(warnings, fmt.Sprintf("This widget will use a secret of this server, in the %s header of its requests to %s. It cannot read the secret, but can do there all that the secret allows.", s.Header, s.Origin))
		}
	}
	if (len(warnings) > 0 || slices.Contains(p.About.Permissions, string(widget.Identity))) && keyChanged(p.Version, snapshot) {
		warnings = append(warnings, "Its requests with a secret or an identity are refused while another key is remembered for "+p.ID.Publisher()+".")
	}
	return warnings
}
