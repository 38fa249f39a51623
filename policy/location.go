package policy

import (
	"fmt"
	"net/url"
	"strings"
)

// Location is a file, or with a final slash a folder, that a widget may load from.
type Location struct {
	Origin Origin
	Path   string // not percent-encoded
}

func (l Location) source() string { return l.Origin.String() + escapePath(l.Path) }

// escapePath escapes ";" and ",", which would end a directive or a policy, and
// always starts the path with a slash, without which it would extend the host.
func escapePath(path string) string {
	return "/" + strings.ReplaceAll(url.PathEscape(strings.TrimPrefix(path, "/")), "%2F", "/")
}

// ParseURL reads an absolute http(s) URL on one exact origin.
func ParseURL(text string) (Origin, *url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.User != nil || u.Scheme != "http" && u.Scheme != "https" || strings.Contains(u.Host, "*") {
		return Origin{}, nil, fmt.Errorf("%.200q is not a URL of the form https://host[:port]/path", text)
	}
	origin, err := ParseOrigin(u.Scheme + "://" + u.Host)
	if err != nil {
		return Origin{}, nil, err
	}
	u.Host = strings.TrimPrefix(origin.String(), u.Scheme+"://")
	return origin, u, nil
}
