package policy

import (
	"net/http"
	"slices"
)

const allowOriginField = "Access-Control-Allow-Origin"

// Source says where a response came from, which decides who may read it.
type Source int

const (
	// Upstream is an application, whose responses may be private.
	Upstream Source = iota
	// Folder is a folder that is published whole.
	Folder
)

// Share adds CORS headers, never with credentials, to a response whose
// Content-Type is set. Pages are readable by the listed frame ancestors, which
// fetch them to show them in isolation. Opaque frames need assets to be readable
// by all. A response that has its own Access-Control-Allow-Origin is left alone.
func (p *Policy) Share(h http.Header, r *http.Request, from Source) {
	if len(h[allowOriginField]) > 0 {
		return
	}
	kind := mediaType(h)
	// A 304 has no type, yet its headers replace those of the cached page.
	mayBePage := kind == htmlType || kind == "" && from == Folder
	var reader string
	switch {
	case mayBePage && p.ancestors.restricted:
		if len(p.ancestors.entries) == 0 {
			return
		}
		h["Vary"] = append(slices.Clip(h["Vary"]), "Origin")
		reader = r.Header.Get("Origin")
		if !p.ancestors.admits(reader) {
			return
		}
	case from == Folder || isCode(kind):
		reader = "*"
	default:
		return
	}
	h[allowOriginField] = []string{reader}
	delete(h, "Access-Control-Allow-Credentials")
}

// ShareStatus lets every origin read the status of a failed HEAD request, so that
// a host can tell why a page did not load. Such a response has no body. It
// reports false for one that has its own Access-Control-Allow-Origin.
func ShareStatus(h http.Header) bool {
	if len(h[allowOriginField]) > 0 {
		return false
	}
	h.Set(allowOriginField, "*")
	h.Del("Access-Control-Allow-Credentials")
	h.Del("Access-Control-Expose-Headers")
	h.Set("Cache-Control", "no-store") // or a cache could add these headers to its copy of the GET (RFC 9111 §4.3.5)
	return true
}
