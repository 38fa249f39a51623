package policy

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// resource is what a page may reach on another server: a whole origin, one
// file, or with a final slash one folder.
type resource struct {
	Origin
	path string // percent-encoded, as browsers send it; empty for a whole origin
}

var (
	urlParts   = regexp.MustCompile(`(?s)^([^/]*//[^/?#]*)([^?#]*)(.*)$`)
	plainPath  = regexp.MustCompile(`^([\w.~!$&'()+=:@/-]|%[[:xdigit:]]{2})*$`)
	dotSegment = regexp.MustCompile(`(?i)/(\.|%2e){1,2}(/|$)`)
)

// parseResource reads an origin, or the URL of a file or folder.
func parseResource(text string) (resource, error) {
	parts := urlParts.FindStringSubmatch(text)
	if parts == nil {
		parts = []string{text, text, "", ""}
	}
	origin, err := parseOrigin(parts[1])
	path := parts[2]
	switch {
	case err != nil:
	case len(text) > maxOriginLength:
		err = fmt.Errorf("it is over %d bytes long", maxOriginLength)
	case parts[3] != "":
		err = errors.New("it has a query or fragment, which browsers do not compare")
	case strings.Contains(path, "*"):
		err = errors.New("its path has a *, where a folder needs only its final slash")
	case !plainPath.MatchString(path):
		err = errors.New("its path has a character that must be percent-encoded")
	case dotSegment.MatchString(path):
		err = errors.New("its path has . or .. in it")
	}
	if err != nil {
		return resource{}, fmt.Errorf("%.200q is not an origin, file or folder: %w; write one such as https://cdn.example/npm/chart.js@4.5.0/", text, err)
	}
	if path == "/" {
		path = ""
	}
	return resource{origin, path}, nil
}

var (
	// These would end a directive or a policy.
	sourceEscaper = strings.NewReplacer(";", "%3B", ",", "%2C")

	// These have a meaning in a URL pattern.
	patternSyntax = regexp.MustCompile(`[:*()+]`)
)

// String returns the resource as a source in a Content-Security-Policy.
func (r resource) String() string { return r.Origin.String() + sourceEscaper.Replace(r.path) }

// pattern returns the resource as an entry of a Connection-Allowlist.
func (r resource) pattern() string {
	path := patternSyntax.ReplaceAllString(r.path, `\$0`)
	if strings.HasSuffix(path, "/") {
		path += "*"
	}
	return r.asHTTP().String() + path
}
