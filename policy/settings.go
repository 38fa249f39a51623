package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// MaxOrigins is the most origins in one setting, which keeps a response's
// headers within what browsers accept.
const MaxOrigins = 200

// Settings are a policy as an operator writes it. The zero value is the default.
type Settings struct {
	// Where a page may connect: a list of origins and `'self'`, `["none"]`, or
	// `["public"]` for its own origin and any https or wss server. Under a list or none, the page's
	// other ways to reach a server are closed too. Default: `["'self'"]`.
	Network []string `json:"network,omitempty"`

	// Where else a page may load scripts, styles, fonts, images and media from,
	// under a closed network or on a publisher's origin. Each is an origin, the URL
	// of a file, or with a final slash that of a folder.
	Resources []string `json:"resources,omitempty"`

	// Who may frame a page: `["any"]` (the default), `["none"]`, or a list of
	// origins and `'self'`.
	FrameAncestors []string `json:"frame_ancestors,omitempty"`

	// Give every document an opaque origin, with no cookies or storage, even
	// on a direct visit. Default: false.
	Opaque *bool `json:"opaque,omitempty"`

	// Allow inline scripts and styles, and eval. Default: true.
	InlineCode *bool `json:"inline_code,omitempty"`

	// Let pages register service workers. A worker can then answer requests
	// with no policy at all. Default: false.
	UnsafeServiceWorkers *bool `json:"unsafe_service_workers,omitempty"`

	// Have browsers report what the policy blocks, to the page's own origin.
	// Default: false.
	ReportViolations *bool `json:"report_violations,omitempty"`
}

// Or returns s with each setting that it lacks taken from fallback.
func (s Settings) Or(fallback Settings) Settings {
	if s.Network == nil {
		s.Network = fallback.Network
	}
	if s.Resources == nil {
		s.Resources = fallback.Resources
	}
	if s.FrameAncestors == nil {
		s.FrameAncestors = fallback.FrameAncestors
	}
	s.Opaque = cmp.Or(s.Opaque, fallback.Opaque)
	s.InlineCode = cmp.Or(s.InlineCode, fallback.InlineCode)
	s.UnsafeServiceWorkers = cmp.Or(s.UnsafeServiceWorkers, fallback.UnsafeServiceWorkers)
	s.ReportViolations = cmp.Or(s.ReportViolations, fallback.ReportViolations)
	return s
}

// Validate names the first entry that cannot be put into a policy.
func (s Settings) Validate() error {
	_, err := s.parse()
	return err
}

// Embedders returns the origins that FrameAncestors lists.
func (s Settings) Embedders() ([]Origin, error) {
	r, err := s.parse()
	var origins []Origin
	for _, entry := range r.ancestors.entries {
		origins = append(origins, entry.Origin)
	}
	return origins, err
}

// rules are parsed Settings.
type rules struct {
	network, resources, ancestors      sources
	opaque, inlineCode, serviceWorkers bool
	reports                            bool
}

func (s Settings) parse() (r rules, err error) {
	if r.network, err = parseSources("network", s.Network, "public", none, self); err != nil {
		return r, err
	}
	if !r.network.set {
		r.network = sources{restricted: true, self: true}
	}
	if r.resources, err = parseSources("resources", s.Resources); err != nil {
		return r, err
	}
	if r.ancestors, err = parseSources("frame_ancestors", s.FrameAncestors, "any", none, self); err != nil {
		return r, err
	}
	r.opaque = s.Opaque != nil && *s.Opaque
	r.inlineCode = s.InlineCode == nil || *s.InlineCode
	r.serviceWorkers = s.UnsafeServiceWorkers != nil && *s.UnsafeServiceWorkers
	r.reports = s.ReportViolations != nil && *s.ReportViolations
	return r, nil
}

const (
	none = "none"
	self = "self"
)

// sources are the value of one setting.
type sources struct {
	set        bool // written out, even if as the default
	restricted bool // only self and the entries are allowed
	self       bool
	entries    []resource // only those of resources have a path
}

// parseSources reads origins and the given keywords, with or without commas between them.
func parseSources(setting string, values []string, keywords ...string) (sources, error) {
	if values == nil {
		return sources{}, nil
	}
	form, parse := "<origin>...", parseWholeOrigin
	if setting == "resources" {
		form, parse = "<url>...", parseResource
	}
	forms := strings.Join(append(slices.Clone(keywords), form), "|")
	var entries []string
	for _, value := range values {
		for entry := range strings.SplitSeq(value, ",") {
			if entry = strings.Trim(entry, " "); entry != "" {
				entries = append(entries, entry)
			}
		}
	}
	if len(entries) == 0 {
		return sources{}, fmt.Errorf("%s is empty; write %s %s", setting, setting, forms)
	}
	if len(entries) > MaxOrigins {
		return sources{}, fmt.Errorf("%s has %d entries, over the limit of %d; cover subdomains with https://*.example.com", setting, len(entries), MaxOrigins)
	}

	isSelf := func(entry string) bool { return strings.EqualFold(strings.Trim(entry, "'"), self) }
	if rest := slices.DeleteFunc(slices.Clone(entries), isSelf); len(rest) == 1 && strings.EqualFold(rest[0], "public") {
		entries = rest // public includes the page's own origin
	}

	list := sources{set: true, restricted: true}
	for _, entry := range entries {
		if word := strings.ToLower(strings.Trim(entry, "'")); slices.Contains(keywords, word) {
			if word != self && len(entries) > 1 {
				return sources{}, fmt.Errorf("%s: %q cannot be combined with other entries; write %s %s", setting, entry, setting, forms)
			}
			list.self = word == self
			list.restricted = word == self || word == none
			continue
		}
		parsed, err := parse(entry)
		if err != nil {
			return sources{}, fmt.Errorf("%s %s: %w", setting, forms, err)
		}
		if parsed.IsWebSocket() && setting != "network" {
			return sources{}, fmt.Errorf("%s: %q is a WebSocket origin, which only network takes; write %s", setting, entry, parsed.asHTTP())
		}
		if !slices.Contains(list.entries, parsed) {
			list.entries = append(list.entries, parsed)
		}
	}
	return list, nil
}

func parseWholeOrigin(text string) (resource, error) {
	origin, err := ParseOrigin(text)
	return resource{Origin: origin}, err
}

// admits reports whether an entry covers the value of a browser's Origin header.
func (s sources) admits(header string) bool {
	return slices.ContainsFunc(s.entries, func(entry resource) bool { return entry.Matches(header) })
}

// list returns the sources as a Content-Security-Policy writes them.
func (s sources) list() []string {
	var list []string
	if s.self {
		list = append(list, "'self'")
	}
	return append(list, sourceList(s.entries)...)
}
