package widgets

import (
	"net/http"
	"sync"

	"github.com/caddywidgets/caddy-widgets/policy"
)

// rules are settings together with the policy that they make.
type rules struct {
	settings policy.Settings
	policy   *policy.Policy
	version  string // of the policy and the runtime

	limitsAncestors bool

	mergedFrom *rules
	merged     sync.Map // *RemoteComponents to *rules
}

func newRules(settings policy.Settings, opts policy.Options, runtimeVersion string) (*rules, error) {
	p, err := policy.New(settings, opts)
	if err != nil {
		return nil, err
	}
	// Only a policy that lets anyone frame a page lets anyone read it.
	page := http.Header{"Content-Type": {"text/html"}}
	p.Share(page, new(http.Request), policy.Folder)
	limitsAncestors := page.Get(allowOriginField) != "*"
	return &rules{settings: settings, policy: p, version: p.Fingerprint() + runtimeVersion, limitsAncestors: limitsAncestors}, nil
}

// with returns a publisher's rules, completed from those of remote_components.
func (r *rules) with(rc *RemoteComponents) (*rules, error) {
	if known, ok := r.merged.Load(rc); ok {
		return known.(*rules), nil
	}
	opts := rc.runtime.allowed
	opts.Publisher = true
	merged, err := newRules(r.settings.Or(rc.Settings), opts, rc.runtime.version)
	if err != nil {
		return nil, err
	}
	merged.mergedFrom = r
	known, _ := r.merged.LoadOrStore(rc, merged)
	return known.(*rules), nil
}
