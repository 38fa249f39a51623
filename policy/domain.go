package policy

import (
	"fmt"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// ParseDomain reads, as people type it, a domain whose subdomains are to be origins.
func ParseDomain(text string) (string, error) {
	domain, err := parseHost(strings.TrimSuffix(strings.TrimPrefix(text, "*."), "."))
	if err == nil {
		_, err = parseHost("label." + domain) // an IP address has no subdomains
	}
	if err != nil {
		return "", fmt.Errorf("domain %.200q is not a domain name; write one such as widgets.example, with no scheme, port or path", text)
	}
	return domain, nil
}

// IsPublicSuffix reports whether each subdomain of domain is a site of its own,
// by the Public Suffix List that is built in.
func IsPublicSuffix(domain string) bool {
	return siteOf("label."+domain) == "label."+domain
}

// IsUnder reports whether o is at domain or below it.
func (o Origin) IsUnder(domain string) bool {
	return o.Host == domain || strings.HasSuffix(o.Host, "."+domain)
}

// SharesSiteWith reports whether o is on the same site as the subdomains of domain.
func (o Origin) SharesSiteWith(domain string) bool {
	return siteOf(strings.Replace(o.Host, "*", "label", 1)) == siteOf("label."+domain)
}

// siteOf returns the registrable domain, or the host itself if it has none.
func siteOf(host string) string {
	if site, err := publicsuffix.EffectiveTLDPlusOne(host); err == nil {
		return site
	}
	return host
}
