package widgets

import (
	"sync"

	"github.com/caddywidgets/caddy-widgets/policy"
)

// rules are settings together with the policy that they make.
type rules struct {
	settings policy.Settings
	policy   *policy.Policy
	version  string // of the policy and the runtime

	mergedFrom *rules
	merged     sync.Map // *RemoteComponents to *rules
}

func newRules(settings policy.Settings, opts policy.Options, runtimeVersion string) (*rules, error) {
	p, err := policy.New(settings, opts)
	if err != nil {
		return nil, err
	}
	return &rules{settings: settings, policy: p, version: p.Fingerprint() + runtimeVersion}, nil
}

// rulesFor returns the handler's rules, or under scf_origin the publisher's, completed from them.
func (rc *RemoteComponents) rulesFor(p *publisher) *rules {
	if p == nil {
		return rc.rules
	}
	if known, ok := p.rules.merged.Load(rc); ok {
		return known.(*rules)
	}
	opts := rc.runtime.allowed
	opts.Publisher = true
	merged, err := newRules(p.rules.settings.Or(rc.Settings), opts, rc.runtime.version)
	if err != nil {
		panic(err) // each setting is checked alone, and all were when they were provisioned
	}
	merged.mergedFrom = p.rules
	known, _ := p.rules.merged.LoadOrStore(rc, merged)
	return known.(*rules)
}
