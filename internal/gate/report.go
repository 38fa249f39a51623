package gate

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/folder"
)

// Widget is what an operator or an approver is told about one widget.
type Widget struct {
	ID    string          `json:"id"`
	State approvals.State `json:"state"`

	// Seq changes with each upload of the widget and each decision about it.
	Seq uint64 `json:"seq"`

	// Error says why the widget is invalid, or what has changed.
	Error string `json:"error,omitempty"`

	Running *Version `json:"running"`
	Waiting *Version `json:"waiting"`

	// Stopped would run if the widget were not disabled.
	Stopped *Version `json:"stopped,omitempty"`

	// Declined was turned down. If it is still in the widget's folder, it can be approved after all.
	Declined *Version `json:"declined,omitempty"`

	// Revoked is the last approved version, if it has been revoked and none runs. It may be waiting too.
	Revoked *Version `json:"revoked,omitempty"`

	// Source is "root" or "upload", or empty if there is no package.
	Source string `json:"source,omitempty"`

	// Configured says that the widget's approval is an approve line, which the console cannot revoke.
	Configured bool `json:"configured,omitempty"`
}

// Version is a valid package. Its text is the publisher's own.
type Version struct {
	Name        string         `json:"name"`
	Version     string         `json:"version"`
	Kind        string         `json:"kind"`
	Hash        approvals.Hash `json:"hash"`
	Permissions []Permission   `json:"permissions"`
	Signature   Signature      `json:"signature"`

	Description string   `json:"description,omitempty"`
	Author      string   `json:"author,omitempty"`
	Homepage    string   `json:"homepage,omitempty"`
	Commands    []string `json:"commands,omitempty"`
	StatusItems []string `json:"status_items,omitempty"`
	Files       int      `json:"files"`
	Bytes       int64    `json:"bytes"`

	// Reason is why a declined or revoked version was, if the approver said.
	Reason string `json:"reason,omitempty"`

	// InPlaceOf is the version that was waiting when this one came, while this one is not approved.
	InPlaceOf string `json:"in_place_of,omitempty"`

	// LowerThan marks a downgrade. It is the approved or replaced version that has a higher number.
	LowerThan string `json:"lower_than,omitempty"`

	// Warnings must be shown to whoever approves the version.
	Warnings []string `json:"warnings,omitempty"`

	// Problems say what will not load in its pages. A list of widgets leaves them out.
	Problems []string `json:"problems,omitempty"`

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

	// Remembered are the publisher's keys, if this is not one of them.
	Remembered []approvals.Fingerprint `json:"remembered,omitempty"`

	// Replaceable says that an approval of this version can replace the remembered key with its own.
	Replaceable bool `json:"replaceable,omitempty"`
}

// List reports on every wanted widget as it is now, sorted by id. It does not look at the others.
func (g *Gate) List(wanted func(approvals.ID) bool) ([]Widget, error) {
	snapshot, err := g.ledger.Snapshot()
	if err != nil {
		return nil, err
	}
	names, err := folder.Subfolders(g.packages.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, id := range snapshot.IDs() {
		// An upload that was declined leaves only that fact behind.
		if record := snapshot.Record(id); snapshot.Knows(id) || record != (approvals.Record{Declined: record.Declined}) {
			names = append(names, string(id))
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !wanted(approvals.ID(name)) })
	slices.Sort(names)

	widgets, now := []Widget{}, time.Now()
	for _, name := range slices.Compact(names) {
		if id, err := approvals.ParseID(name); err != nil {
			widgets = append(widgets, Widget{ID: name, State: approvals.Invalid, Error: "the folder's name " + err.Error(), Source: "root"})
		} else {
			widgets = append(widgets, g.report(g.statusOf(id, snapshot, now)))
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
		if snapshot.Knows(id) && !yield(g.report(g.statusOf(id, snapshot, now))) {
			return
		}
	}
}

// Widget reports on one widget as it is now.
func (g *Gate) Widget(id approvals.ID) (Widget, error) {
	s, err := g.lookUp(id)
	if err != nil {
		return Widget{}, err
	}
	return g.withProblems(g.report(s), s), nil
}

// Await is Widget, once the version that waits now no longer does, or ctx has ended.
func (g *Gate) Await(ctx context.Context, id approvals.ID) (Widget, error) {
	s, err := g.lookUp(id)
	if err != nil {
		return Widget{}, err
	}
	for first := s.waiting(); first != nil && s.waiting() != nil && s.waiting().Version == first.Version && ctx.Err() == nil; {
		select {
		case <-s.snapshot.Outdated():
		case <-time.After(time.Second): // a folder may change too
		case <-ctx.Done():
		}
		if s, err = g.lookUp(id); err != nil {
			return Widget{}, err
		}
	}
	return g.withProblems(g.report(s), s), nil
}

func (g *Gate) report(s status) Widget {
	record := s.snapshot.Record(s.id)
	w := Widget{
		ID:       string(s.id),
		State:    s.state,
		Seq:      s.snapshot.Changed(s.id),
		Error:    s.reason,
		Waiting:  g.describe(s.waiting(), s.snapshot),
		Declined: g.describe(record.Declined, s.snapshot),
	}
	if s.pkgDir != nil {
		w.Source = "root"
		if s.unapproved == nil || w.Waiting != nil {
			w.Declined = nil // the folder has moved on
		}
	} else if record.Installed != nil {
		w.Source = "upload"
	}
	if s.approved == nil {
		w.Revoked = g.describe(record.Revoked(), s.snapshot)
		w.Configured = s.snapshot.Knows(s.id) && !record.Approved
		return w
	}
	w.Configured = s.snapshot.Configures(s.approved.Version)
	if record.Disabled {
		w.Stopped = g.describe(s.approved, s.snapshot)
		return w
	}
	w.Running = g.describe(s.approved, s.snapshot)
	w.Running.Path = addressOf(s.approved.Version, s.snapshot).Base()
	if origin := g.origin(s.id); origin != "" {
		w.Running.URL = origin + w.Running.Path
	}
	return w
}
