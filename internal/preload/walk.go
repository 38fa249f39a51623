package preload

import (
	"net/url"
	"strings"
)

// Site is where a page is, among which files.
type Site struct {
	Place

	// Open returns the file that a browser gets at a URL's decoded path, or nil.
	Open func(path string) *File

	// IsFetched says that a host fetches the page, to show it in a Safe Content Frame.
	IsFetched bool
}

// Place is all that a page's Link header depends on, apart from the files.
type Place struct {
	// Page is the path of the page's URL, as the browser wrote it.
	Page string

	// Base and Version differ whenever Open stands for other files.
	Base, Version string

	// IgnoresBase says that the page's policy forbids <base>.
	IgnoresBase bool

	// PolicyBytes is how much of the response's header its policy takes.
	PolicyBytes int
}

// load is one file that a page asks for.
type load struct {
	reference
	at     address // has no URL for a specifier that nothing resolves
	from   *load   // nil for the page
	file   *File   // nil if it is missing, or on another origin
	inPage bool    // a browser finds it without help
}

// walk is what a page loads, nearest first.
type walk struct {
	site  Site
	loads []*load
	byURL map[string]*load
	hints []*load

	imports    resolver
	bytes      int
	references int

	hasBase bool
	// scriptMayAddMap says that the page may have an import map that is not in its markup.
	scriptMayAddMap bool
	// dependsOnPage says that the same page in another folder would load other files.
	dependsOnPage bool
}

// maxFollowed bounds the work of a walk whose files all import each other.
const maxFollowed = 5 * maxReferences

func walkFrom(page *File, site Site) *walk {
	w := &walk{site: site, byURL: map[string]*load{}, scriptMayAddMap: page.mentionsImportMap}
	pageURL, err := url.ParseRequestURI(site.Page)
	if err != nil || !strings.HasPrefix(site.Page, "/") || len(site.Page) > maxAddressBytes {
		w.dependsOnPage = true
		return w
	}
	own := address{URL: pageURL}
	base := own
	if page.base != nil && len(*page.base) <= maxAddressBytes && !site.IgnoresBase {
		w.hasBase = true
		if resolved, ok := own.resolve(*page.base); ok {
			base = resolved
		}
	}
	w.imports = page.importMap.at(base)
	w.dependsOnPage = page.importMap.isPresent

	for _, ref := range page.references {
		switch {
		case ref.isSpecifier && page.importMap.isUnknown:
		case ref.beforeBase:
			w.follow(ref, own, nil)
		default:
			w.follow(ref, base, nil)
		}
	}
	for i := 0; i < len(w.loads); i++ { // it grows meanwhile
		w.read(w.loads[i], page)
	}
	w.applyHints(page, base)
	return w
}

// follow adds what ref names in the file at an address, unless it is there already.
func (w *walk) follow(ref reference, in address, from *load) {
	w.references++
	if w.references > maxFollowed || len(w.loads) >= maxReferences {
		return
	}
	l := &load{reference: ref, from: from, inPage: from == nil && !ref.isSpecifier}
	l.withCredentials = ref.withCredentials || from != nil && from.kind == module && from.withCredentials
	l.noPreload = ref.noPreload || l.withCredentials || from != nil && from.kind == style && from.noPreload

	var ok bool
	if !ref.isSpecifier {
		l.at, ok = in.resolve(ref.address)
	} else if l.at, ok = w.imports.resolve(ref.address, in); !ok {
		w.loads = append(w.loads, l)
	}
	if !ok || len(l.at.Path) > maxAddressBytes {
		return
	}
	w.dependsOnPage = w.dependsOnPage || l.at.isLocal() && !l.at.isRooted

	key := l.at.String()
	switch earlier := w.byURL[key]; {
	case ref.isHint:
		w.hints = append(w.hints, l)
	case earlier != nil:
		earlier.noPreload = earlier.noPreload || l.noPreload || earlier.kind != l.kind || earlier.cors != l.cors
	default:
		w.byURL[key] = l
		w.loads = append(w.loads, l)
	}
}

// read opens a file, and follows its imports.
func (w *walk) read(l *load, page *File) {
	if l.at.URL == nil || !l.at.isLocal() {
		return
	}
	if w.bytes > maxWalkBytes {
		l.file, l.noPreload, l.kind = &File{}, true, data // nothing is known against it
		return
	}
	if l.file = w.site.Open(l.at.Path); l.file == nil {
		return
	}
	w.bytes += l.file.length
	switch {
	case !l.file.canBe(l.kind), l.kind == data:
	case l.kind == classic:
		w.scriptMayAddMap = w.scriptMayAddMap || l.file.mentionsImportMap
	case l.kind == style || !page.importMap.isUnknown:
		for _, ref := range l.file.references {
			w.follow(ref, l.at, l)
		}
	}
}

// applyHints takes in what the page says of a module in another place than where it is imported.
func (w *walk) applyHints(page *File, base address) {
	for _, hint := range w.hints {
		if l := w.byURL[hint.at.String()]; l != nil {
			l.inPage, l.noPreload = true, l.noPreload || hint.noPreload
		}
	}
	for _, checked := range page.importMap.checked {
		if name, _ := normalSpecifier(checked, base); w.byURL[name] != nil {
			w.byURL[name].noPreload = true
		}
	}
}

// Scripts returns the paths and queries of the scripts that a page loads from its site, nearest first.
func (f *File) Scripts(site Site) []string {
	paths := []string{}
	for _, l := range walkFrom(f, site).loads {
		if l.file != nil && l.kind != style {
			if path, ok := l.at.inHeader(site.Page, false); ok {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
