package gate

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/copies"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// copyOf returns a package as it is to be stored, with its files from fsys.
func copyOf(pkg *widget.Package, fsys fs.FS) (p approvals.Package, content approvals.Content) {
	p = packageOf(pkg)
	p.Copy, content = copies.Of(fsys, pkg.AllFiles)
	return p, content
}

// Approve approves a widget's package, if it is still exactly the version that the request names.
// A request that names no signer is for an unsigned version.
func (g *Gate) Approve(ctx context.Context, r Request, consent approvals.Consent) error {
	seen := r.applyTo(approvals.Version{ID: r.ID})
	r.Named = Named{&seen.Hash, &seen.Fingerprint}
	return g.decide(ctx, r, func(s status, ledger *approvals.Ledger) error {
		switch err := g.checkApprovable(s, seen); {
		case err != nil:
			return err
		case s.pkgDir != nil && s.found.err != nil:
			return errNotApprovable(r.ID, s.reason)
		case s.pkgDir != nil && s.found.refusal != nil:
			return errNotApprovable(r.ID, s.found.refusal.Error())
		}
		if s.unapproved != nil || !r.matches(s.approved) { // to approve what runs is harmless, unless an update waits
			if err := g.checkNamed(ctx, r, s.unapproved); err != nil {
				return err
			}
		}
		if s.pkgDir != nil {
			if err := g.checkDeclineSeen(ctx, r, s); err != nil {
				return err
			}
			return approveFolder(ctx, ledger, r.Who, s, consent)
		}
		if err := g.checkStoredSecrets(ctx, s.unapproved); err != nil {
			return err
		}
		return ledger.ApproveUpload(ctx, r.Who, seen, consent)
	})
}

// checkDeclineSeen refuses to overrule another approver's decline without a Seq. A declined
// folder keeps its hash, so nothing else shows that the request's maker knows of the decline.
func (g *Gate) checkDeclineSeen(ctx context.Context, r Request, s status) error {
	if r.Seq != nil || s.waiting() == s.unapproved {
		return nil
	}
	trail := trail{g: g, ctx: ctx, id: r.ID}
	decline := trail.latest(approvals.ActionDecline, s.unapproved.Hash)
	if decline == nil || decline.Who == r.Who {
		return trail.err
	}
	return approvals.Refusal(approvals.ErrConflict, "%s; to approve it after all, use the page, run `caddy widgets approve` without --hash, or send the widget's seq", describeEvent(*decline))
}

func approveFolder(ctx context.Context, ledger *approvals.Ledger, who string, s status, consent approvals.Consent) error {
	root, err := os.OpenRoot(s.pkgDir.path)
	if err != nil {
		return err
	}
	defer root.Close()
	// Another writer may swap the files at any moment, so the copy is checked as it is read.
	p, content := copyOf(s.found.pkg, packageFS{root: root})
	err = ledger.Approve(ctx, who, p, content, consent)
	if errors.Is(err, copies.ErrMismatch) {
		return approvals.Refusal(approvals.ErrConflict, "%s changed while it was being approved; look at it again", s.id)
	}
	return err
}

// checkStoredSecrets looks for secrets again, since storage may hold an upload that
// was not checked for them, or one whose approval was revoked. The upload may be nil.
func (g *Gate) checkStoredSecrets(ctx context.Context, upload *approvals.Package) error {
	if upload == nil {
		return nil
	}
	files, err := g.storedFiles(ctx, upload)
	if err != nil {
		return err
	}
	if err := widget.CheckSecrets(files); err != nil {
		return errNotApprovable(upload.ID, err.Error())
	}
	return nil
}

func errNotApprovable(id approvals.ID, reason string) error {
	return approvals.Refusal(approvals.ErrConflict, "%s cannot be approved as it is now: %s", id, reason)
}

// Decline turns down the version that waits.
func (g *Gate) Decline(ctx context.Context, r Request) error {
	return g.decide(ctx, r, func(s status, ledger *approvals.Ledger) error {
		waiting := s.waiting()
		if err := g.checkNamed(ctx, r, waiting); err != nil {
			return err
		}
		if waiting == nil {
			return approvals.Refusal(approvals.ErrConflict, "no version of %s is waiting; to stop one that runs, revoke or disable it", r.ID)
		}
		return ledger.Decline(ctx, r.Who, *waiting)
	})
}

// Revoke withdraws a widget's approval, unless an approve line would keep it running.
func (g *Gate) Revoke(ctx context.Context, r Request) error {
	return g.decide(ctx, r, func(s status, ledger *approvals.Ledger) error {
		if err := g.checkNamed(ctx, r, s.inForce()); err != nil {
			return err
		}
		if s.approved != nil && s.snapshot.Configures(s.approved.Version) {
			return approvals.ConfiguredError(r.ID)
		}
		return ledger.Revoke(ctx, r.Who, r.ID)
	})
}

// SetDisabled turns a widget off or on again.
func (g *Gate) SetDisabled(ctx context.Context, r Request, disabled bool) error {
	return g.decide(ctx, r, func(s status, ledger *approvals.Ledger) error {
		subject := cmp.Or(s.approved, s.unapproved)
		if err := g.checkNamed(ctx, r, subject, s.inForce()); err != nil {
			return err
		}
		return ledger.SetDisabled(ctx, r.Who, cmp.Or(subject, &approvals.Package{Version: approvals.Version{ID: r.ID}}), disabled)
	})
}

// Remove deletes a widget that is no folder, with all that is stored for it.
func (g *Gate) Remove(ctx context.Context, r Request) error {
	return g.decide(ctx, r, func(s status, ledger *approvals.Ledger) error {
		if s.pkgDir != nil {
			return approvals.Refusal(approvals.ErrConflict, "%s is a folder in the server's root, which is only ever read; delete the folder first, or revoke or disable the widget", r.ID)
		}
		record := s.snapshot.Record(r.ID)
		if err := g.checkNamed(ctx, r, cmp.Or(s.inForce(), s.unapproved, record.Last, record.Declined), s.unapproved); err != nil {
			return err
		}
		return ledger.Remove(ctx, r.Who, r.ID)
	})
}

// ForgetKey removes a publisher's pin. If seen is not nil, the pin must be that key.
func (g *Gate) ForgetKey(ctx context.Context, who, publisher string, seen *approvals.Fingerprint, reason string) error {
	if _, err := approvals.ParseID(publisher + ".a"); err != nil {
		seen = nil // it has never had a key, as the ledger will say
	}
	err := g.ledger.With(approvals.Terms{Reason: reason, Require: func(latest *approvals.Snapshot) error {
		if seen != nil && !slices.Contains(latest.Remembered(publisher), *seen) {
			return approvals.Refusal(approvals.ErrKeyChanged, "the key that is remembered for %s is not the one that you saw", publisher)
		}
		return nil
	}}).ForgetKey(ctx, who, publisher)
	if errors.Is(err, approvals.ErrKeyChanged) {
		return g.explainKeyChange(ctx, publisher, err)
	}
	return err
}
