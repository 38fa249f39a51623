package policy_test

import (
	"crypto/tls"
	"net/http"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/policy"
)

func requestWith(method string, headers ...string) *http.Request {
	r := &http.Request{Method: method, Host: "w.test", Header: http.Header{}}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Add(name, value)
	}
	return r
}

const navigates, sameOrigin = "Sec-Fetch-Mode: navigate", "Sec-Fetch-Site: same-origin"

func TestADocumentsPolicyNamesItsOrigin(t *testing.T) {
	p := newPolicy(t, policy.Settings{FrameAncestors: list("self")}, policy.Options{})
	plain := applied(p, http.Header{}).Get(csp)
	cspFor := func(r *http.Request) string { return applied(p.For(r), http.Header{}).Get(csp) }

	r := requestWith("GET", navigates)
	r.TLS = new(tls.ConnectionState)
	want := "default-src 'self' https://w.test " + inlineCode + "; connect-src 'self' https://w.test wss://w.test data: blob:; frame-src 'none'; " +
		"form-action 'self' https://w.test; object-src 'none'; sandbox allow-scripts allow-forms allow-same-origin; frame-ancestors 'self'"
	if got := cspFor(r); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	if got := cspFor(requestWith("GET", "Upgrade-Insecure-Requests: 1")); !strings.Contains(got, "'self' http://w.test ws://w.test data:") {
		t.Errorf("on plain http: %s", got)
	}
	for _, host := range list("", "*.test", "w.test:*", "w.test;img-src", "[::1]") {
		if r.Host = host; cspFor(r) != plain {
			t.Errorf("the host %q gives %s", host, cspFor(r))
		}
	}
	if got := cspFor(requestWith("GET", "Sec-Fetch-Mode: cors")); got != plain {
		t.Errorf("for a fetch: %s", got)
	}
}

func TestWhichRedirectsBecomePages(t *testing.T) {
	own := newPolicy(t, policy.Settings{}, policy.Options{})
	listed := newPolicy(t, policy.Settings{Resources: list("https://cdn.test")}, policy.Options{})
	open := newPolicy(t, policy.Settings{Network: list("public")}, policy.Options{})
	byPage := requestWith("GET", navigates, sameOrigin)

	for location, leaves := range map[string]bool{
		"/x/": false, "x/?a=//b": false, "https://w.test/x": false,
		"https://other.test/": true, "//other.test": true, "///other.test": true, `/\other.test`: true, "/\t/other.test": true,
		"\x20//other.test": true, "https:other.test": true, "https://w.test@other.test/": true, `https://other.test\@w.test/`: true,
	} {
		for p, want := range map[*policy.Policy]bool{own: leaves, listed: true, open: false} {
			if got := p.RedirectPage(byPage, http.StatusFound, location) != nil; got != want {
				t.Errorf("to %q under %s: a page = %t", location, applied(p, http.Header{}).Get(policy.SummaryField), got)
			}
		}
	}

	const framed, crossSite = "Sec-Fetch-Dest: iframe", "Sec-Fetch-Site: cross-site"
	for name, tc := range map[string]struct {
		r      *http.Request
		status int
		want   bool
	}{
		"an opaque page":           {requestWith("GET", navigates, crossSite, framed), 308, true},
		"a page on plain http":     {requestWith("GET", "Upgrade-Insecure-Requests: 1", "Referer: http://w.test/a"), 301, true},
		"a form":                   {requestWith("POST", navigates, sameOrigin), 303, true},
		"a form that is sent anew": {requestWith("POST", navigates, sameOrigin), 307, false},
		"the host":                 {requestWith("GET", navigates, crossSite, framed, "Referer: https://host.test/"), 302, false},
		"a typed address":          {requestWith("GET", navigates, "Sec-Fetch-Site: none"), 302, false},
		"a link with no referrer":  {requestWith("GET", navigates, crossSite, "Sec-Fetch-Dest: document"), 302, false},
		"a fetch":                  {requestWith("GET", "Sec-Fetch-Mode: cors", sameOrigin), 302, false},
		"a program":                {requestWith("GET"), 302, false},
		"no redirect":              {byPage, 304, false},
	} {
		if got := listed.RedirectPage(tc.r, tc.status, "/x/") != nil; got != tc.want {
			t.Errorf("%s: a page = %t", name, got)
		}
	}
}

func TestARedirectsTargetStaysText(t *testing.T) {
	p := newPolicy(t, policy.Settings{}, policy.Options{})
	page := string(p.RedirectPage(requestWith("GET", navigates, sameOrigin), http.StatusFound, `https://a.test/"><img src=x>`))
	if !strings.Contains(page, `href="https://a.test/&#34;&gt;&lt;img src=x&gt;"`) {
		t.Errorf("got %s", page)
	}
}
