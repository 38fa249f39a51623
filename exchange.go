package widgets

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/internal/rewrite"
	"github.com/caddywidgets/caddy-widgets/policy"
)

const (
	exchangeVar      = "widgets.exchange"
	allowOriginField = "Access-Control-Allow-Origin"
)

// exchange is what our handlers know about one request. It is also the
// outermost response writer of the routes, and adds the policy at the last
// moment, so that no handler can leave it out or take it away.
type exchange struct {
	caddyhttp.ResponseWriterWrapper
	header  http.Header // the writer's, which is several calls away
	request *http.Request
	asked   target // as the client sent it, before any rewrite

	// There is one policy, unless several remote_components match. Browsers then enforce all.
	policies []*policy.Policy
	first    [1]*policy.Policy
	rules    *rules   // of the last policy
	earlier  []*rules // of the others

	announced []announcement   // of the handlers that the request has yet to reach
	inherited []*policy.Policy // in handle_errors, those of the routes that failed

	publisher  *publisher        // from scf_origin
	label      string            // of its host
	components *RemoteComponents // the last that matched
	rewriter   *rewrite.Writer

	hostOnlyCookies bool
	corsDecided     bool
	asksForStatus   bool // it is a HEAD from another origin; a wrap may repeat it as a GET
	sharedStatus    bool
	committed       bool
	replacedBody    bool // what the handler still writes is dropped
}

// target is the part of a url.URL that a server's routes may rewrite.
type target struct{ Path, RawPath, RawQuery string }

func (t target) escapedPath() string {
	return (&url.URL{Path: t.Path, RawPath: t.RawPath}).EscapedPath()
}

func beginExchange(w http.ResponseWriter, r *http.Request) *exchange {
	x := &exchange{
		ResponseWriterWrapper: caddyhttp.ResponseWriterWrapper{ResponseWriter: w},
		header:                w.Header(),
		request:               r,
		asked:                 target{r.URL.Path, r.URL.RawPath, r.URL.RawQuery},
		asksForStatus:         r.Method == http.MethodHead && len(r.Header["Origin"]) > 0,
	}
	x.policies = x.first[:0]
	caddyhttp.SetVar(r.Context(), exchangeVar, x)
	return x
}

// exchangeOf returns the exchange that the server's guard began.
func exchangeOf(r *http.Request) *exchange {
	x, _ := caddyhttp.GetVar(r.Context(), exchangeVar).(*exchange)
	return x
}

// end deals with a request that the routes have not answered, and returns what Caddy is to make of it.
func (x *exchange) end(err error) error {
	if x.committed {
		return err
	}
	x.enforceAnnounced()
	if x.refusesRequest() { // or handle_errors might answer with a script
		return refuse(x, http.StatusForbidden, serviceWorkerRefusal)
	}
	if err == nil && len(x.policies) > 0 && isUnhandled(x.request) {
		err = caddyhttp.Error(http.StatusNotFound, nil)
	}
	x.commit(statusOf(err)) // Caddy keeps these headers for the error's response
	return err
}

// statusOf returns the status with which Caddy answers when the routes return err.
func statusOf(err error) int {
	if err == nil {
		return http.StatusOK
	}
	if failure, ok := errors.AsType[caddyhttp.HandlerError](err); ok && failure.StatusCode != 0 {
		return failure.StatusCode
	}
	return http.StatusInternalServerError
}

// isUnhandled reports that r ran out of handlers, which Caddy would answer with an empty 200.
func isUnhandled(r *http.Request) bool {
	return caddyhttp.GetVar(r.Context(), "unhandled") == true
}

// enforce adds a policy. It takes the place of one that it was merged from.
func (x *exchange) enforce(r *rules) {
	switch x.rules {
	case nil:
	case r.mergedFrom:
		x.policies = x.policies[:len(x.policies)-1]
	default:
		x.earlier = append(x.earlier, x.rules)
	}
	x.rules, x.policies = r, append(x.policies, r.policy)
}

// enforceAnnounced is for a request that is answered before it reaches remote_components.
func (x *exchange) enforceAnnounced() {
	for _, a := range x.announced {
		// Only now, since a matcher may ask about what map or rewrite has done.
		if matches, err := a.matchers.AnyMatchWithError(x.request); matches || err != nil {
			x.enforce(a.components.rulesFor(x.publisher))
		}
	}
	x.announced = nil
}

// enforceOnly replaces every policy.
func (x *exchange) enforceOnly(p *policy.Policy) {
	x.policies, x.announced, x.corsDecided = append(x.policies[:0], p), nil, true
}

