package policy

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const maxOriginLength = 1024

// Origin is a scheme, host and port that are safe to write into a header.
type Origin struct {
	Scheme string // http, https, ws or wss
	Host   string // lower-case ASCII; "*." in front stands for any subdomain
	Port   string // empty for the scheme's default; "*" stands for any
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "ws": "80", "wss": "443"}

// ParseOrigin reads an origin as people type it: in any case, with a trailing
// slash, a default port or an international name. It refuses whatever a browser
// would drop from a policy or read as something else.
func ParseOrigin(text string) (Origin, error) {
	origin, err := parseOrigin(text)
	if err != nil {
		return Origin{}, fmt.Errorf("%.200q is not an origin: %w; write scheme://host[:port], such as https://app.example or https://*.example.com:8443", text, err)
	}
	return origin, nil
}

func parseOrigin(text string) (Origin, error) {
	if text == "*" {
		return Origin{}, errors.New("a bare * would allow every site")
	}
	if len(text) > maxOriginLength {
		return Origin{}, fmt.Errorf("it is over %d bytes long", maxOriginLength)
	}
	scheme, rest, hasScheme := strings.Cut(text, "://")
	scheme = strings.ToLower(scheme)
	if !hasScheme || defaultPorts[scheme] == "" {
		return Origin{}, errors.New("it does not start with http://, https://, ws:// or wss://")
	}
	rest = strings.TrimSuffix(rest, "/")
	switch {
	case strings.ContainsAny(rest, "/?#"):
		return Origin{}, errors.New("it has a path, query or fragment")
	case strings.Contains(rest, "@"):
		return Origin{}, errors.New("it has a user name")
	case strings.HasPrefix(rest, "["):
		return Origin{}, errors.New("browsers ignore IPv6 addresses in a policy")
	}

	name, port, hasPort := strings.Cut(rest, ":")
	name, wildcard := strings.CutPrefix(name, "*.")
	host, err := parseHost(name)
	if err != nil {
		return Origin{}, err
	}
	if wildcard {
		if endsInNumber(host) {
			return Origin{}, errors.New("an IP address has no subdomains")
		}
		host = "*." + host
	}
	if hasPort && port != "*" {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Origin{}, fmt.Errorf("its port %q is not a number from 1 to 65535", port)
		}
		if port = strconv.FormatUint(number, 10); port == defaultPorts[scheme] {
			port = ""
		}
	}
	return Origin{scheme, host, port}, nil
}

var (
	// These are the options of the URL Standard's "domain to ASCII".
	browserIDNA = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.CheckHyphens(false),
		idna.StrictDomainName(false), idna.VerifyDNSLength(true))
	cspHost     = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9-]+)*$`)
	numberLabel = regexp.MustCompile(`^([0-9]+|0x[0-9a-f]*)$`)
)

// endsInNumber reports a host that browsers take for an IPv4 address.
func endsInNumber(host string) bool {
	return numberLabel.MatchString(host[strings.LastIndexByte(host, '.')+1:])
}

// parseHost returns a host name or IPv4 address in the form that browsers send.
func parseHost(name string) (string, error) {
	host, err := browserIDNA.ToASCII(name)
	// ToASCII lets invalid UTF-8 through, as a name that no browser accepts.
	if err != nil || !utf8.ValidString(name) || !cspHost.MatchString(host) {
		return "", fmt.Errorf("%.200q is not a host name of letters, digits and hyphens with dots between", name)
	}
	if endsInNumber(host) {
		if _, err := netip.ParseAddr(host); err != nil {
			return "", fmt.Errorf("%q is not an IPv4 address of four decimal numbers", name)
		}
	}
	return host, nil
}

// String returns the origin as a source in a Content-Security-Policy.
func (o Origin) String() string {
	if o.Port == "" {
		return o.Scheme + "://" + o.Host
	}
	return o.Scheme + "://" + o.Host + ":" + o.Port
}

// Matches reports whether o covers the value of a browser's Origin header.
func (o Origin) Matches(header string) bool {
	if strings.Contains(header, "*") {
		return false
	}
	if header == o.String() { // the usual case needs no parsing
		return true
	}
	other, err := parseOrigin(header)
	return err == nil && other.String() == header && other.isWithin(o)
}

// isWithin reports whether all that o stands for is covered by limit.
func (o Origin) isWithin(limit Origin) bool {
	return o.Scheme == limit.Scheme && (limit.Port == "*" || o.Port == limit.Port) && hostCovers(limit.Host, o.Host)
}

// hostCovers compares hosts, either of which may have a wildcard.
func hostCovers(outer, inner string) bool {
	suffix, wildcard := strings.CutPrefix(outer, "*")
	return inner == outer || wildcard && strings.HasSuffix(inner, suffix)
}

// IsWebSocket reports a ws or wss origin.
func (o Origin) IsWebSocket() bool {
	return strings.HasPrefix(o.Scheme, "ws")
}

// asHTTP returns the origin that a WebSocket's handshake goes to.
func (o Origin) asHTTP() Origin {
	if o.IsWebSocket() {
		o.Scheme = "http" + strings.TrimPrefix(o.Scheme, "ws")
	}
	return o
}
