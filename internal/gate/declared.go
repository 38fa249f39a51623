package gate

import (
	"cmp"
	"net/http"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// ErrUndeclared is the refusal of an approved version that asks for a permission
// which this configuration does not declare. Its approval stands.
var ErrUndeclared = &Refusal{http.StatusForbidden, "This widget asks for a permission that this host has not declared."}

// invalidateUndeclared makes a widget invalid if the version that would run, or else
// the one that would wait, asks for an undeclared permission.
func (g *Gate) invalidateUndeclared(s status) status {
	p := cmp.Or(s.approved, s.unapproved)
	if p == nil {
		return s
	}
	err := widget.CheckDeclared(g.Declared, p.About.Permissions)
	if err == nil {
		return s
	}
	if s.approved == nil {
		s.unapproved = nil
	}
	if s.state != approvals.Disabled {
		s.state = approvals.Invalid
	}
	s.approved, s.reason = nil, err.Error()
	return s
}

// checkApprovable refuses the version that an approval would be of, if it asks for an undeclared permission.
func (g *Gate) checkApprovable(s status, seen approvals.Version) error {
	packages := s.snapshot.Record(s.id).Kept()
	if s.found != nil && s.found.pkg != nil {
		packages = append(packages, new(packageOf(s.found.pkg)))
	}
	for _, p := range packages {
		if err := widget.CheckDeclared(g.Declared, p.About.Permissions); err != nil && p.Hash == seen.Hash {
			return errNotApprovable(s.id, err.Error())
		}
	}
	return nil
}
