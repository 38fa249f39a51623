package preload

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
)

const (
	maxImportMapBytes = 256 << 10

	// maxSlashes is for a specifier and its importer together. Each pair of their folders may take a look-up.
	maxSlashes = 48
)

// importMap is what a page's import maps say, as they are written.
type importMap struct {
	isPresent bool
	rules     []importRule
	checked   []string // the modules that have an integrity

	// isUnknown says that the rules are not all here.
	isUnknown bool
}

type importRule struct{ scope, from, to string }

// read adds one map. Browsers differ on a second one.
func (m *importMap) read(text []byte) {
	var written struct {
		Imports   map[string]string
		Scopes    map[string]map[string]string
		Integrity map[string]string
	}
	m.isUnknown = m.isPresent || json.Unmarshal(text, &written) != nil
	m.isPresent = true
	add := func(scope string, imports map[string]string) {
		for _, from := range slices.Sorted(maps.Keys(imports)) {
			m.rules = append(m.rules, importRule{scope, from, imports[from]})
		}
	}
	add("", written.Imports)
	for _, scope := range slices.Sorted(maps.Keys(written.Scopes)) {
		add(cmp.Or(scope, "#"), written.Scopes[scope])
	}
	m.checked = slices.Collect(maps.Keys(written.Integrity))
	if m.isUnknown || len(m.rules)+len(m.checked) > maxReferences || len(text) > maxImportMapBytes {
		*m = importMap{isPresent: true, isUnknown: true}
	}
}

// resolver is an import map at one address: the targets by scope and specifier.
// A target with no URL forbids its specifier.
type resolver map[string]map[string]address

func (m *importMap) at(base address) resolver {
	r := resolver{}
	for _, rule := range m.rules {
		scope := ""
		if rule.scope != "" {
			resolved, ok := base.resolve(rule.scope)
			if !ok {
				continue
			}
			scope = resolved.String()
		}
		if r[scope] == nil {
			r[scope] = map[string]address{}
		}
		from, _ := normalSpecifier(rule.from, base)
		_, r[scope][from] = normalSpecifier(rule.to, base)
	}
	return r
}

// normalSpecifier returns the URL of a specifier, unless it is bare, and how a map is to look it up.
func normalSpecifier(specifier string, base address) (string, address) {
	u, err := url.Parse(escape(specifier))
	isURL := err == nil && u.Scheme != ""
	if isURL || strings.HasPrefix(specifier, "/") || strings.HasPrefix(specifier, "./") || strings.HasPrefix(specifier, "../") {
		if resolved, ok := base.resolve(specifier); ok {
			return resolved.String(), resolved
		}
	}
	return specifier, address{}
}

// resolve follows HTML, "resolve a module specifier", for the module at importer.
func (r resolver) resolve(specifier string, importer address) (_ address, ok bool) {
	name, asURL := normalSpecifier(specifier, importer)
	if len(r) == 0 || strings.Count(name, "/")+strings.Count(importer.String(), "/") > maxSlashes {
		return asURL, asURL.URL != nil
	}
	for _, scope := range append(prefixes(importer.String()), "") {
		if r[scope] == nil {
			continue
		}
		for _, prefix := range prefixes(name) {
			target, found := r[scope][prefix]
			switch {
			case !found:
			case target.URL == nil || prefix == name:
				return target, target.URL != nil
			default:
				return target.resolve("./" + name[len(prefix):])
			}
		}
	}
	return asURL, asURL.URL != nil
}

// prefixes returns name, and then each of its beginnings that ends in a slash, longest first.
func prefixes(name string) (all []string) {
	for ; name != ""; name = dirOf(name[:len(name)-1]) {
		all = append(all, name)
	}
	return all
}
