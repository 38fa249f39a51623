package widgets

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"unique"

	"github.com/maypok86/otter/v2"

	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/policy"
)

const (
	maxWidgetPolicies = 8192
	maxHostBytes      = 260
)

// widgetPolicies makes the policy of each approved version. A policy names the
// version's own path on the request's host, so it cannot be made in advance.
type widgetPolicies struct {
	settings InstallationSettings
	made     *otter.Cache[widgetPlace, *policy.Policy]
}

// widgetPlace is all that a widget's policy depends on.
type widgetPlace struct {
	outer      *rules // of the handlers before the gate
	components *RemoteComponents
	publisher  bool

	// These are empty for a response that is no file of a widget.
	key          [32]byte // stands for the version, whose MAC it is
	host, prefix string
	tls          bool
}

func newWidgetPolicies(settings InstallationSettings) *widgetPolicies {
	return &widgetPolicies{settings, otter.Must(&otter.Options[widgetPlace, *policy.Policy]{MaximumSize: maxWidgetPolicies})}
}

// enforce gives x the policy of the version at an address that the gate has
// accepted. With none, it allows nothing to load.
func (w *widgetPolicies) enforce(x *exchange, r *http.Request, address *gate.Address) error {
	place := widgetPlace{outer: x.rules, components: x.components, publisher: x.publisher != nil}
	if len(r.Host) > maxHostBytes {
		address = nil
	}
	if address != nil {
		copy(place.key[:], address.Key)
		place.host, place.prefix, place.tls = r.Host, mountPath(x, r), r.TLS != nil
	}
	p, ok := w.made.GetIfPresent(place)
	if !ok {
		var err error
		if p, err = w.make(place, address); err != nil {
			return err
		}
		// Or the cache would keep whole request lines in memory.
		place.host, place.prefix = unique.Make(place.host).Value(), strings.Clone(place.prefix)
		w.made.Set(place, p)
	}
	x.enforceOnly(p)
	return nil
}

func (w *widgetPolicies) make(place widgetPlace, address *gate.Address) (*policy.Policy, error) {
	ancestors := w.settings.FrameAncestors
	if ancestors == nil && place.outer != nil {
		ancestors = place.outer.settings.FrameAncestors
	}
	var opts policy.Options
	var scriptPaths []string
	if place.components != nil {
		opts, scriptPaths = place.components.runtime.allowed, place.components.runtime.loadablePaths()
	}
	opts.Publisher = place.publisher
	widget, err := policy.NewWidget(ancestors, opts)
	if err != nil {
		return nil, err
	}

	var folders, scripts []policy.Location
	for _, mount := range w.mounts(place, address) {
		folders = append(folders, policy.Location{Origin: mount.Origin, Path: mount.Path + address.Base()})
		for _, path := range slices.Sorted(maps.Keys(widgetAssets)) {
			if path != frameScriptPath {
				scripts = append(scripts, policy.Location{Origin: mount.Origin, Path: mount.Path + path})
			}
		}
		for _, path := range scriptPaths {
			scripts = append(scripts, policy.Location{Origin: mount.Origin, Path: path})
		}
	}
	confined := widget.Confine(folders, scripts)
	if place.outer != nil && place.outer.policy.Reports() {
		confined = confined.Reporting(opts.ReportBase)
	}
	return confined, nil
}

// mounts returns where browsers reach the gate: at the request's host, and
// at the origin setting, which differs behind a proxy that rewrites requests.
func (w *widgetPolicies) mounts(place widgetPlace, address *gate.Address) (mounts []policy.Location) {
	if address == nil {
		return nil
	}
	scheme := "http://" // in a policy this covers https too
	if place.tls {
		scheme = "https://"
	}
	if origin, _, err := policy.ParseURL(scheme + place.host); err == nil {
		mounts = append(mounts, policy.Location{Origin: origin, Path: place.prefix})
	}
	if origin, u, err := policy.ParseURL(w.settings.originOf(address.ID)); err == nil {
		if configured := (policy.Location{Origin: origin, Path: u.Path}); len(mounts) == 0 || mounts[0] != configured {
			mounts = append(mounts, configured)
		}
	}
	return mounts
}
