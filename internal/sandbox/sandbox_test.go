package sandbox_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/internal/sandbox"
	"github.com/caddywidgets/caddy-widgets/policy"
)

const (
	domain = "sandbox.example"
	host   = "https://app.example"
)

func newProxy(t testing.TB, ceiling ...string) *sandbox.Proxy {
	t.Helper()
	proxy, err := sandbox.NewProxy(domain, policy.AppSettings{FrameAncestors: []string{host}, Network: ceiling})
	if err != nil {
		t.Fatal(err)
	}
	return proxy
}

func grantFor(t *testing.T, proxy *sandbox.Proxy, csp string) (policy.Grant, http.Header) {
	t.Helper()
	grant, refusal := proxy.Grant(nil, "csp="+url.QueryEscape(csp))
	if refusal != nil {
		t.Fatalf("%s: %s", csp, refusal.Reason)
	}
	h := http.Header{}
	grant.Policy.Apply(h)
	return grant, h
}

func declare(field string, entries ...string) string {
	csp, _ := json.Marshal(map[string][]string{field: entries})
	return string(csp)
}

func TestEachFieldGoesToItsDirectives(t *testing.T) {
	const form = "default-src 'none'; script-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'%[1]s; style-src 'self' data: blob: 'unsafe-inline'%[1]s; " +
		"img-src 'self' data: blob:%[1]s; font-src 'self' data: blob:%[1]s; media-src 'self' data: blob:%[1]s; connect-src %sdata: blob:; frame-src %s; base-uri %s; " +
		"form-action 'none'; object-src 'none'; sandbox allow-scripts allow-forms allow-same-origin; frame-ancestors " + host
	for csp, want := range map[string][2]string{
		"": {fmt.Sprintf(form, "", "", "'none'", "'self'"), "(response-origin);redirects=allow"},
		`{"connectDomains": ["wss://a.test:8443", "https://*.a.test", "https://A.test/", "https://a.test:443"], "frameDomains": ["https://embed.test"],
		  "resourceDomains": ["https://cdn.test", "data:", "blob:"], "baseUriDomains": ["https://base.test"]}`: {
			fmt.Sprintf(form, " https://cdn.test", "wss://a.test:8443 https://*.a.test https://a.test ", "https://embed.test", "https://base.test"),
			`(response-origin "https://a.test:8443" "https://*.a.test" "https://a.test" "https://cdn.test" "https://embed.test")`,
		},
	} {
		grant, h := grantFor(t, newProxy(t), csp)
		if got := [2]string{h.Get("Content-Security-Policy"), h.Get("Connection-Allowlist")}; got != want || len(grant.Omitted) > 0 {
			t.Errorf("%s:\n got %q, without %q\nwant %q", csp, got, grant.Omitted, want)
		}
	}
}

func TestAllowEvalOffRefusesEval(t *testing.T) {
	for _, allowed := range []bool{true, false} {
		proxy, err := sandbox.NewProxy(domain, policy.AppSettings{FrameAncestors: []string{host}, AllowEval: &allowed})
		if err != nil {
			t.Fatal(err)
		}
		_, h := grantFor(t, proxy, "")
		if csp := h.Get("Content-Security-Policy"); strings.Contains(csp, "eval") != allowed {
			t.Errorf("allow_eval %t: got %s", allowed, csp)
		}
	}
}

func TestABadEntryIsLeftOutWholeAndNamed(t *testing.T) {
	proxy := newProxy(t)
	plain, _ := grantFor(t, proxy, "")
	cases := map[string]string{
		`{"connectDomains": "https://a.test"}`:   "connectDomains is left out",
		`{"CONNECTDOMAINS": ["https://a.test"]}`: "CONNECTDOMAINS",
		`{"connectDomains": [7]}`:                `"7"`,
		declare("frameDomains", "wss://a.test"):  "only connectDomains",
	}
	for _, entry := range []string{
		"https://a.test; script-src *", "https://a.test, https://b.test", "https://a.test\thttps://b.test", "https://a.test\r\nX: y",
		"*", "https:", "https://*", "'unsafe-eval'", "a.test", "https://a.test/path", "http://a.test", "ws://a.test", "blob:", "data:", "",
		"https://*." + domain, "https://label." + domain, "https://*.example:*",
	} {
		for _, field := range []string{"connectDomains", "frameDomains"} {
			cases[declare(field, entry)] = fmt.Sprintf("%s: %q is left out", field, entry)
		}
	}
	for csp, named := range cases {
		grant, _ := grantFor(t, proxy, csp)
		if grant.Policy.Fingerprint() != plain.Policy.Fingerprint() || len(grant.Omitted) != 1 || !strings.Contains(grant.Omitted[0], named) {
			t.Errorf("%s: granted %q and omitted %q, want only %q", csp, grant.Granted, grant.Omitted, named)
		}
	}
}

