package console

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

const (
	maxWait      = 10 * time.Minute
	maxBodyBytes = 4 << 10

	defaultAuditPage = 50
	maxAuditPage     = 500
)

func (call *call) id() approvals.ID { return approvals.ID(call.PathValue("id")) }

func (c *Console) listWidgets(call *call) (any, error) {
	widgets, err := c.Gate.List(call.sees)
	return map[string]any{"widgets": widgets}, err
}

func (c *Console) showWidget(call *call) (any, error) {
	text := call.URL.Query().Get("wait")
	if text == "" {
		return c.Gate.Widget(call.id())
	}
	wait, err := time.ParseDuration(text)
	if err != nil || wait < 0 || wait > maxWait {
		return nil, failure(http.StatusBadRequest, "wait=%.40q is not a duration of at most %s; write one such as wait=30s", text, maxWait)
	}
	ctx, cancel := context.WithTimeout(call.Context(), wait)
	defer cancel()
	defer context.AfterFunc(c.Stopping, cancel)()
	return c.Gate.Await(ctx, call.id())
}

func (c *Console) diff(call *call) (any, error) {
	return c.Gate.Diff(call.Context(), call.id(), call.URL.Query().Get("file"))
}

// decision is an endpoint that answers with the widget as the decision leaves it.
func decision(decide func(*Console, *call) error) endpoint {
	return func(c *Console, call *call) (any, error) {
		if err := decide(c, call); err != nil {
			return nil, err
		}
		return c.Gate.Widget(call.id())
	}
}

// seen is what the approver was shown. A field that was not sent is nil or empty.
type seen struct {
	Hash        *approvals.Hash        `json:"hash"`
	Fingerprint *approvals.Fingerprint `json:"fingerprint"`

	SignatureState approvals.SignatureState `json:"signature_state"`
	StopOpenCopies bool                     `json:"stop_open_copies"`
}

const seenForm = `send {"hash": "...", "fingerprint": "..."}, with an empty fingerprint for an unsigned widget`

func readSeen(call *call) (s seen, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(call.w, call.Body, maxBodyBytes))
	if err == nil && len(body) > 0 {
		err = json.Unmarshal(widget.Text(body), &s)
	}
	if err != nil {
		return s, failure(http.StatusBadRequest, "cannot read the body: %v; %s", err, seenForm)
	}
	if s.Hash != nil {
		*s.Hash, err = approvals.ParseHash(string(*s.Hash))
	}
	if err == nil && s.Fingerprint != nil && *s.Fingerprint != "" {
		*s.Fingerprint, err = approvals.ParseFingerprint(string(*s.Fingerprint))
	}
	if err != nil { // what is malformed is not what is there either
		return s, failure(http.StatusConflict, "%v", err)
	}
	return s, nil
}

// over returns v with the fields that were sent.
func (s seen) over(v approvals.Version) approvals.Version {
	v.Hash, v.Fingerprint = *cmp.Or(s.Hash, &v.Hash), *cmp.Or(s.Fingerprint, &v.Fingerprint)
	return v
}

func (c *Console) approve(call *call) error {
	s, err := readSeen(call)
	if err != nil {
		return err
	}
	if s.Hash == nil {
		return failure(http.StatusBadRequest, "an approval names what was seen; %s", seenForm)
	}
	consent := approvals.Consent{Shown: s.SignatureState, StopOpenCopies: s.StopOpenCopies}
	return c.Gate.Approve(call.Context(), call.Who, s.over(approvals.Version{ID: call.id()}), consent)
}

func (c *Console) decline(call *call) error {
	s, err := readSeen(call)
	if err != nil {
		return err
	}
	return c.Gate.Decline(call.Context(), call.Who, call.id(), func(waiting approvals.Version) error {
		return approvals.CheckSeen(s.over(waiting), waiting)
	})
}

func (c *Console) revoke(call *call) error {
	return c.Gate.Revoke(call.Context(), call.Who, call.id())
}

func (c *Console) disable(call *call) error {
	return c.Gate.SetDisabled(call.Context(), call.Who, call.id(), true)
}

func (c *Console) enable(call *call) error {
	return c.Gate.SetDisabled(call.Context(), call.Who, call.id(), false)
}

func (c *Console) remove(call *call) (any, error) {
	return struct{}{}, c.Gate.Remove(call.Context(), call.Who, call.id())
}

func (c *Console) listPublishers(*call) (any, error) {
	snapshot, err := c.Ledger.Snapshot()
	if err != nil {
		return nil, err
	}
	return map[string]any{"publishers": snapshot.Publishers()}, nil
}

func (c *Console) forgetKey(call *call) (any, error) {
	return struct{}{}, c.Ledger.ForgetKey(call.Context(), call.Who, call.PathValue("name"))
}

func (c *Console) audit(call *call) (any, error) {
	before, err := call.number("before", 0, 1<<53)
	if err != nil {
		return nil, err
	}
	limit, err := call.number("limit", defaultAuditPage, maxAuditPage)
	if err != nil {
		return nil, err
	}
	events, err := c.Ledger.Audit(call.Context(), before, int(limit))
	page := map[string]any{"entries": events, "next": nil}
	if len(events) > 0 && events[len(events)-1].Seq > 1 {
		page["next"] = events[len(events)-1].Seq
	}
	return page, err
}

func (call *call) number(name string, absent, most uint64) (uint64, error) {
	text := call.URL.Query().Get(name)
	if text == "" {
		return absent, nil
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n < 1 || n > most {
		return 0, failure(http.StatusBadRequest, "%s=%.40q is not a number from 1 to %d", name, text, most)
	}
	return n, nil
}
