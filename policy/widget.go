package policy

import "slices"

// Widget is the policy of approved widgets: no network, and nothing loaded but
// the files of the approved version and the given scripts.
type Widget struct {
	ancestors sources
	runtime   runtimeSources
	publisher bool
}

// revalidate is part of the policy because an operator's max-age would outlast a revocation.
var revalidate = field{"Cache-Control", "no-cache"}

var widgetSandbox = []string{"allow-scripts", "allow-forms", "allow-downloads"}

// Cacheable returns a widget's policy for a response that has nothing of a widget in it, and so may be kept.
func (p *Policy) Cacheable() *Policy {
	cacheable := *p
	cacheable.fields = slices.DeleteFunc(slices.Clone(p.fields), func(f field) bool { return f == revalidate })
	return &cacheable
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
	return &Widget{ancestors: r.ancestors, runtime: runtime, publisher: opts.Publisher}, nil
}

// Confine returns the policy for a version on an opaque origin, whose files are under
// folders, and which may also load scripts. With no folders it can load nothing of its own.
func (w *Widget) Confine(folders, scripts []Location) *Policy {
	own := locationSources(folders)
	var csp directives
	csp.add("default-src", own, locationSources(scripts), sourceList(w.runtime.files), []string{inlineSources})
	// Its own frames are safe here: each has another opaque origin, so the
	// widget cannot reach into one that came without a policy.
	csp.add("frame-src", own)
	csp.addConnections(own...)
	csp.add("form-action")
	csp.add("object-src")
	csp.add("base-uri")
	csp.add("sandbox", widgetSandbox)

	// The allowlist would otherwise block a location on another origin.
	var reachable []resource
	for _, l := range slices.Concat(folders, scripts) {
		reachable = append(reachable, resource{Origin: l.Origin})
	}
	return w.closed(csp, reachable, folders)
}

// OwnOrigin returns the policy for a widget that has an origin to itself, and so may
// use workers and storage. The server must send nothing there that is not the widget's.
func (w *Widget) OwnOrigin() *Policy {
	self := []string{"'self'"}
	var csp directives
	csp.add("default-src", self, sourceList(w.runtime.files), []string{inlineSources})
	csp.add("frame-src") // for the reason that addClosed gives
	csp.addConnections(self...)
	csp.add("form-action")
	csp.add("object-src")
	csp.add("base-uri", self)
	csp.add("sandbox", widgetSandbox, []string{"allow-same-origin"})
	return w.closed(csp, nil, nil)
}

func (w *Widget) closed(csp directives, reachable []resource, folders []Location) *Policy {
	csp.addAncestors(w.ancestors)
	p := &Policy{
		csp:       csp.String(),
		summary:   closedSummary(nil, w.runtime.files, folders...),
		fields:    []field{noSniff, {"Referrer-Policy", "no-referrer"}, {allowOriginField, "*"}, revalidate},
		ancestors: w.ancestors,
	}
	p.closeConnections(append(reachable, w.runtime.files...))
	if w.publisher {
		p.fields = append(p.fields, agentCluster)
	}
	p.setFingerprint()
	return p
}

func locationSources(locations []Location) []string {
	list := make([]string, len(locations))
	for i, l := range locations {
		list[i] = l.source()
	}
	return list
}
