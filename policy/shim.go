package policy

import (
	"errors"
	"fmt"
)

// ValidateShim names the first setting with which a Safe Content Frame cannot work.
func (s Settings) ValidateShim() error {
	_, err := s.parseShim()
	return err
}

func (s Settings) parseShim() (rules, error) {
	r, err := s.parse()
	switch {
	case err != nil:
		return r, err
	case r.opaque:
		return r, errors.New("shim cannot be opaque, since a host addresses it by its origin; remove opaque, and use a random salt for a document that is to keep nothing")
	case r.serviceWorkers:
		return r, errors.New("shim serves no script that could be a service worker; remove unsafe_service_workers")
	}
	return r, requireHosts("shim", r.ancestors)
}

// requireHosts sees to it that a page which shows what it is sent says who may send.
func requireHosts(block string, ancestors sources) error {
	if !ancestors.set || ancestors.self || ancestors.restricted && len(ancestors.entries) == 0 {
		return fmt.Errorf("%s needs the origins of its hosts, and takes neither none nor self; write frame_ancestors https://app.example, or frame_ancestors any to let every site use it", block)
	}
	return nil
}

// NewShim returns the policy of a Safe Content Frame shim, which every document
// that it shows inherits. The inline scripts run even without inline code.
func NewShim(s Settings, inlineScripts ...string) (*Policy, error) {
	r, err := s.parseShim()
	if err != nil {
		return nil, err
	}
	var own runtimeSources
	for _, script := range inlineScripts {
		own.hashes = append(own.hashes, hashSource(script))
	}
	p := pagePolicy(r, Options{}, own)
	p.fields = append(p.fields, agentCluster, originOnly)
	p.setFingerprint()
	return p, nil
}

// AdmitsParent reports whether a page at origin, as a browser writes it, may frame a response.
func (p *Policy) AdmitsParent(origin string) bool {
	if !p.ancestors.restricted {
		parsed, err := parseOrigin(origin)
		return err == nil && !parsed.IsWebSocket() && parsed.Matches(origin)
	}
	return p.ancestors.admits(origin)
}

// Inert returns the policy of whatever else a sandbox origin answers with. It
// runs one inline script and allows nothing more, so a document gains nothing by
// reaching into such a response. Anyone may frame it, to learn of a refusal.
func Inert(script string) *Policy {
	var csp directives
	csp.add("default-src")
	csp.add("script-src", []string{hashSource(script)})
	csp.add("form-action")
	csp.add("base-uri")
	csp.add("sandbox", []string{"allow-scripts", "allow-same-origin"})
	p := &Policy{csp: csp.String(), fields: []field{noSniff, agentCluster, originOnly}}
	p.closeConnections(nil)
	p.setFingerprint()
	return p
}
