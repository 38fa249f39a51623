package policy

import "strings"

// Widget is the policy of approved widgets: an opaque origin, no network, and
// nothing loaded but the files of the approved version and the given scripts.
type Widget struct {
	base        Policy
	runtimeURLs []string
}

// NewWidget returns the policy for widgets that frameAncestors may embed.
func NewWidget(frameAncestors []string, opts Options) (*Widget, error) {
	r, err := Settings{FrameAncestors: frameAncestors}.parse()
	if err != nil {
		return nil, err
	}
	runtime, err := parseRuntime(opts)
	if err != nil {
		return nil, err
	}
	var csp directives
	csp.add("connect-src")
	csp.add("form-action")
	csp.add("object-src")
	csp.add("base-uri")
	csp.add("sandbox", []string{"allow-scripts", "allow-forms", "allow-downloads"})
	csp.addAncestors(r.ancestors)

	w := &Widget{base: Policy{csp: csp.String(), ancestors: r.ancestors}, runtimeURLs: runtime.urls}
	w.base.closeConnections(runtime.origins)
	w.base.fields = append(w.base.fields, noSniff, field{"Referrer-Policy", "no-referrer"}, field{allowOriginField, "*"})
	if opts.Publisher {
		w.base.fields = append(w.base.fields, agentCluster)
	}
	return w, nil
}

// Location is a file, or with a final slash a folder, that a widget may load from.
type Location struct {
	Origin Origin
	Path   string // not percent-encoded
}

// Confine returns the policy for a version whose files are under folders, and
// which may also load scripts. With no folders it can load nothing of its own.
func (w *Widget) Confine(folders, scripts []Location) *Policy {
	own := locationSources(folders)
	var csp directives
	csp.add("default-src", own, locationSources(scripts), w.runtimeURLs, []string{inlineSources})
	// Its own frames are safe here: each has another opaque origin, so the
	// widget cannot reach into one that came without a policy.
	csp.add("frame-src", own)

	confined := w.base
	confined.csp = strings.Join(append(csp, w.base.csp), "; ")
	confined.takeFingerprint()
	return &confined
}

func locationSources(locations []Location) []string {
	list := make([]string, len(locations))
	for i, l := range locations {
		list[i] = l.Origin.String() + escapePath(l.Path)
	}
	return list
}
