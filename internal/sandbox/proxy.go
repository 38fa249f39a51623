package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/caddywidgets/caddy-widgets/policy"
	"github.com/caddywidgets/caddy-widgets/web"
)

// ProxyPath is where an MCP origin serves the proxy.
const ProxyPath = "/mcp-apps"

// Proxy is the MCP Apps page, whose policy comes from its address.
type Proxy struct {
	apps   *policy.Apps
	domain string
}

// NewProxy returns the proxy for origins under domain.
func NewProxy(domain string, settings policy.AppSettings) (*Proxy, error) {
	apps, err := policy.NewApps(settings, domain)
	return &Proxy{apps, domain}, err
}

// Reports says whether browsers are asked to report violations.
func (p *Proxy) Reports() bool { return p.apps.Reports() }

// Grant returns the policy that a request for the proxy gets.
func (p *Proxy) Grant(header http.Header, rawQuery string) (policy.Grant, *Refusal) {
	// The page would show nothing, but a second view on the origin could reach into it.
	if header.Get("Sec-Fetch-Site") == "same-origin" {
		return policy.Grant{}, &Refusal{http.StatusForbidden, "A view may not load its own proxy. The host has to create the frame again.", true}
	}
	declared, malformed, err := parseDeclaration(rawQuery)
	if err != nil {
		return policy.Grant{}, &Refusal{http.StatusBadRequest,
			fmt.Sprintf(`The proxy's address is malformed: %v. End it with ?csp= and URL-encoded JSON, such as {"connectDomains":["https://api.example"]}.`, err), true}
	}
	grant := p.apps.Grant(declared)
	grant.Omitted = append(grant.Omitted, malformed...)
	return grant, nil
}

// Page returns the proxy for a grant. The page is told what was granted, and
// does not read its own address: two parsers could be made to disagree.
func (p *Proxy) Page(grant policy.Grant) []byte {
	return page(web.MCPProxy, map[string]any{
		"domain":     p.domain,
		"hosts":      p.apps.Hosts(),
		"allowsEval": p.apps.AllowsEval(),
		"granted":    grant.Granted,
		"omitted":    grant.Omitted,
	})
}

// parseDeclaration reads the csp parameter, and has a sentence for each field that is of no use.
func parseDeclaration(rawQuery string) (declared policy.Declaration, malformed []string, err error) {
	text, err := parameter(rawQuery, "csp")
	if err != nil || text == "" {
		return nil, nil, err
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &fields) != nil {
		return nil, nil, errors.New("csp is not a JSON object")
	}
	declared = policy.Declaration{}
	var unknown []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var entries []json.RawMessage
		if !slices.Contains(policy.DeclarationFields(), name) {
			unknown = append(unknown, name)
		} else if json.Unmarshal(fields[name], &entries) != nil {
			malformed = append(malformed, name+" is left out: it is not a list of origins")
		}
		for _, raw := range entries {
			entry := string(raw) // what is no string is then refused by name, as no origin
			_ = json.Unmarshal(raw, &entry)
			declared[name] = append(declared[name], entry)
		}
	}
	if len(unknown) > 0 {
		malformed = append(malformed, fmt.Sprintf("%.40q is left out: the fields are %q", unknown[:min(len(unknown), 4)], policy.DeclarationFields()))
	}
	return declared, malformed, nil
}
