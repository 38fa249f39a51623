package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// Named is a version as a caller names it. A field that is nil fits any.
type Named struct {
	Hash        *approvals.Hash        `json:"hash,omitempty"`
	Fingerprint *approvals.Fingerprint `json:"fingerprint,omitempty"`
}

// over returns v with the fields that are named.
func (n Named) over(v approvals.Version) approvals.Version {
	v.Hash, v.Fingerprint = *cmp.Or(n.Hash, &v.Hash), *cmp.Or(n.Fingerprint, &v.Fingerprint)
	return v
}

func (n Named) fits(p *approvals.Package) bool { return p != nil && n.over(p.Version) == p.Version }

// Request is an approver's decision about a widget, with what the approver saw of it.
type Request struct {
	Who string       `json:"-"`
	ID  approvals.ID `json:"-"`

	// Named is the version that the decision is about.
	Named

	// Seq, if set, is that of the [Widget] that was shown. Nothing may have been uploaded or decided since.
	Seq *uint64 `json:"seq,omitempty"`

	Reason string `json:"reason,omitempty"`
}

// errOvertaken reports that a widget changed between the look at it and the decision.
var errOvertaken = errors.New("another decision came first")

// decide is the way of every decision about a widget. It calls do with the widget as
// it is now, and with a ledger that decides only while the same versions are approved and declined.
// Unless the request has a Seq, an upload does not count, or a key could keep a revocation waiting.
func (g *Gate) decide(ctx context.Context, r Request, do func(status, *approvals.Ledger) error) error {
	for {
		s, err := g.current(ctx, r.ID)
		if err != nil {
			return g.explainRemoval(ctx, r, err)
		}
		if r.isBehind(s.snapshot) {
			return g.refuseAsChanged(ctx, r, fmt.Sprintf("%s has changed since you saw it", r.ID))
		}
		err = do(s, g.ledger.With(approvals.Terms{Reason: r.Reason, Require: func(latest *approvals.Snapshot) error {
			if r.isBehind(latest) || !slices.EqualFunc(approvedIn(latest, r.ID), approvedIn(s.snapshot, r.ID), isSameVersion) ||
				!isSameVersion(latest.Record(r.ID).Declined, s.snapshot.Record(r.ID).Declined) {
				return errOvertaken
			}
			return nil
		}}))
		if errors.Is(err, approvals.ErrKeyChanged) {
			return g.explainKeyChange(ctx, r.ID.Publisher(), err)
		}
		if !errors.Is(err, errOvertaken) && !g.overtaken(ctx, s.snapshot, err) {
			return err
		}
	}
}

func (r Request) isBehind(snapshot *approvals.Snapshot) bool {
	return r.Seq != nil && *r.Seq != snapshot.Changed(r.ID)
}

// approvedIn returns the package that an approver has approved, and the upload that may run. Either may be nil.
func approvedIn(snapshot *approvals.Snapshot, id approvals.ID) []*approvals.Package {
	upload, _ := snapshot.Uploads(id)
	if record := snapshot.Record(id); record.Approved {
		return []*approvals.Package{record.Last, upload}
	}
	return []*approvals.Package{nil, upload}
}

func isSameVersion(a, b *approvals.Package) bool {
	return a == b || a != nil && b != nil && a.Version == b.Version
}

// checkNamed refuses a request that names another version than the one that it would
// hit, or one of the alternatives. Any of them may be nil.
func (g *Gate) checkNamed(ctx context.Context, r Request, hit *approvals.Package, alternatives ...*approvals.Package) error {
	switch {
	case r.Named == Named{} || r.fits(hit) || slices.ContainsFunc(alternatives, r.fits):
		return nil
	case hit == nil:
		return g.refuseAsChanged(ctx, r, fmt.Sprintf("%s has changed since you saw it", r.ID))
	case r.over(hit.Version).Hash != hit.Hash:
		return g.refuseAsChanged(ctx, r, fmt.Sprintf("the files of %s are not the ones that you saw", r.ID))
	default:
		return g.refuseAsChanged(ctx, r, fmt.Sprintf("the signer of %s is not the one that you saw", r.ID))
	}
}

func (g *Gate) refuseAsChanged(ctx context.Context, r Request, cause string) error {
	events, err := g.eventsSince(ctx, r)
	if err != nil {
		return err
	}
	return conflict(cause, events)
}

