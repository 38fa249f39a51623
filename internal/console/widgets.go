package console

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

const maxWait = 10 * time.Minute

func (call *call) id() approvals.ID { return approvals.ID(call.PathValue("id")) }

func (c *Console) listWidgets(call *call) (any, error) {
	widgets, err := c.Gate.List(call.Publishers.Include)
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

func (c *Console) history(call *call) (any, error) {
	return c.Gate.History(call.Context(), call.id())
}

func (c *Console) downloadVersion(call *call) (any, error) {
	named := gate.Named{Hash: new(approvals.Hash(call.PathValue("hash"))), Fingerprint: inQuery[approvals.Fingerprint](call, "fingerprint")}
	if err := canonicalize(named); err != nil {
		return nil, failure(http.StatusBadRequest, "%v", err)
	}
	zip, err := c.Gate.Zip(call.Context(), call.id(), named)
	if err != nil {
		return nil, err
	}
	return download{"application/zip", fmt.Sprintf("%s-%s-%.8s.zip", zip.ID, zip.About.Version, zip.Hash), zip.Write}, nil
}

func (c *Console) listPublishers(*call) (any, error) {
	snapshot, err := c.Ledger.Snapshot()
	if err != nil {
		return nil, err
	}
	return map[string]any{"publishers": snapshot.Publishers()}, nil
}
