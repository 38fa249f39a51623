package gate

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/folder"
)

// Widget is what an operator is told about one widget.
type Widget struct {
	ID    string          `json:"id"`
	State approvals.State `json:"state"`

	// Error says why the widget is invalid, or what has changed.
	Error string `json:"error,omitempty"`

	Running *Version `json:"running"`
	Waiting *Version `json:"waiting"`
}

// Version is a valid package.
type Version struct {
	Name        string         `json:"name"`
	Version     string         `json:"version"`
	Kind        string         `json:"kind"`
	Hash        approvals.Hash `json:"hash"`
	Permissions []Permission   `json:"permissions"`
	Signature   Signature      `json:"signature"`

	// Path is where the version is served, while it runs. URL is the same, made absolute.
	Path string `json:"path,omitempty"`
	URL  string `json:"url,omitempty"`
}

// Permission is a permission with its meaning in plain words.
type Permission struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// Signature says who signed a package.
type Signature struct {
	State       approvals.SignatureState `json:"state"`
	Fingerprint approvals.Fingerprint    `json:"fingerprint"`
}

// List reports on every folder and every approval, as they are now, sorted by id.
func (g *Gate) List() ([]Widget, error) {
	snapshot, err := g.ledger.Snapshot()
	if err != nil {
		return nil, ErrStale
	}
	names, err := folder.Subfolders(g.shelf.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, id := range snapshot.IDs() {
		names = append(names, string(id))
	}
	slices.Sort(names)

	widgets, now := []Widget{}, time.Now()
	for _, name := range slices.Compact(names) {
		if id, err := approvals.ParseID(name); err != nil {
			widgets = append(widgets, Widget{ID: name, State: approvals.Invalid, Error: "the folder's name " + err.Error()})
		} else {
			widgets = append(widgets, g.report(id, snapshot, now))
		}
	}
	return widgets, nil
}

// Approved reports on each widget that has an approval, one at a time.
func (g *Gate) Approved(yield func(Widget) bool) {
	snapshot, err := g.ledger.Snapshot()
	if err != nil {
		return
	}
	now := time.Now()
	for _, id := range snapshot.IDs() {
		if !yield(g.report(id, snapshot, now)) {
			return
		}
	}
}

func (g *Gate) report(id approvals.ID, snapshot *approvals.Snapshot, now time.Time) Widget {
	slot := g.shelf.slot(id)
	found := slot.since(now)
	w := Widget{ID: string(id), State: slot.judge(found, snapshot)}
	switch w.State {
	case approvals.Approved:
		w.Running = describe(found, snapshot)
		w.Running.Path = Address{ID: id, Hash: found.version.Hash, Key: snapshot.Key(id, found.version.Hash)}.Base()
	case approvals.NeedsApproval:
		w.Waiting = describe(found, snapshot)
	case approvals.Changed:
		w.Waiting, w.Error = describe(found, snapshot), explainChange(found, slot.lastRun.Load(), snapshot)
	case approvals.Invalid:
		w.Error = found.err.Error()
	}
	return w
}

func describe(found *scan, snapshot *approvals.Snapshot) *Version {
	if found.pkg == nil {
		return nil
	}
	manifest := found.pkg.Manifest
	v := &Version{
		Name:        manifest.Name,
		Version:     manifest.Version,
		Kind:        manifest.Kind,
		Hash:        found.version.Hash,
		Permissions: make([]Permission, len(manifest.Permissions)),
		Signature:   Signature{snapshot.Signature(found.version), found.version.Fingerprint},
	}
	for i, permission := range manifest.Permissions {
		v.Permissions[i] = Permission{string(permission), permission.Text()}
	}
	return v
}