// explainRemoval returns the failure to find a widget as it is, unless the request's maker saw one that someone has removed.
func (g *Gate) explainRemoval(ctx context.Context, r Request, failure error) error {
	if _, err := approvals.ParseID(string(r.ID)); err != nil || !errors.Is(failure, approvals.ErrUnknown) || r.Hash == nil && r.Seq == nil {
		return failure
	}
	events, err := g.ledger.Audit(ctx, approvals.AuditQuery{ID: r.ID}, 1)
	if err != nil || len(events) == 0 || events[0].Action != approvals.ActionRemove {
		return cmp.Or(err, failure)
	}
	return conflict(fmt.Sprintf("%s is gone", r.ID), events)
}

// explainKeyChange adds who last changed a publisher's key to the cause of a refusal.
func (g *Gate) explainKeyChange(ctx context.Context, publisher string, refusal error) error {
	events, err := g.ledger.Audit(ctx, approvals.AuditQuery{Publisher: publisher}, 1)
	if err != nil {
		return err
	}
	cause, _, _ := strings.Cut(refusal.Error(), ";")
	return conflict(cause, events)
}

// mostEventsTold bounds the events in a refusal.
const mostEventsTold = 5

// eventsSince returns what has happened to a widget since a request's maker looked, newest
// first. Without a Seq, that is taken to be when the named version last came or began to run.
func (g *Gate) eventsSince(ctx context.Context, r Request) ([]approvals.Event, error) {
	if r.Seq != nil {
		return g.ledger.Audit(ctx, approvals.AuditQuery{ID: r.ID, After: *r.Seq}, mostEventsTold+1)
	}
	events, err := g.ledger.Audit(ctx, approvals.AuditQuery{ID: r.ID}, mostEventsTold+1)
	began := slices.IndexFunc(events, func(e approvals.Event) bool {
		return r.fits(&approvals.Package{Version: approvals.Version{Hash: e.Hash, Fingerprint: e.Fingerprint}}) &&
			(e.Action == approvals.ActionInstall || e.Action == approvals.ActionApprove || e.Action == approvals.ActionRollback)
	})
	if began < 0 {
		return events, err
	}
	if began == 0 && events[0].Action == approvals.ActionInstall {
		return nil, err
	}
	// An approval that nothing came after is itself the change, for one who saw the version wait.
	return events[:max(began, 1)], err
}

// conflict tells events, which are given newest first, in the order in which they happened.
func conflict(cause string, events []approvals.Event) error {
	var told []string
	for _, e := range events[:min(len(events), mostEventsTold)] {
		told = append(told, tell(e))
	}
	slices.Reverse(told)
	if len(events) > mostEventsTold {
		told[0] = "after more that is in the audit trail, " + told[0]
	}
	if len(told) > 0 {
		cause += ": " + strings.Join(told, ", then ")
	}
	return approvals.Refusal(approvals.ErrConflict, "%s; look at it again", cause)
}

var pastTenses = map[approvals.Action]string{
	approvals.ActionInstall:  "uploaded",
	approvals.ActionApprove:  "approved",
	approvals.ActionRollback: "rolled back to",
	approvals.ActionDecline:  "declined",
	approvals.ActionRevoke:   "revoked",
	approvals.ActionDisable:  "disabled",
	approvals.ActionEnable:   "enabled",
	approvals.ActionRemove:   "removed",
	approvals.ActionWithdraw: "withdrew the approve line of",
}

// tell puts an event into words.
func tell(e approvals.Event) string {
	deed := cmp.Or(pastTenses[e.Action], string(e.Action)) + " " + cmp.Or(e.Version, "it")
	switch {
	case e.Action == approvals.ActionForgetKey:
		deed = "forgot the key " + string(e.Fingerprint)
	case e.Publisher != "":
		deed += fmt.Sprintf(" of %s and pinned the key %s", e.ID, e.Fingerprint)
	case e.ReplacedHash != "":
		deed += " in place of " + e.ReplacedVersion
	}
	text := fmt.Sprintf("%s %s at %s UTC", e.Who, deed, e.Time.Format(time.DateTime))
	if e.Reason != "" {
		text += " (“" + e.Reason + "”)"
	}
	return text
}
