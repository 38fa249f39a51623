package guard

import (
	"net/http"
	"slices"

	"github.com/caddywidgets/caddy-widgets/internal/preload"
	"github.com/caddywidgets/caddy-widgets/policy"
)

const allowOriginField = "Access-Control-Allow-Origin"

// DecideCORS adds the CORS headers to h now, before a 304 loses its Content-Type.
func (x *Exchange) DecideCORS(h http.Header, from policy.Source) {
	x.corsDecided = true
	if len(x.earlierRules) == 0 || len(h[allowOriginField]) > 0 {
		x.rules.Policy.Share(h, x.request, from)
		return
	}

	// Of several policies, each that names frame ancestors has to admit the reader.
	all := append(slices.Clone(x.earlierRules), x.rules)
	deciders := slices.DeleteFunc(all, func(r *Rules) bool { return !r.Policy.LimitsAncestors() })
	if len(deciders) == 0 {
		deciders = []*Rules{x.rules}
	}
	for _, r := range deciders {
		delete(h, allowOriginField)
		r.Policy.Share(h, x.request, from)
		if len(h[allowOriginField]) == 0 {
			return
		}
	}
}

// decideUpstreamCORS is for what another handler wrote. A 304 has no type, yet its
// headers replace those of the stored page, which another origin may have asked for.
func (x *Exchange) decideUpstreamCORS(h http.Header) {
	if x.Rewriter != nil && x.Rewriter.ConfirmedPage() {
		h.Set("Content-Type", "text/html")
		defer h.Del("Content-Type")
	}
	x.DecideCORS(h, policy.Upstream)
}

// ExposePolicy lets a host that may read a response read its policy too, and
// hold what it shows for the page to that. The host may also read what the page loads.
func ExposePolicy(h http.Header) {
	const field, names = "Access-Control-Expose-Headers", "Content-Security-Policy, " + policy.SummaryField + ", " + preload.FetchedField
	if !slices.Contains(h[field], names) {
		h.Add(field, names)
	}
}
