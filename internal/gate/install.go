package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// ErrInvalid matches the refusal of a zip that is no valid package.
var ErrInvalid = errors.New("the package is invalid")

type invalidError struct{ error }

func (e invalidError) Unwrap() []error { return []error{ErrInvalid, e.error} }

// Conditions are what an upload must meet beside being a valid package.
type Conditions struct {
	// Check, if set, must pass the package.
	Check func(*widget.Package) error

	// Replaces, if set, is the hash of the only waiting upload that this one may replace, or empty for none.
	Replaces *approvals.Hash
}

// ReplaceError refuses an upload that would have replaced one which its sender did not name.
type ReplaceError struct {
	ID       approvals.ID `json:"id"`
	Waiting  *Version     `json:"waiting"`
	Uploader string       `json:"uploader,omitempty"`
	Uploaded *Version     `json:"uploaded"`
}

func (e *ReplaceError) Error() string {
	return fmt.Sprintf("%s %s is waiting, and this upload would delete it; to do that, send replaces=%s", e.ID, e.Waiting.Version, e.Waiting.Hash)
}

func (e *ReplaceError) Unwrap() error { return approvals.ErrConflict }

// Upload is a package that has been installed.
type Upload struct {
	approvals.Version

	// Deleted is the number of the waiting version that it deleted, if any.
	Deleted string
}

// Install keeps the package in a zip as an upload. It
// approves nothing. The conditions may be nil, and the zip must not change meanwhile.
func (g *Gate) Install(ctx context.Context, who string, zip *io.SectionReader, conditions *Conditions) (none Upload, _ error) {
	conditions = cmp.Or(conditions, &Conditions{})
	pkg, files, err := unpack(zip)
	if err != nil {
		return none, err
	}
	defer files.kept.Close()
	if conditions.Check != nil {
		err = conditions.Check(pkg)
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
	p, content := copyOf(pkg, files)
	upload := Upload{Version: p.Version}
	ledger := g.ledger.With(approvals.Terms{Require: func(latest *approvals.Snapshot) error {
		waiting := latest.DisplacedBy(p.Version)
		if waiting == nil {
			return nil
		}
		if conditions.Replaces == nil || *conditions.Replaces == waiting.Hash {
			upload.Deleted = waiting.About.Version
			return nil
		}
		uploaded := p
		uploaded.InPlaceOf = waiting.About.Version
		return &ReplaceError{id, g.describe(waiting, latest), waiting.Uploader, g.describe(&uploaded, latest)}
	}})
	err = ledger.Install(ctx, who, p, content)
	return upload, err
}
