package widget

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/caddywidgets/caddy-widgets/policy"
)

// Permission is something that a sandboxed widget may ask its host to do. In a
// [Manifest], the origin of a net: permission is in canonical form.
type Permission string

// The built-in permissions other than net:<origin>.
const (
	Storage        Permission = "storage"
	Files          Permission = "files"
	ClipboardWrite Permission = "clipboard:write"
	LinksOpen      Permission = "links:open"
	Panes          Permission = "panes"
	AgentsRead     Permission = "agents:read"
	AgentsSend     Permission = "agents:send"
	Identity       Permission = "identity"
)

const netPrefix = "net:"

var permissionTexts = map[Permission]string{
	Storage:        "Keep data of its own on the server, for each user",
	Files:          "Read files that a user picks, and offer files to save",
	ClipboardWrite: "Replace what is on the clipboard",
	LinksOpen:      "Open web pages in the browser",
	Panes:          "Open other panes of the host application",
	AgentsRead:     "See the names and states of a user's agents",
	AgentsSend:     "Send messages to a user's agents, which may act on them",
	Identity:       "Prove to the servers that it calls which user it runs for, by an id that differs for each publisher",
}

// hostPermissionForm is that of a permission which a host application may declare.
var hostPermissionForm = regexp.MustCompile(`^[a-z][a-z0-9:._-]{0,63}$`)

const hostPermissionUsage = "up to 64 lower-case letters, digits and the marks : . _ -, starting with a letter, such as tickets:write"

// IsBuiltIn reports whether the permission means the same on every host.
func (p Permission) IsBuiltIn() bool {
	return permissionTexts[p] != "" || strings.HasPrefix(string(p), netPrefix)
}

// Text describes the permission in plain words, for the person who approves.
func (p Permission) Text() string {
	if text, ok := permissionTexts[p]; ok {
		return text
	}
	origin, ok := p.Origin()
	if !ok {
		return fmt.Sprintf("Unknown permission %+.80q, unless the host declares it", string(p))
	}
	text := "Send data to and read data from " + origin.String()
	if domain, wildcard := strings.CutPrefix(origin.Host, "*."); wildcard {
		text += " (any subdomain of " + domain + ")"
	}
	return text
}

// Origin returns what a net: permission grants. An IPv6 host is in brackets.
func (p Permission) Origin() (origin policy.Origin, ok bool) {
	text, isNet := strings.CutPrefix(string(p), netPrefix)
	if !isNet {
		return policy.Origin{}, false
	}
	origin, err := parseGrant(text)
	return origin, err == nil
}

func parsePermissions(written []Permission) ([]Permission, error) {
	parsed := []Permission{}
	seen := map[Permission]bool{}
	for i, text := range written {
		permission, err := parsePermission(text)
		if err != nil {
			return nil, fmt.Errorf("permissions[%d]: %w", i, err)
		}
		if !seen[permission] {
			seen[permission] = true
			parsed = append(parsed, permission)
		}
	}
	return parsed, nil
}

func parsePermission(written Permission) (Permission, error) {
	text, isNet := strings.CutPrefix(string(written), netPrefix)
	if !isNet {
		if !hostPermissionForm.MatchString(string(written)) { // the built-in names have that form too
			return "", fmt.Errorf("%.80q is not a permission; write net:<origin>, or %s", written, hostPermissionUsage)
		}
		return written, nil
	}
	origin, err := parseGrant(text)
	if err != nil {
		return "", err
	}
	return Permission(netPrefix + origin.String()), nil
}

// grantForm is narrower than an origin in a policy: no ws, any-port or final slash.
var grantForm = regexp.MustCompile(`^((?i:https?)://)(?:\[([0-9A-Fa-f:.]+)\]|[^/:\[]+)(:[0-9]+)?$`)

func parseGrant(text string) (policy.Origin, error) {
	parts := grantForm.FindStringSubmatch(text)
	if parts == nil {
		return policy.Origin{}, fmt.Errorf("%.200q is not an origin; write net:http(s)://[*.]host[:port] with nothing after it, such as net:https://api.example.com", text)
	}
	if scheme, address, port := parts[1], parts[2], parts[3]; address != "" {
		return parseIPv6Grant(scheme, address, port)
	}
	origin, err := policy.ParseOrigin(text)
	if err != nil {
		return policy.Origin{}, err
	}
	if domain, wildcard := strings.CutPrefix(origin.Host, "*."); wildcard {
		if err := checkWildcard(domain); err != nil {
			return policy.Origin{}, fmt.Errorf("%q %w; name each host, or a domain with one owner", text, err)
		}
	}
	return origin, nil
}

// parseIPv6Grant exists because a policy cannot name an IPv6 address, but the
// server can fetch from one.
func parseIPv6Grant(scheme, address, port string) (policy.Origin, error) {
	ip, ipErr := netip.ParseAddr(address)
	origin, portErr := policy.ParseOrigin(scheme + "host" + port)
	if ipErr != nil || portErr != nil || !ip.Is6() {
		return policy.Origin{}, fmt.Errorf("%.80q is not an IPv6 address and port; write one such as [2001:db8::1]:8443", "["+address+"]"+port)
	}
	origin.Host = "[" + ip.String() + "]"
	return origin, nil
}

func checkWildcard(domain string) error {
	if _, err := netip.ParseAddr(domain); err == nil {
		return errors.New("is a wildcard over an IP address")
	}
	// Asking about a subdomain also finds rules such as *.kawasaki.jp.
	if suffix, _ := publicsuffix.PublicSuffix("x." + domain); len(suffix) >= len(domain) {
		return errors.New("is a wildcard over a public suffix, where anyone can have a site")
	}
	return nil
}
