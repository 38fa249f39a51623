package guard

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/internal/rewrite"
	"github.com/caddywidgets/caddy-widgets/internal/scripts"
	"github.com/caddywidgets/caddy-widgets/policy"
)

const exchangeVar = "widgets.exchange"

// Exchange is what our handlers have decided about one request. It is also the
// outermost response writer of the routes; writer.go has that side of it.
type Exchange struct {
	caddyhttp.ResponseWriterWrapper

	// Asked is the URL as the client sent it, before any rewrite.
	Asked Target

	// Publisher is who scf_origin found, or nil.
	Publisher *Publisher

	// OwnOrigin is the host's label, if that is of a widget's own origin.
	OwnOrigin string

	// Runtime is that of the last remote_components that matched, or nil.
	Runtime *scripts.Runtime

	// Rewriter is the writer of the last remote_components that wraps, or nil.
	Rewriter *rewrite.Writer

	header  http.Header // the writer's, which is several calls away
	request *http.Request

	// There is one policy, unless several remote_components match. Browsers then enforce all.
	policies     []*policy.Policy
	rules        *Rules   // of the last policy
	earlierRules []*Rules // of the others

	announced []announcement   // of the handlers that the request has yet to reach
	inherited []*policy.Policy // in handle_errors, those of the routes that failed

	hostOnlyCookies bool
	corsDecided     bool
	asksForStatus   bool // it is a HEAD from another origin, though a wrap may repeat it as a GET
	sharedStatus    bool
	sender          sender
	committed       bool // the policy is in the headers
	replacedBody    bool // what the handler still writes is dropped
}

// Target is the part of a url.URL that a server's routes may rewrite.
type Target struct{ Path, RawPath, RawQuery string }

// EscapedPath is url.URL.EscapedPath.
func (t Target) EscapedPath() string {
	return (&url.URL{Path: t.Path, RawPath: t.RawPath}).EscapedPath()
}

// PutIn changes u in place, as a rewrite does.
func (t Target) PutIn(u *url.URL) { u.Path, u.RawPath, u.RawQuery = t.Path, t.RawPath, t.RawQuery }

func beginExchange(w http.ResponseWriter, r *http.Request) *Exchange {
	x := &Exchange{
		ResponseWriterWrapper: caddyhttp.ResponseWriterWrapper{ResponseWriter: w},
		Asked:                 Target{r.URL.Path, r.URL.RawPath, r.URL.RawQuery},
		header:                w.Header(),
		request:               r,
		asksForStatus:         r.Method == http.MethodHead && len(r.Header["Origin"]) > 0,
	}
	caddyhttp.SetVar(r.Context(), exchangeVar, x)
	return x
}

// ExchangeOf returns the exchange that the server's guard began.
func ExchangeOf(r *http.Request) *Exchange {
	x, _ := caddyhttp.GetVar(r.Context(), exchangeVar).(*Exchange)
	return x
}

// EnterPublisher enforces a publisher's rules, and keeps its cookies from the other publishers.
func (x *Exchange) EnterPublisher(p *Publisher) {
	x.Publisher = p
	x.hostOnlyCookies = true
	x.add(p.Rules)
}

// sender is who writes a response. A widget may load whatever its own origin sends,
// and whatever is shown there may read the widget's storage.
type sender uint8

const (
	anyHandler sender = iota
	builtInScript
	widgetGate
)

// FromGate says that widget_approval answers, under a policy of its own.
func (x *Exchange) FromGate() { x.sender = widgetGate }

// FromBuiltInScripts says that the answer is one of our scripts.
func (x *Exchange) FromBuiltInScripts() { x.sender = builtInScript }

// Enforce adds a handler's rules, which take the place of any that were announced.
func (x *Exchange) Enforce(r *Rules) {
	x.announced = nil
	x.add(r)
}

// EnforceOnly replaces every policy with p, whose headers also decide CORS.
func (x *Exchange) EnforceOnly(p *policy.Policy) {
	x.policies = append(x.policies[:0], p)
	x.announced = nil
	x.corsDecided = true
}

// add appends a policy, or replaces the one that it was merged from.
func (x *Exchange) add(r *Rules) {
	switch x.rules {
	case nil:
	case r.mergedFrom:
		x.policies = x.policies[:len(x.policies)-1]
	default:
		x.earlierRules = append(x.earlierRules, x.rules)
	}
	x.rules = r
	x.policies = append(x.policies, r.Policy)
}

// Rules returns the rules that were enforced last, or nil.
func (x *Exchange) Rules() *Rules { return x.rules }

// HasPolicy reports whether a handler has enforced any policy.
func (x *Exchange) HasPolicy() bool { return len(x.policies) > 0 }

// Version stands for the policies and the runtime in ETags. Call it after Enforce.
func (x *Exchange) Version() string {
	version := x.rules.version
	for _, other := range x.policies[:len(x.policies)-1] {
		version += other.Fingerprint()
	}
	return version
}

// PolicyBytes is about how much the policies will add to the response's header.
func (x *Exchange) PolicyBytes() (size int) {
	for _, p := range x.policies {
		size += p.Size()
	}
	return size
}

// BypassRewriter is for a handler that normalizes its pages itself.
func (x *Exchange) BypassRewriter() {
	if x.Rewriter != nil {
		x.Rewriter.Bypass()
	}
}

// IsForbiddenWorker reports a request for a service worker that a policy forbids.
func (x *Exchange) IsForbiddenWorker() bool {
	for _, p := range x.policies {
		if p.Refuses(x.request) {
			return true
		}
	}
	return false
}

// IsReport recognizes a browser's report that a policy has asked for. Any folder
// will do, since scf_origin does not know the runtime_base of what follows it.
func (x *Exchange) IsReport(p interface{ Reports() bool }) bool {
	return p.Reports() && x.request.Method == http.MethodPost && strings.HasSuffix(x.Asked.Path, "/"+policy.ReportName)
}
