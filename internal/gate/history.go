package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// History is the versions of a widget whose files can be had.
type History struct {
	ID string `json:"id"`

	// Seq is that of the [Widget] which this history goes with.
	Seq uint64 `json:"seq"`

	// Versions has the one that waits, then the approved ones by when they last began to run.
	Versions []KeptVersion `json:"versions"`

	// HasLine says that an approve line names the widget, whichever version runs.
	HasLine bool `json:"has_line"`

	// NoRollback, if set, says why no version can be rolled back to.
	NoRollback string `json:"no_rollback,omitempty"`

	// Declined is the latest decline of any version, unless one has been approved since.
	Declined *approvals.Event `json:"declined,omitempty"`
}

// VersionState says where one version of a widget stands.
type VersionState string

// The states of a version.
const (
	VersionRunning  VersionState = "running"
	VersionStopped  VersionState = "stopped" // it would run if the widget were not disabled
	VersionWaiting  VersionState = "waiting"
	VersionDeclined VersionState = "declined" // and still in its folder
	VersionRevoked  VersionState = "revoked"
	VersionEarlier  VersionState = "earlier" // approved, and not revoked
)

// KeptVersion is a version with the latest event of each kind about its files.
type KeptVersion struct {
	Version Version      `json:"version"`
	State   VersionState `json:"state"`

	// Configured says that an approve line approves it.
	Configured bool `json:"configured,omitempty"`

	// CanRollBack says that a rollback to it would be accepted.
	CanRollBack bool `json:"can_roll_back"`

	Uploaded *approvals.Event `json:"uploaded,omitempty"`
	Approved *approvals.Event `json:"approved,omitempty"`
	Declined *approvals.Event `json:"declined,omitempty"`

	// Revoked is set unless the files have been approved again since.
	Revoked *approvals.Event `json:"revoked,omitempty"`
}

// History reports on a widget's versions.
func (g *Gate) History(ctx context.Context, id approvals.ID) (*History, error) {
	s, kept, err := g.currentAndKept(ctx, id)
	if err != nil {
		return nil, err
	}
	h := &History{ID: string(id), Seq: s.snapshot.Changed(id), Versions: []KeptVersion{}, HasLine: s.snapshot.HasLine(id)}
	if err := s.checkRollback(); err != nil {
		h.NoRollback = err.Error()
	}
	trail := trail{g: g, ctx: ctx, id: id}
	h.Declined = trail.unlessApprovedSince(approvals.ActionDecline, "")
	for _, p := range s.withKept(kept) {
		v := KeptVersion{
			Version:    *g.describe(p, s.snapshot),
			Configured: s.snapshot.Configures(p.Version),
			Uploaded:   trail.latest(approvals.ActionInstall, p.Hash),
			Approved:   trail.latest(approvals.ActionApprove, p.Hash),
			Declined:   trail.latest(approvals.ActionDecline, p.Hash),
			Revoked:    trail.revocation(p),
		}
		v.State = s.stateOf(p, v.Revoked != nil)
		v.CanRollBack = h.NoRollback == "" && p != s.approved && v.Revoked == nil &&
			slices.ContainsFunc(kept, func(k approvals.Package) bool { return k.Version == p.Version }) &&
			widget.CheckDeclared(g.Declared, p.About.Permissions) == nil
		h.Versions = append(h.Versions, v)
	}
	return h, trail.err
}

// currentAndKept returns where a widget stands, and its approved versions whose files are kept.
func (g *Gate) currentAndKept(ctx context.Context, id approvals.ID) (status, []approvals.Package, error) {
	s, err := g.current(ctx, id)
	if err != nil {
		return s, nil, err
	}
	kept, err := g.store.Versions(ctx, id)
	return s, kept, err
}

// withKept returns the packages that a widget has now, and then those of kept that are other versions.
func (s status) withKept(kept []approvals.Package) []*approvals.Package {
	packages := slices.DeleteFunc([]*approvals.Package{s.unapproved, s.approved}, func(p *approvals.Package) bool { return p == nil })
	for _, p := range kept {
		if !slices.ContainsFunc(packages, func(listed *approvals.Package) bool { return listed.Version == p.Version }) {
			packages = append(packages, &p)
		}
	}
	return packages
}

func (s status) stateOf(p *approvals.Package, isRevoked bool) VersionState {
	switch {
	case p == s.approved && s.state == approvals.Disabled:
		return VersionStopped
	case p == s.approved:
		return VersionRunning
	case isRevoked:
		return VersionRevoked
	case p == s.waiting():
		return VersionWaiting
	case p == s.unapproved:
		return VersionDeclined
	default:
		return VersionEarlier
	}
}

// trail looks up events about one widget. The first failure sticks, so callers check err once at the end.
type trail struct {
	g   *Gate
	ctx context.Context
	id  approvals.ID
	err error
}

// latest returns the latest event of a kind about these files, or about any if hash is empty. It may be nil.
func (t *trail) latest(action approvals.Action, hash approvals.Hash) *approvals.Event {
	if t.err != nil {
		return nil
	}
	var events []approvals.Event
	events, t.err = t.g.ledger.Audit(t.ctx, approvals.AuditQuery{ID: t.id, Action: action, Hash: hash}, 1)
	if len(events) == 0 {
		return nil
	}
	return &events[0]
}

func (t *trail) unlessApprovedSince(action approvals.Action, hash approvals.Hash) *approvals.Event {
	event := t.latest(action, hash)
	if event == nil {
		return nil
	}
	if approval := t.latest(approvals.ActionApprove, hash); approval != nil && approval.Seq > event.Seq {
		return nil
	}
	return event
}

// revocation goes by the hash alone, since another signature does not change what the files do.
func (t *trail) revocation(p *approvals.Package) *approvals.Event {
	return t.unlessApprovedSince(approvals.ActionRevoke, p.Hash)
}

// lastUnrevoked returns the version that runs, or else the last approved one that has not been revoked. It may be nil.
func (g *Gate) lastUnrevoked(ctx context.Context, s status) (*approvals.Package, error) {
	if record := s.snapshot.Record(s.id); s.approved != nil || record.Revoked() == nil {
		return cmp.Or(s.approved, record.Last), nil
	}
	kept, err := g.store.Versions(ctx, s.id)
	trail := trail{g: g, ctx: ctx, id: s.id, err: err}
	for _, p := range kept {
		if trail.revocation(&p) == nil {
			return &p, trail.err
		}
	}
	return nil, trail.err
}
