package gate

import (
	"context"
	"slices"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// Rollback runs the kept version that a request names, unless it has been revoked.
func (g *Gate) Rollback(ctx context.Context, r Request) error {
	if r.Seq == nil { // the kept versions are read outside the decision, so nothing at all may come between
		s, err := g.current(ctx, r.ID)
		if err != nil {
			return g.explainRemoval(ctx, r, err)
		}
		r.Seq = new(s.snapshot.Changed(r.ID))
	}
	return g.decide(ctx, r, func(s status, ledger *approvals.Ledger) error {
		if r.matches(s.approved) {
			return nil
		}
		if err := s.checkRollback(); err != nil {
			return err
		}
		kept, err := g.store.Versions(ctx, r.ID)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(kept, func(p approvals.Package) bool { return r.matches(&p) })
		if i < 0 {
			return approvals.Refusal(approvals.ErrConflict, "that is not among the last %d approved versions of %s, which are the ones kept; upload it, and approve it", approvals.KeptVersions, r.ID)
		}
		if err := widget.CheckDeclared(g.Declared, kept[i].About.Permissions); err != nil {
			return errNotApprovable(r.ID, err.Error())
		}
		trail := trail{g: g, ctx: ctx, id: r.ID}
		if revocation := trail.revocation(&kept[i]); trail.err != nil {
			return trail.err
		} else if revocation != nil {
			return approvals.Refusal(approvals.ErrConflict, "%s, so it needs a new approval; upload it again unless it waits, and approve it", describeEvent(*revocation))
		}
		return ledger.Rollback(ctx, r.Who, kept[i])
	})
}

// checkRollback refuses a widget whose version is not the console's to choose.
func (s status) checkRollback() error {
	switch {
	case s.pkgDir != nil:
		return approvals.Refusal(approvals.ErrConflict, "%s is a folder in the server's root, which is only ever read; to go back, download a version, put its files in the folder, and approve it", s.id)
	case s.approved != nil && s.snapshot.Configures(s.approved.Version):
		return approvals.ConfiguredError(s.id)
	}
	return nil
}