func TestTheCeilingMustCoverAllOfAnEntry(t *testing.T) {
	proxy := newProxy(t, "https://*.a.test", "https://b.test", "http://localhost:*")
	for entry, want := range map[string]bool{
		"https://x.a.test": true, "https://*.x.a.test": true, "https://*.a.test": true, "https://b.test": true, "http://localhost:3000": true,
		"https://a.test": false, "https://xa.test": false, "https://*.test": false, "https://*.b.test": false,
		"https://b.test:*": false, "https://b.test:8443": false, "wss://b.test": false, "https://c.test": false,
	} {
		if grant, _ := grantFor(t, proxy, declare("connectDomains", entry)); (len(grant.Granted) == 1) != want {
			t.Errorf("%s: granted %q", entry, grant.Granted)
		}
	}
	if grant, _ := grantFor(t, newProxy(t, "none"), declare("resourceDomains", "https://b.test")); len(grant.Granted) > 0 {
		t.Errorf("under none, granted %q", grant.Granted)
	}
}

func TestEntriesOverTheLimitAreCutOff(t *testing.T) {
	var entries []string
	for i := range policy.MaxDeclared + 5 {
		entries = append(entries, fmt.Sprintf("https://h%d.test", i))
	}
	grant, _ := grantFor(t, newProxy(t), declare("connectDomains", entries...))
	if len(grant.Granted["connectDomains"]) != policy.MaxDeclared || len(grant.Omitted) != 1 {
		t.Errorf("granted %q, omitted %q", grant.Granted, grant.Omitted)
	}
}

func TestAQueryThatReadsTwoWaysIsRefused(t *testing.T) {
	shim, err := sandbox.NewShim(domain, policy.Settings{FrameAncestors: []string{host}})
	if err != nil || shim.Check("origin="+host+"&cache=1") != nil {
		t.Fatal("a good query is refused", err)
	}
	long := "&x=" + strings.Repeat("x", sandbox.MaxQueryBytes)
	for _, query := range []string{
		"", "origin=", "origin=null", "origin=" + host + "/", "origin=https://APP.example", "origin=" + host + ".evil.test",
		"origin=" + host + "&origin=https://evil.test", "origin=https://evil.test;&origin=" + host, "origin=%zz&origin=" + host, "origin=" + host + long,
	} {
		if shim.Check(query) == nil {
			t.Errorf("the shim takes %.80q", query)
		}
	}
	for _, query := range []string{"csp={}&csp={}", "csp=[]", "csp={", "csp=%zz", "csp={}" + long} {
		if _, refusal := newProxy(t).Grant(nil, query); refusal == nil || refusal.Status != http.StatusBadRequest {
			t.Errorf("the proxy answers %.80q with %v", query, refusal)
		}
	}
}

// A source is a keyword, a scheme or an origin.
var source = regexp.MustCompile(`^('self'|'none'|'unsafe-inline'|'unsafe-eval'|data:|blob:|allow-[a-z-]+|(https|wss)://(\*\.)?[a-z0-9.-]+(:(\d+|\*))?)$`)

func FuzzNoQueryBreaksOutOfAHeaderOrAPage(f *testing.F) {
	for _, csp := range []string{declare("resourceDomains", "https://a.test", "</script><script>"), `{"<!--": [null, 1]}`, declare("connectDomains", "wss://*.ü.test:*")} {
		f.Add(csp)
	}
	proxy := newProxy(f)
	shim, _ := sandbox.NewShim(domain, policy.Settings{FrameAncestors: []string{host}})
	f.Fuzz(func(t *testing.T, text string) {
		checkPage := func(page []byte) {
			if strings.Count(strings.ToLower(string(page)), "</script") != 2 || strings.Contains(string(page), "<!--") {
				t.Errorf("the page is %s", page)
			}
		}
		if refusal := shim.Check("origin=" + url.QueryEscape(text)); refusal != nil {
			checkPage(refusal.Page())
		} else if text != host {
			t.Errorf("the shim takes %q", text)
		}
		for _, query := range []string{text, "csp=" + url.QueryEscape(text)} {
			grant, refusal := proxy.Grant(nil, query)
			if refusal != nil {
				checkPage(refusal.Page())
				continue
			}
			checkPage(proxy.Page(grant))
			h := http.Header{}
			grant.Policy.Apply(h)
			directives := strings.Split(h.Get("Content-Security-Policy"), "; ")
			for _, directive := range directives {
				for _, word := range strings.Split(directive, " ")[1:] {
					if len(directives) != 13 || !source.MatchString(word) || strings.Contains(word, "."+domain+":") || strings.HasSuffix(word, "."+domain) {
						t.Fatalf("the policy is %q", directives)
					}
				}
			}
		}
	})
}
