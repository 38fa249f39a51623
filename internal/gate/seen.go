package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// Named is a version as a caller names it. A field that is nil matches any.
type Named struct {
	Hash        *approvals.Hash        `json:"hash,omitempty"`
	Fingerprint *approvals.Fingerprint `json:"fingerprint,omitempty"`
}

// applyTo returns v with the fields that are named.
func (n Named) applyTo(v approvals.Version) approvals.Version {
	v.Hash, v.Fingerprint = *cmp.Or(n.Hash, &v.Hash), *cmp.Or(n.Fingerprint, &v.Fingerprint)
	return v
}

func (n Named) matches(p *approvals.Package) bool {
	return p != nil && n.applyTo(p.Version) == p.Version
}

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

// errChangedMeanwhile reports that a widget changed between the look at it and the decision.
var errChangedMeanwhile = errors.New("another decision came first")

// decide makes every decision about a widget. It calls do with the widget as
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
				return errChangedMeanwhile
			}
			return nil
		}}))
		if errors.Is(err, approvals.ErrKeyChanged) {
			return g.explainKeyChange(ctx, r.ID.Publisher(), err)
		}
		if !errors.Is(err, errChangedMeanwhile) && !g.copyWasDeleted(ctx, s.snapshot, err) {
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
	case r.Named == Named{} || r.matches(hit) || slices.ContainsFunc(alternatives, r.matches):
		return nil
	case hit == nil:
		return g.refuseAsChanged(ctx, r, fmt.Sprintf("%s has changed since you saw it", r.ID))
	case r.applyTo(hit.Version).Hash != hit.Hash:
		return g.refuseAsChanged(ctx, r, fmt.Sprintf("the files of %s are not the ones that you saw", r.ID))
	default:
		return g.refuseAsChanged(ctx, r, fmt.Sprintf("the signer of %s is not the one that you saw", r.ID))
	}
}
