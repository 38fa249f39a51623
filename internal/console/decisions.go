package console

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

const (
	maxBodyBytes    = 4 << 10
	maxReasonLength = 500
)

// Decision is the body of each decision. Its last fields are for an approval alone.
type Decision struct {
	gate.Request

	SignatureState approvals.SignatureState `json:"signature_state,omitempty"`
	StopOpenCopies bool                     `json:"stop_open_copies,omitempty"`
	ReplaceKey     approvals.Fingerprint    `json:"replace_key,omitempty"`
}

const decisionForm = `send {"hash": "...", "fingerprint": "..."}, with an empty fingerprint for an unsigned widget`

// readDecision also takes the version from the query, since some clients send no body with a DELETE.
func readDecision(call *call) (d Decision, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(call.w, call.Body, maxBodyBytes))
	if err == nil && len(body) > 0 {
		err = json.Unmarshal(widget.Text(body), &d)
	}
	if err != nil {
		return d, failure(http.StatusBadRequest, "cannot read the body: %v; %s", err, decisionForm)
	}
	d.Who, d.ID = call.Who, call.id()

	d.Reason = strings.TrimSpace(strings.Join(strings.FieldsFunc(d.Reason, unicode.IsControl), " "))
	if length := utf8.RuneCountInString(d.Reason); length > maxReasonLength {
		return d, failure(http.StatusBadRequest, "the reason has %d characters; write at most %d", length, maxReasonLength)
	}

	d.Hash = cmp.Or(d.Hash, inQuery[approvals.Hash](call, "hash"))
	d.Fingerprint = cmp.Or(d.Fingerprint, inQuery[approvals.Fingerprint](call, "fingerprint"))
	if err := cmp.Or(canonicalize(d.Named), canonicalize(gate.Named{Fingerprint: &d.ReplaceKey})); err != nil {
		return d, failure(http.StatusConflict, "%v", err) // what is malformed is not what is there either
	}
	return d, nil
}

// inQuery returns nil for a parameter that is absent.
func inQuery[T ~string](call *call, name string) *T {
	if query := call.URL.Query(); query.Has(name) {
		return new(T(query.Get(name)))
	}
	return nil
}

// canonicalize rewrites the fields that are set in the one form that versions have.
func canonicalize(named gate.Named) (err error) {
	if named.Hash != nil {
		*named.Hash, err = approvals.ParseHash(string(*named.Hash))
	}
	if err == nil && named.Fingerprint != nil && *named.Fingerprint != "" {
		*named.Fingerprint, err = approvals.ParseFingerprint(string(*named.Fingerprint))
	}
	return err
}

// decision is an endpoint that answers with the widget as the decision leaves it.
func decision(decide func(*Console, *call, Decision) error) endpoint {
	return func(c *Console, call *call) (any, error) {
		d, err := readDecision(call)
		if err != nil {
			return nil, err
		}
		if err := decide(c, call, d); err != nil {
			return nil, err
		}
		return c.Gate.Widget(call.id())
	}
}

func (c *Console) approve(call *call, d Decision) error {
	if d.Hash == nil {
		return failure(http.StatusBadRequest, "an approval names what was seen; %s", decisionForm)
	}
	return c.Gate.Approve(call.Context(), d.Request, approvals.Consent{Shown: d.SignatureState, StopOpenCopies: d.StopOpenCopies, ReplaceKey: d.ReplaceKey})
}

func (c *Console) rollback(call *call, d Decision) error {
	if d.Hash == nil {
		return failure(http.StatusBadRequest, `a rollback names the version to run again; send {"hash": "..."}`)
	}
	return c.Gate.Rollback(call.Context(), d.Request)
}

func (c *Console) decline(call *call, d Decision) error {
	return c.Gate.Decline(call.Context(), d.Request)
}

func (c *Console) revoke(call *call, d Decision) error {
	return c.Gate.Revoke(call.Context(), d.Request)
}

func (c *Console) disable(call *call, d Decision) error {
	return c.Gate.SetDisabled(call.Context(), d.Request, true)
}

func (c *Console) enable(call *call, d Decision) error {
	return c.Gate.SetDisabled(call.Context(), d.Request, false)
}

func (c *Console) remove(call *call) (any, error) {
	d, err := readDecision(call)
	if err != nil {
		return nil, err
	}
	return struct{}{}, c.Gate.Remove(call.Context(), d.Request)
}

func (c *Console) forgetKey(call *call) (any, error) {
	d, err := readDecision(call)
	if err != nil {
		return nil, err
	}
	return struct{}{}, c.Gate.ForgetKey(call.Context(), call.Who, call.PathValue("name"), d.Fingerprint, d.Reason)
}
