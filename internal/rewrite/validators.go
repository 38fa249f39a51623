package rewrite

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A rewritten page's ETag is the source's own, then a mark of how to read it,
// then the version of our runtime and policy. A copy of another version is
// never fresh, and the handler is asked about the others in its own terms.
var markedTag = regexp.MustCompile(`^((?:W/)?".*)~rc(d?)(p?)(a?)~([\w.-]*)"$`)

// listedTag finds the items of an If-None-Match, in which a comma may be inside quotes.
var listedTag = regexp.MustCompile(`(W/)?"[^"]*"|\*`)

// marked is an ETag that we gave out.
type marked struct {
	whole, source, version string

	dated     bool // source is a Last-Modified, in Unix seconds
	ownPolicy bool // the handler sent a Content-Security-Policy with it
	asset     bool // it is no page
}

func parseMarked(tag string) (marked, bool) {
	match := markedTag.FindStringSubmatch(tag)
	if match == nil {
		return marked{}, false
	}
	return marked{
		whole: tag, source: match[1] + `"`, version: match[5],
		dated: match[2] != "", ownPolicy: match[3] != "", asset: match[4] != "",
	}, true
}

// isEntityTag follows RFC 9110 §8.8.3.
func isEntityTag(tag string) bool {
	inner, opens := strings.CutPrefix(strings.TrimPrefix(tag, "W/"), `"`)
	inner, closes := strings.CutSuffix(inner, `"`)
	return opens && closes && !strings.ContainsFunc(inner, func(r rune) bool { return r <= ' ' || r == '"' || r == 0x7f })
}

// replaceValidators marks the handler's validators as m. A date alone could not
// tell that the policy has changed, so it moves into the ETag.
func (m marked) replaceValidators(h http.Header) {
	tag, mark := h.Get("Etag"), "~rc"
	if !isEntityTag(tag) {
		tag = ""
		if date, err := http.ParseTime(h.Get("Last-Modified")); err == nil {
			tag, mark = `W/"`+strconv.FormatInt(date.Unix(), 10)+`"`, mark+"d"
		}
	}
	if m.ownPolicy {
		mark += "p"
	}
	if m.asset {
		mark += "a"
	}
	delete(h, "Last-Modified")
	delete(h, "Etag")
	if tag != "" {
		h.Set("Etag", tag[:len(tag)-1]+mark+"~"+m.version+`"`)
	}
}

// requireRevalidation makes a browser ask before it shows a stored page, whose
// policy may have been tightened since.
func requireRevalidation(h http.Header) {
	directives := listItems(h["Cache-Control"])
	if len(directives) == 0 {
		h["Cache-Control"] = []string{"no-cache"}
	} else if !slices.Contains(directives, "no-cache") && !slices.Contains(directives, "no-store") {
		h.Set("Cache-Control", strings.Join(append(directives, "no-cache"), ", "))
	}
}

// obeysPolicy reports a response other than HTML that runs under its own
// Content-Security-Policy: an SVG or XML document, or a worker's script.
func obeysPolicy(h http.Header) bool {
	contentType := strings.ToLower(h.Get("Content-Type"))
	return strings.Contains(contentType, "xml") || strings.Contains(contentType, "script")
}

func (r *request) translateValidators(version string) {
	offered := strings.Join(r.Header["If-None-Match"], ",")
	if !r.wantsPage && !strings.Contains(offered, "~rc") {
		return
	}
	r.set("If-Modified-Since")
	if offered == "" {
		return
	}
	var tags []string
	for _, tag := range listedTag.FindAllString(offered, maxCachedCopies) {
		copied, ours := parseMarked(tag)
		switch {
		case tag != "*" && !isEntityTag(tag):
		case !ours && (!r.wantsPage || tag == "*"):
			tags = append(tags, tag)
		case !ours || copied.version != version:
		case !copied.asset && !r.use.Document: // that copy is normalized, and this answer will not be
		case copied.dated:
			if seconds, err := strconv.ParseInt(strings.Trim(copied.source, `W/"`), 10, 64); err == nil {
				r.set("If-Modified-Since", time.Unix(seconds, 0).UTC().Format(http.TimeFormat))
				r.cached = append(r.cached, copied)
			}
		default:
			tags = append(tags, copied.source)
			r.cached = append(r.cached, copied)
		}
	}
	if len(tags) > 0 {
		r.set("If-None-Match", strings.Join(tags, ", "))
	} else {
		r.set("If-None-Match")
	}
}

// maxCachedCopies is how many ETags of a request are read. The rest count as stale.
const maxCachedCopies = 32

// unmarkPreconditions lets a client name a source by the ETag that it was given.
func (r *request) unmarkPreconditions() {
	for _, name := range []string{"If-Match", "If-Range"} {
		if values := r.Header[name]; len(values) > 0 {
			if given, ours := parseMarked(values[0]); ours {
				r.set(name, given.source)
			}
		}
	}
}

func (r *request) hadOwnPolicy() bool {
	return slices.ContainsFunc(r.cached, func(m marked) bool { return m.ownPolicy })
}

// markUnchanged gives a 304 the validators of the copy that it confirms.
func (r *request) markUnchanged(h http.Header) (isPage bool) {
	if len(r.cached) == 0 {
		return false
	}
	confirmed := strings.TrimPrefix(h.Get("Etag"), "W/")
	i := slices.IndexFunc(r.cached, func(m marked) bool { return strings.TrimPrefix(m.source, "W/") == confirmed })
	copied := r.cached[max(i, 0)]
	h.Set("Etag", copied.whole)
	delete(h, "Last-Modified")
	delete(h, "Content-Length")
	if !copied.asset {
		requireRevalidation(h)
	}
	return !copied.asset
}
