package policy

import (
	"errors"
	"fmt"
	"slices"
)

// The fields of an MCP app's declaration.
const (
	ConnectDomains  = "connectDomains"
	ResourceDomains = "resourceDomains"
	FrameDomains    = "frameDomains"
	BaseURIDomains  = "baseUriDomains"
)

// DeclarationFields returns the name of each field of a [Declaration].
func DeclarationFields() []string {
	return []string{ConnectDomains, ResourceDomains, FrameDomains, BaseURIDomains}
}

// MaxDeclared is the most entries that count in one field of a declaration.
// A resource is written six times, and headers must stay within what proxies pass.
const MaxDeclared = 32

const maxEntryLength = 300

// AppSettings are the limits that an operator puts on all MCP apps.
type AppSettings struct {
	// The origins of the hosts, or `["any"]`. Required.
	FrameAncestors []string `json:"frame_ancestors,omitempty"`

	// The most that an app may declare: `["none"]`, or a list of origins.
	// Default: any https or wss origin.
	Network []string `json:"network,omitempty"`

	// Allow eval and WebAssembly. They let an app do nothing that its inline
	// scripts cannot. Default: true.
	AllowEval *bool `json:"allow_eval,omitempty"`

	// Have browsers report what an app's policy blocks. Default: false.
	ReportViolations bool `json:"report_violations,omitempty"`
}

// Validate names the first setting that cannot be used.
func (s AppSettings) Validate() error {
	_, err := NewApps(s, "")
	return err
}

// Apps makes the policy of each MCP app from what the app declares.
type Apps struct {
	ancestors, ceiling sources
	eval, reports      bool
	domain             string
}

// NewApps returns the limits for apps whose origins are under domain.
func NewApps(s AppSettings, domain string) (*Apps, error) {
	r, err := Settings{FrameAncestors: s.FrameAncestors, Network: s.Network}.parse()
	if err != nil {
		return nil, err
	}
	if !r.network.set {
		r.network = sources{} // the ceiling has no default
	}
	if r.network.self {
		return nil, errors.New("network in mcp_apps does not take self, since an app's origin serves no data; write network none, or list origins")
	}
	eval := s.AllowEval == nil || *s.AllowEval
	return &Apps{ancestors: r.ancestors, ceiling: r.network, eval: eval, reports: s.ReportViolations, domain: domain}, requireHosts("mcp_apps", r.ancestors)
}

// Hosts returns the origins that may frame an app, or nil if any may.
func (a *Apps) Hosts() []string { return a.ancestors.list() }

// Reports says whether browsers are asked to report violations.
func (a *Apps) Reports() bool { return a.reports }

// AllowsEval says whether an app may use eval and WebAssembly.
func (a *Apps) AllowsEval() bool { return a.eval }

// Declaration is the origins that an app asks for, by field. It is untrusted.
type Declaration map[string][]string

// Grant is what came of a declaration.
type Grant struct {
	Policy *Policy

	// Granted has the entries that are in the policy, as they were written.
	Granted Declaration

	// Omitted has a sentence for each entry that is not.
	Omitted []string
}

// Grant returns the policy for an app. An entry that is malformed or above the
// ceiling is left out whole.
func (a *Apps) Grant(declared Declaration) Grant {
	grant := Grant{Granted: Declaration{}, Omitted: []string{}}
	allowed := map[string][]string{}
	var reachable []resource
	for _, name := range DeclarationFields() {
		for i, entry := range declared[name] {
			if i == MaxDeclared {
				grant.Omitted = append(grant.Omitted, fmt.Sprintf("%s is cut off at %.100q: it has over %d entries; cover subdomains with https://*.example.com", name, entry, MaxDeclared))
				break
			}
			if name == ResourceDomains && (entry == "data:" || entry == "blob:") {
				continue // every app has these
			}
			origin, err := a.admit(name, entry)
			if err != nil {
				grant.Omitted = append(grant.Omitted, fmt.Sprintf("%s: %.100q is left out: %v", name, entry, err))
				continue
			}
			grant.Granted[name] = append(grant.Granted[name], entry)
			if !slices.Contains(allowed[name], origin.String()) {
				allowed[name] = append(allowed[name], origin.String())
			}
			if name != BaseURIDomains {
				reachable = append(reachable, resource{Origin: origin})
			}
		}
	}
	grant.Policy = &Policy{csp: a.csp(allowed), fields: []field{noSniff, agentCluster, originOnly}, ancestors: a.ancestors}
	grant.Policy.closeConnections(reachable)
	if a.reports {
		grant.Policy.addReporting("")
	}
	grant.Policy.setFingerprint()
	return grant
}

func (a *Apps) admit(name, entry string) (Origin, error) {
	if len(entry) > maxEntryLength {
		return Origin{}, fmt.Errorf("it is over %d bytes long", maxEntryLength)
	}
	origin, err := parseOrigin(entry)
	switch {
	case err != nil:
		return origin, fmt.Errorf("%w; write scheme://host[:port]", err)
	case origin.IsWebSocket() && name != ConnectDomains:
		return origin, fmt.Errorf("only %s takes a WebSocket origin", ConnectDomains)
	case hostCovers("*."+a.domain, origin.Host) || hostCovers(origin.Host, "*."+a.domain):
		// The app could frame a proxy with a wider policy, and use that frame's fetch.
		return origin, errors.New("it covers sandbox origins; name only the servers that the app needs")
	case a.ceiling.restricted && !slices.ContainsFunc(a.ceiling.entries, func(limit resource) bool { return origin.isWithin(limit.Origin) }):
		return origin, errors.New("it is outside what this server allows; its operator can add it to network in mcp_apps")
	case !a.ceiling.restricted && origin.asHTTP().Scheme != "https":
		return origin, errors.New("it is neither https nor wss; this server's operator can list it in network in mcp_apps")
	}
	return origin, nil
}

func (a *Apps) csp(allowed map[string][]string) string {
	own, inline, resources := []string{"'self'", "data:", "blob:"}, []string{"'unsafe-inline'"}, allowed[ResourceDomains]
	var eval []string
	if a.eval {
		eval = []string{"'unsafe-eval'"} // which covers WebAssembly
	}
	bases := allowed[BaseURIDomains]
	if len(bases) == 0 {
		bases = []string{"'self'"}
	}
	var csp directives
	csp.add("default-src")
	csp.add("script-src", own, inline, eval, resources)
	csp.add("style-src", own, inline, resources)
	csp.add("img-src", own, resources)
	csp.add("font-src", own, resources)
	csp.add("media-src", own, resources)
	csp.addConnections(allowed[ConnectDomains]...)
	csp.add("frame-src", allowed[FrameDomains])
	csp.add("base-uri", bases)
	csp.add("form-action")
	csp.add("object-src")
	csp.add("sandbox", sandboxTokens(true, false))
	csp.addAncestors(a.ancestors)
	return csp.String()
}
