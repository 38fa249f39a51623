package safefetch

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/policy"
)

// NotGrantedError reports a URL whose origin no permission covers.
type NotGrantedError struct {
	Permission string // the one that it would take
}

func (e *NotGrantedError) Error() string {
	return fmt.Sprintf("the widget was not granted %s; add it to the permissions in widget.json", e.Permission)
}

// checkGranted also rewrites u's host in the spelling that it has checked.
// The permissions are in canonical form, as a checked manifest has them.
func checkGranted(u *url.URL, permissions []string) error {
	origin, ok := originOf(u)
	if !ok {
		return &NotGrantedError{fmt.Sprintf("net:%s://%.260s", u.Scheme, u.Host)}
	}
	needed := "net:" + origin.String()
	u.Host = strings.TrimPrefix(origin.String(), origin.Scheme+"://")
	if slices.Contains(permissions, needed) {
		return nil
	}
	if _, err := netip.ParseAddr(u.Hostname()); err != nil { // no wildcard covers an IP address
		labels := strings.Split(origin.Host, ".")
		for i := 1; i < len(labels); i++ {
			origin.Host = "*." + strings.Join(labels[i:], ".")
			if slices.Contains(permissions, "net:"+origin.String()) {
				return nil
			}
		}
	}
	return &NotGrantedError{needed}
}

// OriginOf returns the origin that a request for an address goes to, or "" if it is refused.
func OriginOf(address string) string {
	if u, err := url.Parse(strings.TrimSpace(address)); err == nil && isPlainHTTP(u) {
		if origin, ok := originOf(u); ok {
			return origin.String()
		}
	}
	return ""
}

// originOf fails for a host that no permission can name, such as 0x7f.1.
func originOf(u *url.URL) (origin policy.Origin, ok bool) {
	host, literal := u.Hostname(), ""
	if ip, err := netip.ParseAddr(host); err == nil && ip.Is6() && ip.Zone() == "" {
		host, literal = "ipv6", "["+ip.String()+"]" // a policy's origin cannot be one
	}
	if u.Port() != "" {
		host += ":" + u.Port()
	}
	origin, err := policy.ParseOrigin(u.Scheme + "://" + host)
	origin.Host = cmp.Or(literal, origin.Host)
	return origin, err == nil && !strings.Contains(origin.Host, "*") && !origin.IsWebSocket()
}
