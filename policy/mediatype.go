package policy

import (
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const htmlType = "text/html"

// IsHTML reports whether h describes an HTML response.
func IsHTML(h http.Header) bool {
	return mediaType(h) == htmlType
}

// mediaType reads Content-Type as browsers do (Fetch, "extract a MIME type"):
// the last usable type wins, whether the types come on several lines or on one.
func mediaType(h http.Header) string {
	rest := strings.Join(h["Content-Type"], ",")
	if rest == htmlType || rest == htmlType+"; charset=utf-8" { // as most pages have it
		return htmlType
	}
	var last string
	for rest != "" {
		var value string
		value, rest = cutListItem(rest)
		kind, _, _ := strings.Cut(value, ";")
		kind = strings.Trim(kind, " \t")
		if major, minor, _ := strings.Cut(kind, "/"); isToken(major) && isToken(minor) && kind != "*/*" {
			last = kind
		}
	}
	return strings.ToLower(last)
}

// cutListItem cuts list at its first comma outside a quoted string.
func cutListItem(list string) (item, rest string) {
	quoted := false
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && quoted:
			i++
		case c == ',' && !quoted:
			return list[:i], list[i+1:]
		}
	}
	return list, ""
}

// isToken reports a token of RFC 9110 §5.6.2.
func isToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return !httpguts.IsTokenRune(r) })
}

func mayBeDocument(kind string) bool {
	return kind == "" || kind == htmlType || kind == "text/plain" || strings.HasSuffix(kind, "xml")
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
