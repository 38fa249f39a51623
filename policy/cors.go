package policy

import (
	"net/http"
	"slices"
	"strings"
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
	var reader string
	switch kind := mediaType(h); {
	case kind == "text/html" && p.ancestors.restricted:
		if len(p.ancestors.origins) == 0 {
			return
		}
		h["Vary"] = append(h["Vary"], "Origin")
		reader = r.Header.Get("Origin")
		if !slices.ContainsFunc(p.ancestors.origins, func(o Origin) bool { return o.Matches(reader) }) {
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

// IsHTML reports whether h describes an HTML response.
func IsHTML(h http.Header) bool {
	return mediaType(h) == "text/html"
}

// mediaType reads the last Content-Type, as browsers do.
func mediaType(h http.Header) string {
	values := h["Content-Type"]
	if len(values) == 0 {
		return ""
	}
	kind, _, _ := strings.Cut(values[len(values)-1], ";")
	return strings.ToLower(strings.TrimSpace(kind))
}

func mayBeDocument(kind string) bool {
	return kind == "" || kind == "text/html" || kind == "text/plain" || strings.HasSuffix(kind, "xml")
}

// isCode reports scripts, styles, fonts and WebAssembly.
func isCode(kind string) bool {
	switch kind {
	case "text/javascript", "application/javascript", "application/x-javascript", "text/ecmascript",
		"application/ecmascript", "text/css", "application/wasm", "application/vnd.ms-fontobject":
		return true
	}
	return strings.HasPrefix(kind, "font/") || strings.HasPrefix(kind, "application/font-") ||
		strings.HasPrefix(kind, "application/x-font-")
}

// DropCookieDomains makes each cookie in h host-only, so that one publisher
// cannot set a cookie for the others.
func DropCookieDomains(h http.Header) {
	for i, cookie := range h["Set-Cookie"] {
		parts := strings.Split(cookie, ";")
		attributes := slices.DeleteFunc(parts[1:], func(attribute string) bool {
			name, _, _ := strings.Cut(attribute, "=")
			return strings.EqualFold(strings.TrimSpace(name), "domain")
		})
		h["Set-Cookie"][i] = strings.Join(parts[:1+len(attributes)], ";")
	}
}
