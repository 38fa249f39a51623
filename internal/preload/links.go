package preload

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	// maxHeaderBytes is the longest Link header. A proxy such as nginx refuses a
	// response whose headers pass 4 KiB together, so a long policy leaves it less.
	maxHeaderBytes = 2048
	maxWithPolicy  = 3400
	walkAgainAfter = time.Second
)

// FetchedField takes the place of Link for a host that fetches a page. The browser
// would act on a Link header in the host's own document.
const FetchedField = "Rc-Preload"

// list is the outcome of one walk.
type list struct {
	place  Place // whose Page is only its folder, or empty if any will do
	walked time.Time

	usual, forFirefox header
}

type header struct {
	links   string
	version string
}

// AddLinks names in h what the page loads, for a request that will show it. It
// returns a text for the ETag: a browser that is answered 304 keeps the Link header
// that it has, unless it gets another.
//
// The files are looked at again when the list is a second old, so an edit shows by then.
func (f *File) AddLinks(h http.Header, r *http.Request, site Site) (version string) {
	if len(f.references) == 0 || f.forbidsPreloads || slices.ContainsFunc(h["Content-Security-Policy"], hasNonces) {
		return ""
	}
	l := f.listFor(site)
	chosen := l.usual
	// This needs no Vary. A shared cache asks again for each client, and the ETags differ.
	switch agent := r.UserAgent(); {
	case strings.Contains(agent, "Firefox/"):
		chosen = l.forFirefox
	case strings.Contains(agent, "AppleWebKit/") && !strings.Contains(agent, "Chrome/"):
		return "" // WebKit gives later pages what it preloaded, without asking again, even if the request failed
	}
	field := "Link"
	if site.IsFetched {
		field = FetchedField
	}
	if chosen.links != "" {
		h[field] = append(slices.Clip(h[field]), chosen.links)
	}
	return chosen.version
}

func (f *File) listFor(site Site) *list {
	if l := f.latest.Load(); l.holdsAt(site.Place) {
		return l
	}
	f.walking.Lock()
	defer f.walking.Unlock()
	if l := f.latest.Load(); l.holdsAt(site.Place) {
		return l
	}
	w := walkFrom(f, site)
	l := &list{place: site.Place, walked: time.Now(), usual: w.header(f, false), forFirefox: w.header(f, true)}
	// Without copies, the list would keep a whole request line in memory.
	l.place.Page, l.place.Base, l.place.Version = "", strings.Clone(site.Base), strings.Clone(site.Version)
	if w.dependsOnPage {
		l.place.Page = strings.Clone(dirOf(site.Page))
	}
	f.latest.Store(l)
	return l
}

func (l *list) holdsAt(place Place) bool {
	if l == nil {
		return false
	}
	place.Page = dirOf(place.Page)
	if l.place.Page == "" {
		place.Page = ""
	}
	return l.place == place && time.Since(l.walked) < walkAgainAfter
}

// header names the loads in their order. If not all fit, it leaves out first those that the page names itself.
func (w *walk) header(page *File, isFirefox bool) header {
	hasMap := page.importMap.isPresent || w.scriptMayAddMap || slices.ContainsFunc(w.loads, func(l *load) bool { return l.at.URL == nil })
	links := make([]string, len(w.loads))
	room := min(maxHeaderBytes, maxWithPolicy-w.site.PolicyBytes)
	for _, inPage := range []bool{false, true} {
		for i, l := range w.loads {
			if l.inPage != inPage || l.file == nil || l.noPreload || !l.file.canBe(l.kind) {
				continue
			}
			// Firefox resolves the header late, perhaps against the page's <base>.
			target, ok := l.at.inHeader(w.site.Page, !w.hasBase)
			relation := l.relation(hasMap, isFirefox)
			if link := "<" + target + ">;" + relation; ok && relation != "" && len(link) < room {
				links[i], room = link, room-len(link)-1
			}
		}
	}
	joined := strings.Join(slices.DeleteFunc(links, func(link string) bool { return link == "" }), ",")
	if joined == "" {
		return header{}
	}
	return header{joined, fmt.Sprintf(".%.6x", sha256.Sum256([]byte(joined)))}
}

// relation returns the parameters with which a browser uses the preloaded copy, or "" if there are none.
//
// Firefox ignores an import map that comes after a modulepreload, which breaks the
// page. It asks again for a module or a style sheet that a header has named with preload.
func (l *load) relation(hasMap, isFirefox bool) string {
	cors := ""
	if l.cors {
		cors = ";crossorigin"
	}
	switch {
	case l.kind == module && !hasMap:
		return "rel=modulepreload"
	case l.kind == data, l.kind != classic && isFirefox:
		return ""
	case l.kind == style:
		return "rel=preload;as=style" + cors
	default:
		return "rel=preload;as=script" + cors
	}
}
