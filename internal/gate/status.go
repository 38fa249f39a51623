package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// status is where one widget stands now.
type status struct {
	id       approvals.ID
	snapshot *approvals.Snapshot
	state    approvals.State
	reason   string

	// approved runs unless the widget is disabled. unapproved waits unless it was declined.
	approved, unapproved *approvals.Package

	// These are set if the package is a folder.
	pkgDir *packageDir
	found  *scan
}

// statusOf looks at a widget's folder as it is after now. The id is one that
// has a folder or is in the snapshot.
func (g *Gate) statusOf(id approvals.ID, snapshot *approvals.Snapshot, now time.Time) status {
	s := status{id: id, snapshot: snapshot}
	if g.inFolder(id, snapshot) {
		pkgDir := g.packages.dirOf(id)
		if found := pkgDir.scanAfter(now); !errors.Is(found.err, fs.ErrNotExist) || g.packages.has(id) {
			s.readFolder(pkgDir, found)
			return g.invalidateUndeclared(s)
		}
	}

	s.approved, s.unapproved = snapshot.Uploads(id)
	switch upload := cmp.Or(s.approved, s.unapproved); {
	case upload != nil:
		if s.state = snapshot.Judge(upload.Version); s.state == approvals.Changed {
			s.reason = "the upload is not the version that is approved; upload that one, or approve this one"
		}
	case snapshot.Knows(id) && g.packages.dir == "":
		s.state, s.reason = approvals.Invalid, "its package is missing; upload it, or give widget_approval a root that holds it"
	case snapshot.Knows(id):
		s.state, s.reason = approvals.Invalid, fmt.Sprintf("there is no folder %s in root; put the package there, or upload it", id)
	default:
		s.state = approvals.NeedsApproval
	}
	if snapshot.Record(id).Disabled {
		s.state = approvals.Disabled
	}
	return g.invalidateUndeclared(s)
}

func (s *status) readFolder(pkgDir *packageDir, found *scan) {
	s.pkgDir, s.found, s.state = pkgDir, found, pkgDir.judge(found, s.snapshot)
	if found.pkg != nil && s.snapshot.Approves(found.version) {
		s.approved = new(packageOf(found.pkg))
	} else if found.pkg != nil && found.refusal == nil {
		s.unapproved = new(packageOf(found.pkg))
	}
	switch {
	case s.approved == nil && found.refusal != nil:
		s.reason = found.refusal.Error()
	case s.state == approvals.Changed:
		s.reason = explainChange(found, pkgDir.lastRun.Load(), s.snapshot)
	case found.err != nil:
		s.reason = found.err.Error()
	}
}

// waiting returns the version that an approver has yet to answer for, or nil.
func (s status) waiting() *approvals.Package {
	if declined := s.snapshot.Record(s.id).Declined; declined != nil && s.unapproved != nil && declined.Version == s.unapproved.Version {
		return nil
	}
	return s.unapproved
}

// lookUp is statusOf for an id that a request gave.
func (g *Gate) lookUp(id approvals.ID) (status, error) {
	snapshot, err := g.ledger.Snapshot()
	if err != nil {
		return status{}, err
	}
	if _, err := approvals.ParseID(string(id)); err != nil {
		return status{}, approvals.Refusal(approvals.ErrUnknown, "%v", err)
	}
	if !snapshot.Knows(id) && snapshot.Record(id) == (approvals.Record{}) && !g.packages.has(id) {
		return status{}, approvals.Refusal(approvals.ErrUnknown, "there is no widget %s; check its id, or install it", id)
	}
	return g.statusOf(id, snapshot, time.Now()), nil
}

// current is lookUp after catching up with the other nodes, as a decision needs.
func (g *Gate) current(ctx context.Context, id approvals.ID) (status, error) {
	if err := g.ledger.Sync(ctx); err != nil {
		return status{}, err
	}
	return g.lookUp(id)
}

// inForce returns the version that has an approval, even if its folder has changed since. It may be nil.
func (s status) inForce() *approvals.Package {
	if record := s.snapshot.Record(s.id); s.approved == nil && record.Approved {
		return record.Last
	}
	return s.approved
}