// version stands for the policies and the runtime in ETags.
func (x *exchange) version() string {
	version := x.rules.version
	for _, other := range x.policies[:len(x.policies)-1] {
		version += other.Fingerprint()
	}
	return version
}

// share decides CORS now, before a 304 loses its Content-Type.
func (x *exchange) share(h http.Header, from policy.Source) {
	x.corsDecided = true
	if len(x.earlier) == 0 || len(h[allowOriginField]) > 0 {
		x.rules.policy.Share(h, x.request, from)
		return
	}

	// Of several policies, each that names frame ancestors has to admit the reader.
	deciders := slices.DeleteFunc(append(slices.Clone(x.earlier), x.rules), func(r *rules) bool { return !r.policy.LimitsAncestors() })
	if len(deciders) == 0 {
		deciders = []*rules{x.rules}
	}
	for _, r := range deciders {
		delete(h, allowOriginField)
		if r.policy.Share(h, x.request, from); len(h[allowOriginField]) == 0 {
			return
		}
	}
}

// shareUpstream decides CORS for what another handler wrote. A 304 has no type,
// yet its headers replace those of the stored page, which another origin may have asked for.
func (x *exchange) shareUpstream(h http.Header) {
	if x.rewriter != nil && x.rewriter.ConfirmedPage() {
		h.Set("Content-Type", "text/html")
		defer h.Del("Content-Type")
	}
	x.share(h, policy.Upstream)
}

// bypassRewriter is for a handler that normalizes its pages itself.
func (x *exchange) bypassRewriter() {
	if x.rewriter != nil {
		x.rewriter.Bypass()
	}
}

// refusesRequest reports a request for a service worker that a policy forbids.
func (x *exchange) refusesRequest() bool {
	for _, p := range x.policies {
		if p.Refuses(x.request) {
			return true
		}
	}
	return false
}

func (x *exchange) commit(status int) {
	x.committed = true
	x.enforceAnnounced()
	h := x.Header()
	if len(x.inherited)+len(x.policies) > 0 {
		delete(h, policy.SummaryField) // an upstream does not speak for our policy
	}
	for _, p := range x.inherited {
		p.For(x.request).Apply(h)
	}
	for _, p := range x.policies {
		p.For(x.request).Apply(h)
	}
	if x.asksForStatus && status >= http.StatusBadRequest && (x.rules != nil || len(x.inherited) > 0) {
		x.sharedStatus = policy.ShareStatus(h)
	}
	if len(x.policies) > 0 && len(x.request.Header["Origin"]) > 0 {
		exposePolicy(h)
	}
	if !x.corsDecided && x.rules != nil {
		x.shareUpstream(h)
	}
	if x.hostOnlyCookies {
		policy.DropCookieDomains(h)
	}
}

// exposePolicy lets a host that may read a response read its policy too, and
// hold what it shows for the page to that.
func exposePolicy(h http.Header) {
	const field, names = "Access-Control-Expose-Headers", "Content-Security-Policy, " + policy.SummaryField
	if !slices.Contains(h[field], names) {
		h.Add(field, names)
	}
}

func (x *exchange) Header() http.Header { return x.header }

func (x *exchange) WriteHeader(status int) {
	switch {
	case x.committed:
	case status/100 == 3 && x.sendRedirectPage(status):
		return
	case status >= http.StatusOK || status == http.StatusSwitchingProtocols:
		x.commit(status)
		if x.refusesRequest() { // it passed by the handler that might have allowed it
			status = http.StatusForbidden
		}
	case x.hostOnlyCookies:
		policy.DropCookieDomains(x.Header())
	}
	x.ResponseWriter.WriteHeader(status)
}

func (x *exchange) Write(p []byte) (int, error) {
	if !x.committed {
		x.WriteHeader(http.StatusOK)
	}
	if x.replacedBody {
		return len(p), nil
	}
	return x.ResponseWriter.Write(p)
}

func (x *exchange) ReadFrom(src io.Reader) (int64, error) {
	if !x.committed {
		x.WriteHeader(http.StatusOK)
	}
	if x.replacedBody {
		return io.Copy(io.Discard, src)
	}
	return x.ResponseWriterWrapper.ReadFrom(src)
}

func (x *exchange) FlushError() error {
	if !x.committed {
		x.WriteHeader(http.StatusOK)
	}
	return http.NewResponseController(x.ResponseWriter).Flush()
}
