package widgetserver

import (
	"net/http"
	"strings"

	"github.com/caddywidgets/caddy-widgets/internal/broker"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/guard"
	"github.com/caddywidgets/caddy-widgets/internal/identity"
	"github.com/caddywidgets/caddy-widgets/internal/observe"
	"github.com/caddywidgets/caddy-widgets/internal/respond"
	"github.com/caddywidgets/caddy-widgets/internal/scripts"
)

// isAPIPath reports a path that the handler answers whatever widgets it has.
func isAPIPath(path string) bool {
	return path == gate.CallPath || path == identity.KeysPath || scripts.AtGate(path) != ""
}

// endsInAPIPath is isAPIPath under any prefix.
func endsInAPIPath(path string) bool {
	start := max(strings.LastIndex(path, "/_widgets/"), strings.LastIndex(path, "/agentmux/"))
	return start >= 0 && isAPIPath(path[start:])
}

// serveAPI answers a path for which isAPIPath holds.
func (h *Handler) serveAPI(x *guard.Exchange, w http.ResponseWriter, r *http.Request, calls *broker.Broker) error {
	p, err := h.policies.enforce(x, r, nil)
	if err != nil {
		return err
	}
	if body := h.Scripts[scripts.AtGate(r.URL.Path)]; body != nil {
		if !respond.IsRead(r) {
			return respond.MethodNotAllowed(w)
		}
		w.Header().Set("Content-Type", body.ContentType)
		if respond.IsVersioned(r, body) {
			x.EnforceOnly(p.Cacheable())
		}
		return respond.Script(w, r, h.Cache, body, p.Fingerprint())
	}

	if r.URL.Path == identity.KeysPath {
		return serveKeys(w, r, calls.Identity)
	}

	var publisher string
	if x.Publisher != nil {
		publisher = x.Publisher.ID
	}
	// What a widget has stored or fetched is as untrusted as the widget.
	return respond.Untrusted(w, func(w http.ResponseWriter) error {
		if status := calls.Serve(w, r, publisher); status >= http.StatusBadRequest {
			h.Observer.CountRefusal(observe.WidgetApproval, status)
		}
		return nil
	})
}
