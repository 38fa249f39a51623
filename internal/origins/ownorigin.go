package origins

import (
	"net/http"
	"path"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/internal/guard"
	"github.com/caddywidgets/caddy-widgets/internal/respond"
	"github.com/caddywidgets/caddy-widgets/policy"
	"github.com/caddywidgets/caddy-widgets/scfhash"
)

// findOwnOrigin returns the label of a host that is a widget's own origin, and
// the widget's publisher without its folder. For any other host it returns nothing.
func (h *Handler) findOwnOrigin(host string) (p *publisher, label string) {
	label, _ = scfhash.Label(host, h.domain)
	id, ok := h.Site.WidgetAt(label)
	if !ok {
		return nil, ""
	}
	p = h.newPublisher(id.Publisher(), scfhash.Publisher(id.Publisher()), "")
	if configured := h.configured[p.label]; configured != nil {
		p.Rules = configured.Rules
	}
	return p, label
}

// passToGate passes on a request for a widget's own origin. A widget may ask its origin
// for anything, so the routes see each request as a read of "/". Then none of them can
// lead to an upstream that the entry did not. The gate goes by what was asked.
func (h *Handler) passToGate(x *guard.Exchange, w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	isReport := r.Method == http.MethodPost && path.Base(x.Asked.Path) == policy.ReportName // for remote_components
	if !respond.IsRead(r) && !isReport || len(r.Header["Upgrade"]) > 0 {
		return refuseMethod(h.Observer, w)
	}
	guard.Target{Path: "/"}.PutIn(r.URL)
	return next.ServeHTTP(w, r)
}
