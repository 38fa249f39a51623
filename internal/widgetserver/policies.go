package widgetserver

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"unique"

	"github.com/maypok86/otter/v2"

	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/guard"
	"github.com/caddywidgets/caddy-widgets/internal/installation"
	"github.com/caddywidgets/caddy-widgets/internal/scripts"
	"github.com/caddywidgets/caddy-widgets/policy"
)

const (
	maxCachedPolicies = 8192
	maxHostBytes      = 260
)

// policies makes the policy of each approved version. A policy names the
// version's own path on the request's host, so it cannot be made in advance.
type policies struct {
	settings installation.Settings
	cache    *otter.Cache[policyKey, *policy.Policy]
}

// policyKey is all that a widget's policy depends on.
type policyKey struct {
	outer        *guard.Rules // of the handlers before this one
	runtime      *scripts.Runtime
	hasPublisher bool
	isOwnOrigin  bool

	// These are empty for a response that is no file of a widget, and on an own origin.
	addressKey   [32]byte // stands for the version, whose MAC it is
	host, prefix string
	tls          bool
}

func newPolicies(settings installation.Settings) *policies {
	return &policies{settings, otter.Must(&otter.Options[policyKey, *policy.Policy]{MaximumSize: maxCachedPolicies})}
}

// enforce gives x the policy of the version at an address that the gate has
// accepted, and returns it. With no address, the policy allows nothing to load.
func (ps *policies) enforce(x *guard.Exchange, r *http.Request, address *gate.Address) (p *policy.Policy, err error) {
	key := policyKey{outer: x.Rules(), runtime: x.Runtime, hasPublisher: x.Publisher != nil}
	key.isOwnOrigin = address != nil && x.OwnOrigin != ""
	if key.isOwnOrigin || len(r.Host) > maxHostBytes {
		address = nil
	}
	if address != nil {
		copy(key.addressKey[:], address.Key)
		key.host, key.prefix, key.tls = r.Host, mountPath(x, r), r.TLS != nil
	}
	p, ok := ps.cache.GetIfPresent(key)
	if !ok {
		if p, err = ps.build(key, address); err != nil {
			return nil, err
		}
		// Without copies, the cache would keep whole request lines in memory.
		key.host = unique.Make(key.host).Value()
		key.prefix = strings.Clone(key.prefix)
		ps.cache.Set(key, p)
	}
	x.EnforceOnly(p)
	return p, nil
}

func (ps *policies) build(key policyKey, address *gate.Address) (*policy.Policy, error) {
	ancestors := ps.settings.FrameAncestors
	if ancestors == nil && key.outer != nil {
		ancestors = key.outer.Settings.FrameAncestors
	}
	var opts policy.Options
	if key.runtime != nil {
		opts = key.runtime.PolicyOptions
	}
	opts.Publisher = key.hasPublisher
	widget, err := policy.NewWidget(ancestors, opts)
	if err != nil {
		return nil, err
	}

	var p *policy.Policy
	if key.isOwnOrigin {
		p = widget.OwnOrigin()
	} else {
		p = widget.Confine(ps.locations(key, address))
	}
	if key.outer != nil && key.outer.Policy.Reports() {
		p = p.Reporting(opts.ReportBase)
	}
	return p, nil
}

// locations returns what a version on an opaque origin may load: its own folder, and the built-in files.
func (ps *policies) locations(key policyKey, address *gate.Address) (folders, files []policy.Location) {
	var runtimePaths []string
	if key.runtime != nil {
		runtimePaths = key.runtime.LoadablePaths()
	}
	for _, mount := range ps.mounts(key, address) {
		folders = append(folders, policy.Location{Origin: mount.Origin, Path: mount.Path + address.Base()})
		for _, path := range slices.Sorted(maps.Keys(scripts.SDKFiles)) {
			files = append(files, policy.Location{Origin: mount.Origin, Path: mount.Path + path})
		}
		for _, path := range runtimePaths {
			files = append(files, policy.Location{Origin: mount.Origin, Path: path})
		}
	}
	return folders, files
}

// mounts returns where browsers reach the handler: at the request's host, and
// at the origin setting, which differs behind a proxy that rewrites requests.
func (ps *policies) mounts(key policyKey, address *gate.Address) (mounts []policy.Location) {
	if address == nil {
		return nil
	}
	scheme := "http://" // in a policy this covers https too
	if key.tls {
		scheme = "https://"
	}
	if origin, _, err := policy.ParseURL(scheme + key.host); err == nil {
		mounts = append(mounts, policy.Location{Origin: origin, Path: key.prefix})
	}
	if origin, u, err := policy.ParseURL(ps.settings.OriginOf(address.ID)); err == nil {
		if configured := (policy.Location{Origin: origin, Path: u.Path}); len(mounts) == 0 || mounts[0] != configured {
			mounts = append(mounts, configured)
		}
	}
	return mounts
}
