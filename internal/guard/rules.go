package guard

import (
	"sync"

	"github.com/caddywidgets/caddy-widgets/policy"
)

// Rules are settings together with the policy that they make.
type Rules struct {
	Settings policy.Settings
	Policy   *policy.Policy

	options        policy.Options
	runtimeVersion string
	version        string // of the policy and the runtime

	mergedFrom *Rules   // the publisher's, if these came from For
	merged     sync.Map // a handler's *Rules, to these completed from them
}

// NewRules makes the policy. The runtime's version goes into ETags with the policy's.
func NewRules(settings policy.Settings, options policy.Options, runtimeVersion string) (*Rules, error) {
	p, err := policy.New(settings, options)
	if err != nil {
		return nil, err
	}
	return &Rules{Settings: settings, Policy: p, options: options, runtimeVersion: runtimeVersion, version: p.Fingerprint() + runtimeVersion}, nil
}

// Publisher is who a request's host names.
type Publisher struct {
	ID    string
	Root  string // empty if it has no folder
	Rules *Rules
}

// For returns the publisher's rules, with what they leave out taken from r. With no publisher it returns r.
func (r *Rules) For(p *Publisher) *Rules {
	if p == nil {
		return r
	}
	if known, ok := p.Rules.merged.Load(r); ok {
		return known.(*Rules)
	}
	options := r.options
	options.Publisher = true
	merged, err := NewRules(p.Rules.Settings.Or(r.Settings), options, r.runtimeVersion)
	if err != nil {
		panic(err) // each setting is checked alone, and all were when they were provisioned
	}
	merged.mergedFrom = p.Rules
	known, _ := p.Rules.merged.LoadOrStore(r, merged)
	return known.(*Rules)
}
