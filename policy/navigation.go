package policy

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strings"
)

// For returns the policy for the answer to r. That of a document names its own
// origin beside 'self', which in WebKit matches nothing in an opaque frame.
func (p *Policy) For(r *http.Request) *Policy {
	if p.own || !isNavigation(r) || !strings.Contains(p.csp, "'self'") {
		return p
	}
	scheme := "http" // in a policy this covers https too, as behind a proxy that ends TLS
	if r.TLS != nil {
		scheme = "https"
	}
	origin, err := parseOrigin(scheme + "://" + r.Host)
	if err != nil || strings.Contains(r.Host, "*") {
		return p
	}
	own := "'self' " + origin.String()
	named := *p
	named.csp = strings.ReplaceAll(p.csp, "-src 'self'", "-src "+own)
	named.csp = strings.Replace(named.csp, "form-action 'self'", "form-action "+own, 1)
	named.csp = strings.Replace(named.csp, "connect-src "+own, "connect-src "+own+" ws"+origin.String()[len("http"):], 1)
	return &named
}

// isNavigation also works on plain http, where browsers send no Sec-Fetch headers.
func isNavigation(r *http.Request) bool {
	if mode := r.Header["Sec-Fetch-Mode"]; len(mode) > 0 {
		return mode[0] == "navigate"
	}
	return len(r.Header["Upgrade-Insecure-Requests"]) > 0
}

// isOwnNavigation reports a navigation that a page of the same origin may have started.
func isOwnNavigation(r *http.Request) bool {
	if !isNavigation(r) {
		return false
	}
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		// An opaque page counts as another site, and sends no referrer.
		return site == "same-origin" || r.Header.Get("Sec-Fetch-Dest") == "iframe" && r.Referer() == ""
	}
	referrer, err := url.Parse(r.Referer())
	return err == nil && referrer.Host == r.Host
}

// redirectScript keeps the fragment, as a redirect does, and runs no javascript: URL.
const redirectScript = `{const to = document.links[0]; to.hash ||= location.hash; if (/^https?:/.test(to)) location.replace(to)}`

// RedirectPage returns the HTML to send with status 200 in place of a redirect,
// or nil if the redirect can be sent as it is.
//
// A browser does not hold the target of a redirect to the Connection-Allowlist:
// it follows every redirect, or none. So when a closed page navigates, the answer
// is a page that goes on to the target, which the browser then does check.
func (p *Policy) RedirectPage(r *http.Request, status int, location string) []byte {
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther:
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		if r.Method != http.MethodGet {
			return nil // a page cannot repeat a form's body, and form-action checks the target
		}
	default:
		return nil
	}
	if !p.closedPage || location == "" || !isOwnNavigation(r) || p.allowsRedirect && staysOn(r.Host, location) {
		return nil
	}
	return fmt.Appendf(nil, `<!doctype html><meta name="color-scheme" content="light dark"><a href="%s"></a><script>%s</script>`,
		html.EscapeString(location), redirectScript)
}

// staysOn reports a Location that every browser resolves to host. Browsers read
// a backslash as a slash, and skip blanks and extra slashes.
func staysOn(host, location string) bool {
	u, err := url.Parse(location)
	if err != nil || strings.ContainsAny(location, `\ `) {
		return false
	}
	return u.Host == host || u.Scheme == "" && !strings.HasPrefix(location, "//")
}
