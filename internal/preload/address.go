package preload

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// address is a resolved URL. One on the page's origin has no scheme and no host.
type address struct {
	*url.URL

	// isRooted says that it does not move with the page, as /assets/app.js does not.
	isRooted bool
}

func (a address) isLocal() bool { return a.Scheme == "" && a.Host == "" }

// resolve finds the URL that a browser makes of text, in a file at a.
func (a address) resolve(text string) (_ address, ok bool) {
	ref, err := url.Parse(escape(text))
	if err != nil {
		return address{}, false
	}
	return address{a.ResolveReference(ref), a.isRooted || strings.HasPrefix(ref.Path, "/")}, true
}

// escape does what a browser does to a URL and net/url does not (URL Standard,
// "basic URL parser"). net/url then leaves the spelling as it is.
func escape(text string) string {
	var escaped strings.Builder
	inPath := true
	for _, c := range []byte(strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })) {
		inPath = inPath && c != '?' && c != '#'
		switch {
		case c == '\t' || c == '\n' || c == '\r':
		case inPath && c == '\\':
			escaped.WriteByte('/')
		case inPath && (c <= ' ' || c > '~' || strings.IndexByte("\"<>`{}", c) >= 0):
			fmt.Fprintf(&escaped, "%%%02X", c)
		default:
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

var (
	// plainURL has nothing that means something in a header, or that browsers spell in different ways.
	plainURL = regexp.MustCompile(`^[\w/.~!$&()*+=:@%?-]+$`)

	// oddPath has what a browser and a server may read differently.
	oddPath = regexp.MustCompile(`(?i)//|%(2e|2f|5c|5e|7c)`)
)

// inHeader returns a as the Link header of the page at pagePath is to name it, if it can.
// A relative address is shorter, and stays right behind a proxy that takes a prefix off.
func (a address) inHeader(pagePath string, mayBeRelative bool) (_ string, ok bool) {
	path := a.EscapedPath()
	if a.Fragment != "" || a.ForceQuery || oddPath.MatchString(path) || !strings.HasPrefix(path, "/") {
		return "", false
	}
	if mayBeRelative && !a.isRooted {
		dir, up := dirOf(pagePath), ""
		for !strings.HasPrefix(path, dir) {
			dir, up = dirOf(dir[:len(dir)-1]), up+"../"
		}
		if path = up + path[len(dir):]; path == "" || strings.Contains(path, ":") {
			path = "./" + path
		}
	}
	if a.RawQuery != "" {
		path += "?" + a.RawQuery
	}
	return path, plainURL.MatchString(path)
}

// dirOf keeps the final slash.
func dirOf(path string) string { return path[:strings.LastIndexByte(path, '/')+1] }
