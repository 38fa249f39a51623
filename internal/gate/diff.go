package gate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/copies"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// How many bytes, old and new together, are compared line by line.
const (
	mostPerFile = 1 << 20
	mostInAll   = 8 << 20 // also for a file that is asked for alone
)

// mostLines bounds the memory for one file, which is over 100 bytes for even an empty line.
const mostLines = 250_000

// Diff is what approving a widget's newest version would change.
type Diff struct {
	ID   string   `json:"id"`
	From *Version `json:"from"` // the last approved version, if it is known
	To   *Version `json:"to"`

	Permissions struct {
		Added   []Permission `json:"added"`
		Removed []Permission `json:"removed"`
	} `json:"permissions"`

	Files []FileChange `json:"files"`
}

// FileChange is a file that was added, removed or edited.
type FileChange struct {
	Path    string `json:"path"`
	Status  string `json:"status"`
	OldSize int64  `json:"old_size"`
	NewSize int64  `json:"new_size"`

	// Diff is in unified format.
	Diff string `json:"diff,omitempty"`

	// Omitted says why there is no Diff: "binary", "large" or "secret". With "unknown"
	// the old bytes were not kept or are secret, and Diff has the new file whole.
	Omitted string `json:"omitted,omitempty"`

	wasSecret, isSecret bool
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
	if g.overtaken(ctx, s.snapshot, err) {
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
	if d.Files, err = compareTrees(ctx, before, after, only); errors.Is(err, copies.ErrMismatch) {
		err = approvals.Refusal(approvals.ErrConflict, "%s changed while it was being compared; ask again", id)
	}
	return d, err
}

func (g *Gate) lastApproved(ctx context.Context, s status) (*approvals.Package, tree, error) {
	last := cmp.Or(s.approved, s.snapshot.Record(s.id).Last)
	if s.approved == nil && s.slot != nil {
		// An approve line keeps no copy, but this process may have served that version.
		if ran := s.slot.lastRun.Load(); ran != nil && s.snapshot.Configures(ran.version) && (last == nil || last.Hash != ran.version.Hash) {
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
		return tree{s.found.pkg.Files, func(path string) ([]byte, error) { return s.found.files[path].read(s.slot.dir) }}, nil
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

// changesBetween lists the files that differ, sorted by path, without their lines.
func changesBetween(before, after []widget.File) []FileChange {
	changes, old := map[string]FileChange{}, map[string]widget.File{}
	for _, file := range without(before, isSignature) {
		old[file.Path], changes[file.Path] = file, FileChange{Path: file.Path, Status: "removed", OldSize: file.Size, wasSecret: file.IsSecret()}
	}
	for _, file := range without(after, isSignature) {
		switch was, existed := old[file.Path]; {
		case !existed:
			changes[file.Path] = FileChange{Path: file.Path, Status: "added", NewSize: file.Size, isSecret: file.IsSecret()}
		case was.Digest != file.Digest:
			changes[file.Path] = FileChange{Path: file.Path, Status: "edited", OldSize: was.Size, NewSize: file.Size, wasSecret: was.IsSecret(), isSecret: file.IsSecret()}
		default:
			delete(changes, file.Path)
		}
	}
	sorted := slices.AppendSeq([]FileChange{}, maps.Values(changes))
	slices.SortFunc(sorted, func(a, b FileChange) int { return cmp.Compare(a.Path, b.Path) })
	return sorted
}

func compareTrees(ctx context.Context, before, after tree, only string) ([]FileChange, error) {
	changes, perFile, left := changesBetween(before.files, after.files), int64(mostPerFile), int64(mostInAll)
	if only != "" {
		changes, perFile = slices.DeleteFunc(changes, func(c FileChange) bool { return c.Path != only }), mostInAll
		if len(changes) == 0 {
			return nil, approvals.Refusal(approvals.ErrUnknown, "%.200q is not among the files that differ; write its path as the whole diff lists it", only)
		}
	}
	for i := range changes {
		c := &changes[i]
		if size := c.OldSize + c.NewSize; size > min(perFile, left) {
			c.Omitted = "large"
		} else if err := cmp.Or(ctx.Err(), c.compareLines(before, after)); err != nil {
			return nil, err
		} else if c.Diff != "" {
			left -= size
		}
	}
	return changes, nil
}

func (c *FileChange) compareLines(before, after tree) (err error) {
	// The gate never sends a secret file, so no code can hide in one. What takes its place is shown.
	if c.isSecret || c.wasSecret && c.Status == "removed" {
		c.Omitted = "secret"
		return nil
	}
	var was, is []byte
	if c.Status != "added" && (before.read == nil || c.wasSecret) {
		c.Omitted = "unknown"
	} else if c.Status != "added" {
		was, err = before.read(c.Path)
	}
	if err == nil && c.Status != "removed" {
		is, err = after.read(c.Path)
	}
	if err != nil {
		return err
	}
	if isBinary(c.Path, was) || isBinary(c.Path, is) {
		c.Omitted = "binary"
		return nil
	}
	if bytes.Count(was, []byte("\n"))+bytes.Count(is, []byte("\n")) > mostLines {
		c.Omitted = "large"
		return nil
	}
	// This is Go's own diff. It anchors on unique lines in O(n log n), so it never has to give up
	// on a file with many edits and bury them in one hunk. Its first line is a command's.
	_, c.Diff, _ = strings.Cut(string(diff.Diff("a/"+c.Path, was, "b/"+c.Path, is)), "\n")
	return nil
}

// isBinary never reports what a browser would run: one stray byte in a script
// must not hide all of it from the approver.
func isBinary(path string, content []byte) bool {
	kind := filecache.TypeOf(path)
	return !strings.HasPrefix(kind, "text/") && !strings.Contains(kind, "xml") && !strings.Contains(kind, "json") &&
		(!utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0)
}
