// Package policy turns an operator's settings into the response headers that
// confine an untrusted page.
//
// The threat is a page that sends what it was given to a server of its choice.
// connect-src alone does not stop that: an image, a form, a frame, a popup or a
// navigation carries data just as well, and a page can borrow fetch from any
// document or worker of its origin that came without a policy. So a closed
// policy shuts each of those, and belongs on every response, errors included.
//
// Each kind of response has a way to make its [Policy]:
//
//   - [New], from [Settings], for a page and all that is served beside it
//   - [NewWidget], then [Widget.Confine] or [Widget.OwnOrigin], for an approved widget
//   - [NewShim], for a Safe Content Frame
//   - [NewApps] and [Apps.Grant], for an MCP app
//   - [Inert], for whatever else a sandbox origin answers with
//   - [Console], for a page of one's own on which people approve
//
// A server answers 403 if the policy [Policy.Refuses] a request. It calls
// [Policy.For] and [Policy.Apply] on every response, [Policy.RedirectPage] on a
// redirect, and [Policy.Share] to let hosts read a response.
package policy

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Options describe where a policy is used.
type Options struct {
	// Publisher says that the origin belongs to one publisher. It then loads
	// only its own resources, whatever its network, and is kept apart from the
	// other origins of its site.
	Publisher bool

	// RuntimeURL is the absolute URL of a runtime on another origin, and
	// RuntimeSource the text of one that is inlined. The policy lets it run.
	RuntimeURL, RuntimeSource string

	// ReportBase is the folder, as browsers see it, in which reports of
	// violations are received. Default: the root.
	ReportBase string
}

// Policy is a set of response headers, ready to send. It is safe for concurrent use.
type Policy struct {
	csp            string
	summary        string // empty for a policy that no host needs to read
	fields         []field
	ancestors      sources
	serviceWorkers bool
	own            bool // the page is ours, so no host may set its policy
	closedPage     bool // it comes from New, with a closed network
	allowsRedirect bool // its allowlist lets browsers follow redirects
	reports        bool
	fingerprint    string
}

// field is a header, by its canonical name.
type field struct{ name, value string }

const cspField = "Content-Security-Policy"

// New returns the policy for a page and everything that is served beside it.
func New(s Settings, opts Options) (*Policy, error) {
	r, err := s.parse()
	if err != nil {
		return nil, err
	}
	runtime, err := parseRuntime(opts)
	if err != nil {
		return nil, err
	}
	if r.network.restricted {
		runtime.hashes = append(runtime.hashes, hashSource(redirectScript))
	}
	p := pagePolicy(r, opts, runtime)
	p.closedPage = r.network.restricted
	return p, nil
}

func pagePolicy(r rules, opts Options, runtime runtimeSources) *Policy {
	p := &Policy{
		csp:            pageCSP(r, opts.Publisher, runtime),
		summary:        publicSummary,
		fields:         []field{noSniff},
		ancestors:      r.ancestors,
		serviceWorkers: r.serviceWorkers,
	}
	if r.network.restricted {
		resources := slices.Concat(r.resources.entries, runtime.files)
		p.closeConnections(slices.Concat(r.network.entries, resources))
		p.summary = closedSummary(r.network.entries, resources)
	}
	if opts.Publisher {
		p.fields = append(p.fields, agentCluster, originOnly)
	}
	if r.reports {
		p.addReporting(opts.ReportBase)
	}
	p.setFingerprint()
	return p
}

var (
	noSniff      = field{"X-Content-Type-Options", "nosniff"}
	agentCluster = field{"Origin-Agent-Cluster", "?1"}
	originOnly   = field{"Referrer-Policy", "strict-origin"}
)

func (p *Policy) setFingerprint() {
	sum := sha256.Sum256(fmt.Append(nil, p.csp, p.fields, p.ancestors))
	p.fingerprint = base64.RawURLEncoding.EncodeToString(sum[:9])
}

// Size is about how many bytes the policy adds to a response's header.
func (p *Policy) Size() int {
	size := len(cspField) + len(p.csp) + len(p.summary)
	for _, f := range p.fields {
		size += len(f.name) + len(f.value)
	}
	return size
}

// Apply adds the policy to the headers of a response whose Content-Type, if it
// has one, is set. A Content-Security-Policy that is there already is kept:
// browsers enforce both. Delete an upstream's [SummaryField] first.
func (p *Policy) Apply(h http.Header) {
	if theirs := h[cspField]; len(theirs) == 0 {
		h.Set(cspField, p.csp)
	} else if !slices.Contains(theirs, p.csp) {
		h[cspField] = append(slices.Clip(theirs), p.csp)
	}
	for _, f := range p.fields {
		switch {
		case f.name == allowlistField && len(h[f.name]) > 0:
			f.value = allowedByBoth(f.value, h[f.name][0])
		case f == revalidate && slices.Contains(h[f.name], "no-store"):
			f.value = "no-store"
		}
		h.Set(f.name, f.value)
	}
	if !p.own && mayBeDocument(mediaType(h)) {
		h.Set("Allow-Csp-From", "*")
		// Of several policies, a closed one says the most.
		if p.summary != "" && (p.summary != publicSummary || len(h[SummaryField]) == 0) {
			h.Set(SummaryField, p.summary)
		}
	}
	if p.ancestors.set {
		delete(h, "X-Frame-Options")
	}
}

// Refuses reports whether r must be answered with 403 because it would install
// a service worker.
func (p *Policy) Refuses(r *http.Request) bool {
	return !p.serviceWorkers && len(r.Header["Service-Worker"]) > 0
}

// LimitsAncestors reports whether only some pages, or none, may frame a response.
func (p *Policy) LimitsAncestors() bool { return p.ancestors.restricted }

// RefusesAncestor reports whether a response from host cannot be shown inside a page at origin.
func (p *Policy) RefusesAncestor(origin, host string) bool {
	isSelf := p.ancestors.self && strings.HasSuffix(origin, "://"+host)
	return p.ancestors.restricted && !isSelf && !p.ancestors.admits(origin)
}

// Fingerprint is a short text that changes when the policy does, for use in ETags.
func (p *Policy) Fingerprint() string {
	return p.fingerprint
}
