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
// outermost of their response writers, and adds the policy at the last moment,
// so that no handler inside it can send a response without one.
type exchange struct {
	caddyhttp.ResponseWriterWrapper
	request *http.Request
	asked   *url.URL // as the client sent it, before any rewrite

	// There is one policy, unless several remote_components match. Browsers then enforce all.
	policies []*policy.Policy
	first    [1]*policy.Policy
	rules    *rules   // of the last policy
	earlier  []*rules // of the others

	publisher  *publisher        // from scf_origin
	components *RemoteComponents // the last that matched
	rewriter   *rewrite.Writer

	corsDecided bool
	committed   bool
}

// inExchange calls serve with the request's exchange, which the first of our handlers begins.
func inExchange(w http.ResponseWriter, r *http.Request, serve func(*exchange, http.ResponseWriter) error) error {
	if x, ok := caddyhttp.GetVar(r.Context(), exchangeVar).(*exchange); ok {
		return serve(x, w)
	}
	x := &exchange{ResponseWriterWrapper: caddyhttp.ResponseWriterWrapper{ResponseWriter: w}, request: r, asked: originalURL(r)}
	x.policies = x.first[:0]
	caddyhttp.SetVar(r.Context(), exchangeVar, x)
	err := serve(x, x)
	caddyhttp.SetVar(r.Context(), exchangeVar, nil) // handle_errors does not write through x

	if !x.committed && x.refusesRequest() { // or handle_errors might answer with a script
		return refuse(x, http.StatusForbidden, serviceWorkerRefusal)
	}
	if !x.committed {
		x.commit() // Caddy keeps these headers for the error's response
		if err == nil && isUnhandled(r) {
			return caddyhttp.Error(http.StatusNotFound, nil)
		}
	}
	return err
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

// enforceOnly replaces every policy.
func (x *exchange) enforceOnly(p *policy.Policy) {
	x.policies, x.corsDecided = append(x.policies[:0], p), true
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
	deciders := slices.DeleteFunc(append(slices.Clone(x.earlier), x.rules), func(r *rules) bool { return !r.limitsAncestors })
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

func (x *exchange) commit() {
	x.committed = true
	h := x.Header()
	for _, p := range x.policies {
		p.Apply(h)
	}
	if len(x.policies) > 0 && len(x.request.Header["Origin"]) > 0 {
		exposePolicy(h)
	}
	if !x.corsDecided && x.rules != nil {
		x.shareUpstream(h)
	}
	if x.publisher != nil {
		policy.DropCookieDomains(h)
	}
}

// exposePolicy lets a host that may read a response read its policy too, and
// hold what it shows for the page to that.
func exposePolicy(h http.Header) {
	const field, csp = "Access-Control-Expose-Headers", "Content-Security-Policy"
	if !slices.Contains(h[field], csp) {
		h.Add(field, csp)
	}
}

func (x *exchange) WriteHeader(status int) {
	switch {
	case x.committed:
	case status >= http.StatusOK || status == http.StatusSwitchingProtocols:
		x.commit()
		if x.refusesRequest() { // it passed by the handler that might have allowed it
			status = http.StatusForbidden
		}
	case x.publisher != nil:
		policy.DropCookieDomains(x.Header())
	}
	x.ResponseWriter.WriteHeader(status)
}

func (x *exchange) Write(p []byte) (int, error) {
	if !x.committed {
		x.WriteHeader(http.StatusOK)
	}
	return x.ResponseWriter.Write(p)
}

func (x *exchange) ReadFrom(src io.Reader) (int64, error) {
	if !x.committed {
		x.WriteHeader(http.StatusOK)
	}
	return x.ResponseWriterWrapper.ReadFrom(src)
}

func (x *exchange) FlushError() error {
	if !x.committed {
		x.WriteHeader(http.StatusOK)
	}
	return http.NewResponseController(x.ResponseWriter).Flush()
}

const serviceWorkerRefusal = "Service workers are not allowed here: one could answer requests with no policy."

// refuse answers in plain words. It passes by handle_errors, whose routes would
// answer for a host or an address that is not to be served.
func refuse(w http.ResponseWriter, status int, reason string) error {
	w.Header().Set("Cache-Control", "no-cache")
	http.Error(w, reason, status)
	return nil
}

func isRead(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead
}

func methodNotAllowed(w http.ResponseWriter) error {
	w.Header().Set("Allow", "GET, HEAD")
	return caddyhttp.Error(http.StatusMethodNotAllowed, errors.New("only GET and HEAD are served"))
}
