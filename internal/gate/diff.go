package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/compare"
	"github.com/caddywidgets/caddy-widgets/internal/copies"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// Diff is what approving a widget's newest version would change.
type Diff struct {
	compare.Addresses

	ID   string   `json:"id"`
	From *Version `json:"from"` // the last approved version, if it is known
	To   *Version `json:"to"`

	Permissions struct {
		Added   []Permission `json:"added"`
		Removed []Permission `json:"removed"`
	} `json:"permissions"`

	Files []compare.Change `json:"files"`
}

// tree is one side of a diff. If its bytes were not kept, read is nil.
type tree struct {
	files []widget.File
	read  func(path string) ([]byte, error)
}

// Diff compares a widget's newest version with its last approved one. If only
// is not empty, it is the one file to compare.
func (g *Gate) Diff(ctx context.Context, id approvals.ID, only string) (*Diff, error) {
	s, err := g.current(ctx, id)
	if err != nil {
		return nil, err
	}
	d, err := g.diff(ctx, s, only)
	if g.copyWasDeleted(ctx, s.snapshot, err) {
		return g.Diff(ctx, id, only)
	}
	return d, err
}

func (g *Gate) diff(ctx context.Context, s status, only string) (*Diff, error) {
	id, to := s.id, cmp.Or(s.unapproved, s.approved)
	if to == nil {
		return nil, approvals.Refusal(approvals.ErrConflict, "%s has no valid package to compare: %s", id, cmp.Or(s.reason, "upload one"))
	}
	after, err := g.treeOf(ctx, s, to)
	if err != nil {
		return nil, err
	}
	from, before, err := g.lastApproved(ctx, s)
	if err != nil {
		return nil, err
	}

	d := &Diff{ID: string(id), From: g.describe(from, s.snapshot), To: g.describe(to, s.snapshot)}
	var had []string
	if from != nil {
		had = from.About.Permissions
	}
	d.Permissions.Added = Permissions(g.Declared, missingFrom(had, to.About.Permissions))
	d.Permissions.Removed = Permissions(g.Declared, missingFrom(to.About.Permissions, had))
	d.Addresses, d.Files, err = compare.Versions(before.toCompare(ctx), after.toCompare(ctx), only)
	switch {
	case errors.Is(err, copies.ErrMismatch):
		err = approvals.Refusal(approvals.ErrConflict, "%s changed while it was being compared; ask again", id)
	case err == nil && only != "" && len(d.Files) == 0:
		err = approvals.Refusal(approvals.ErrUnknown, "%.200q is not among the files that differ; write its path as the whole diff lists it", only)
	}
	return d, err
}

func (g *Gate) lastApproved(ctx context.Context, s status) (*approvals.Package, tree, error) {
	last, err := g.lastUnrevoked(ctx, s)
	if err != nil {
		return nil, tree{}, err
	}
	if s.approved == nil && s.pkgDir != nil {
		// An approve line keeps no copy, but this process may have served that version.
		if ran := s.pkgDir.lastRun.Load(); ran != nil && s.snapshot.Configures(ran.version) && (last == nil || last.Hash != ran.version.Hash) {
			return new(packageOf(ran.pkg)), tree{files: ran.pkg.Files}, nil
		}
	}
	if last == nil {
		return nil, tree{}, nil
	}
	before, err := g.treeOf(ctx, s, last)
	return last, before, err
}

func (g *Gate) treeOf(ctx context.Context, s status, p *approvals.Package) (tree, error) {
	if p.Copy == "" {
		return tree{s.found.pkg.Files, func(path string) ([]byte, error) { return s.found.files[path].read(s.pkgDir.path) }}, nil
	}
	files, err := g.storedFiles(ctx, p)
	return tree{files, func(path string) ([]byte, error) { return g.readStored(ctx, p, path) }}, err
}

func missingFrom(list, candidates []string) []string {
	present := map[string]bool{}
	for _, item := range list {
		present[item] = true
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(item string) bool { return present[item] })
}

// comparedFiles leaves out the signature, which differs whenever anything does.
func comparedFiles(files []widget.File) (compared []compare.File) {
	for _, file := range widget.WithoutSignature(files) {
		compared = append(compared, compare.File{
			Path: file.Path, Size: file.Size, Digest: file.Digest, Type: filecache.TypeOf(file.Path), Secret: file.IsSecret(),
		})
	}
	return compared
}

func (t tree) toCompare(ctx context.Context) compare.Version {
	version := compare.Version{Files: comparedFiles(t.files)}
	if t.read != nil {
		version.Read = func(path string) (string, error) {
			content, err := t.read(path)
			return string(content), cmp.Or(ctx.Err(), err)
		}
	}
	return version
}
