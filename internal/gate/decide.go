package gate

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/copies"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// ErrInvalid matches the refusal of a zip that is no valid package.
var ErrInvalid = errors.New("the package is invalid")

type invalidError struct{ error }

func (e invalidError) Unwrap() []error { return []error{ErrInvalid, e.error} }

// Install keeps the package in a zip as an upload, and returns its version. It
// approves nothing. If there is a check, the package must pass it too.
// The zip must not change meanwhile.
func (g *Gate) Install(ctx context.Context, who string, zip *io.SectionReader, check func(*widget.Package) error) (none approvals.Version, _ error) {
	fsys, err := widget.OpenZip(zip, zip.Size())
	if err != nil {
		return none, invalidError{err}
	}
	pkg, err := widget.Read(fsys)
	if err == nil && check != nil {
		err = check(pkg)
	}
	if err == nil {
		err = widget.CheckDeclared(g.Declared, pkg.Manifest.Permissions)
	}
	if err != nil {
		return none, invalidError{err}
	}
	id := pkg.Manifest.ID
	if g.packages.has(id) {
		return none, approvals.Refusal(approvals.ErrConflict, "%s is a folder in the server's root, which an upload cannot replace; update the folder, or give the upload another id", id)
	}
	p, content := copyOf(pkg, fsys)
	return p.Version, g.ledger.Install(ctx, who, p, content)
}

// copyOf returns a package as it is to be stored, with its files from fsys.
func copyOf(pkg *widget.Package, fsys fs.FS) (p approvals.Package, content approvals.Content) {
	p = packageOf(pkg)
	p.Copy, content = copies.Of(fsys, pkg.AllFiles)
	return p, content
}

// current is lookUp after catching up with the other nodes, as a decision needs.
func (g *Gate) current(ctx context.Context, id approvals.ID) (status, error) {
	if err := g.ledger.Sync(ctx); err != nil {
		return status{}, err
	}
	return g.lookUp(id)
}

// Approve approves a widget's package, if it is still exactly the version that was seen.
func (g *Gate) Approve(ctx context.Context, who string, seen approvals.Version, consent approvals.Consent) error {
	s, err := g.current(ctx, seen.ID)
	if err == nil {
		err = g.checkApprovable(s, seen)
	}
	switch {
	case err != nil:
		return err
	case s.slot == nil:
		return g.approveUpload(ctx, who, s, seen, consent)
	case s.found.err != nil:
		return errNotApprovable(seen.ID, s.reason)
	case s.found.secrets != nil:
		return errNotApprovable(seen.ID, s.found.secrets.Error())
	}
	if err := approvals.CheckSeen(seen, s.found.version); err != nil {
		return err
	}

	root, err := os.OpenRoot(s.slot.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	// Another writer may swap the files at any moment, so the copy is checked as it is read.
	p, content := copyOf(s.found.pkg, packageFS{root: root})
	err = g.ledger.Approve(ctx, who, p, content, consent)
	if errors.Is(err, copies.ErrMismatch) {
		return approvals.Refusal(approvals.ErrConflict, "%s changed while it was being approved; look at it again", seen.ID)
	}
	return err
}

// approveUpload looks for secrets again, since storage may hold an upload that
// was not checked for them, or one whose approval was revoked.
func (g *Gate) approveUpload(ctx context.Context, who string, s status, seen approvals.Version, consent approvals.Consent) error {
	if s.unapproved != nil && s.unapproved.Version == seen {
		files, err := g.storedFiles(ctx, s.unapproved)
		if g.overtaken(ctx, s.snapshot, err) {
			return g.Approve(ctx, who, seen, consent)
		} else if err != nil {
			return err
		}
		if err := widget.CheckSecrets(files); err != nil {
			return errNotApprovable(seen.ID, err.Error())
		}
	}
	return g.ledger.ApproveUpload(ctx, who, seen, consent)
}

func errNotApprovable(id approvals.ID, reason string) error {
	return approvals.Refusal(approvals.ErrConflict, "%s cannot be approved as it is now: %s", id, reason)
}

// Decline turns down the version that waits, if it passes the check.
func (g *Gate) Decline(ctx context.Context, who string, id approvals.ID, check func(approvals.Version) error) error {
	s, err := g.current(ctx, id)
	if err != nil {
		return err
	}
	waiting := s.waiting()
	if waiting == nil {
		return approvals.Refusal(approvals.ErrConflict, "no version of %s is waiting; to stop one that runs, revoke or disable it", id)
	}
	if err := check(waiting.Version); err != nil {
		return err
	}
	return g.ledger.Decline(ctx, who, *waiting)
}

// Revoke withdraws a widget's approval, unless an approve line would keep it running.
func (g *Gate) Revoke(ctx context.Context, who string, id approvals.ID) error {
	s, err := g.current(ctx, id)
	if err != nil {
		return err
	}
	if s.approved != nil && s.snapshot.Configures(s.approved.Version) {
		return approvals.ConfiguredError(id)
	}
	return g.ledger.Revoke(ctx, who, id)
}

// SetDisabled turns a widget off or on again.
func (g *Gate) SetDisabled(ctx context.Context, who string, id approvals.ID, disabled bool) error {
	s, err := g.current(ctx, id)
	if err != nil {
		return err
	}
	subject := cmp.Or(s.approved, s.unapproved, &approvals.Package{Version: approvals.Version{ID: id}})
	return g.ledger.SetDisabled(ctx, who, subject, disabled)
}

// Remove deletes a widget that is no folder, with all that is stored for it.
func (g *Gate) Remove(ctx context.Context, who string, id approvals.ID) error {
	s, err := g.current(ctx, id)
	if err != nil {
		return err
	}
	if s.slot != nil {
		return approvals.Refusal(approvals.ErrConflict, "%s is a folder in the server's root, which is only ever read; delete the folder first, or revoke or disable the widget", id)
	}
	return g.ledger.Remove(ctx, who, id)
}
