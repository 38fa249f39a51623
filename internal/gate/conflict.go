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

// maxEventsNamed bounds the events in a refusal.
const maxEventsNamed = 5

// eventsSince returns what has happened to a widget since a request's maker looked, newest
// first. Without a Seq, that is taken to be when the named version last came or began to run.
func (g *Gate) eventsSince(ctx context.Context, r Request) ([]approvals.Event, error) {
	if r.Seq != nil {
		return g.ledger.Audit(ctx, approvals.AuditQuery{ID: r.ID, After: *r.Seq}, maxEventsNamed+1)
	}
	events, err := g.ledger.Audit(ctx, approvals.AuditQuery{ID: r.ID}, maxEventsNamed+1)
	began := slices.IndexFunc(events, func(e approvals.Event) bool {
		return r.matches(&approvals.Package{Version: approvals.Version{Hash: e.Hash, Fingerprint: e.Fingerprint}}) &&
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

// conflict returns a refusal that lists events, which are given newest first, in the order in which they happened.
func conflict(cause string, events []approvals.Event) error {
	var texts []string
	for _, e := range events[:min(len(events), maxEventsNamed)] {
		texts = append(texts, describeEvent(e))
	}
	slices.Reverse(texts)
	if len(events) > maxEventsNamed {
		texts[0] = "after more that is in the audit trail, " + texts[0]
	}
	if len(texts) > 0 {
		cause += ": " + strings.Join(texts, ", then ")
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

// describeEvent puts an event into words.
func describeEvent(e approvals.Event) string {
	action := cmp.Or(pastTenses[e.Action], string(e.Action)) + " " + cmp.Or(e.Version, "it")
	switch {
	case e.Action == approvals.ActionForgetKey:
		action = "forgot the key " + string(e.Fingerprint)
	case e.Publisher != "":
		action += fmt.Sprintf(" of %s and pinned the key %s", e.ID, e.Fingerprint)
	case e.ReplacedHash != "":
		action += " in place of " + e.ReplacedVersion
	}
	text := fmt.Sprintf("%s %s at %s UTC", e.Who, action, e.Time.Format(time.DateTime))
	if e.Reason != "" {
		text += " (“" + e.Reason + "”)"
	}
	return text
}
