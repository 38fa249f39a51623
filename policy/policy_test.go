package policy_test

import (
	stdcmp "cmp"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/caddywidgets/caddy-widgets/policy"
)

const (
	csp       = "Content-Security-Policy"
	allowlist = "Connection-Allowlist"

	inlineCode           = "'unsafe-inline' 'unsafe-eval' data: blob:"
	public               = "connect-src 'self' https: wss: data: blob:"
	shut                 = "frame-src 'none'; form-action 'none'; object-src 'none'; sandbox allow-scripts allow-forms"
	noNetwork            = "connect-src data: blob:; " + shut + " allow-same-origin"
	ownNetwork           = "frame-src 'none'; form-action 'self'; object-src 'none'; sandbox allow-scripts allow-forms allow-same-origin"
	ownOnly              = "default-src 'self' " + inlineCode + "; connect-src 'self' data: blob:; " + ownNetwork
	hashOfRedirectScript = "'sha256-CTafbDzQ4KC6Qxgfx3gEwh6XG+oVLzvJdR9tlLDbJic='"
	hashOfA              = "'sha256-ypeBEsobvcr6wjGzmiPcTaeG7/gUfE5yuYB3ha/uSLs='"
)

func list(entries ...string) []string { return append([]string{}, entries...) }

func newPolicy(t testing.TB, s policy.Settings, opts policy.Options) *policy.Policy {
	t.Helper()
	p, err := policy.New(s, opts)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

const noServers = `{"network":[],"resources":[]}`

// allowlistOf permits redirects only to a list with no other server.
func allowlistOf(entries string) string {
	if entries == "response-origin" {
		return "(response-origin);redirects=allow"
	}
	return "(" + entries + ")"
}

func applied(p *policy.Policy, h http.Header) http.Header {
	p.Apply(h)
	return h
}

var policies = []struct {
	name      string
	settings  policy.Settings
	opts      policy.Options
	csp       string
	allowlist string // its entries; empty when the network is public
	summary   string // empty when it names no server
}{
	{name: "default", csp: ownOnly, allowlist: "response-origin"},
	{
		name:      "defaults written out",
		settings:  policy.Settings{Network: list("'SELF'"), FrameAncestors: list("any"), Opaque: new(false), InlineCode: new(true)},
		csp:       ownOnly,
		allowlist: "response-origin",
	},
	{name: "default for a publisher", opts: policy.Options{Publisher: true}, csp: ownOnly, allowlist: "response-origin"},
	{name: "public", settings: policy.Settings{Network: list("PUBLIC")}, csp: public},
	{
		name:      "a file and a folder",
		settings:  policy.Settings{Network: list("none"), Resources: list("https://cdn.test/npm/a@1/", "https://cdn.test/b(1)+:.js")},
		csp:       "default-src 'self' https://cdn.test/npm/a@1/ https://cdn.test/b(1)+:.js " + inlineCode + "; " + noNetwork,
		allowlist: `response-origin "https://cdn.test/npm/a@1/*" "https://cdn.test/b\\(1\\)\\+\\:.js"`,
		summary:   `{"network":[],"resources":["https://cdn.test/npm/a@1/","https://cdn.test/b(1)+:.js"]}`,
	},
	{
		name:     "listed ancestors",
		settings: policy.Settings{Network: list("public"), FrameAncestors: list("https://Chat.test/,", "'self'", "https://*.portal.test:8443")},
		csp:      public + "; frame-ancestors 'self' https://chat.test https://*.portal.test:8443",
	},
	{
		name:     "no ancestors",
		settings: policy.Settings{Network: list("public"), FrameAncestors: list("'none'")},
		csp:      public + "; frame-ancestors 'none'",
	},
	{
		name:     "opaque",
		settings: policy.Settings{Network: list("public"), Opaque: new(true)},
		csp:      public + "; sandbox allow-scripts allow-forms allow-popups allow-popups-to-escape-sandbox",
	},
	{
		name:     "no inline code",
		settings: policy.Settings{Network: list("public"), InlineCode: new(false)},
		csp:      "script-src 'self' https:; style-src 'self' https:; " + public,
	},
	{
		name:      "no network",
		settings:  policy.Settings{Network: list("none")},
		csp:       "default-src 'self' " + inlineCode + "; " + noNetwork,
		allowlist: "response-origin",
	},
	{
		name:      "no network, opaque, with an ancestor",
		settings:  policy.Settings{Network: list("none"), Opaque: new(true), FrameAncestors: list("self")},
		csp:       "default-src 'self' " + inlineCode + "; connect-src data: blob:; " + shut + "; frame-ancestors 'self'",
		allowlist: "response-origin",
	},
	{
		name:      "no network but a CDN",
		settings:  policy.Settings{Network: list("none"), Resources: list("https://cdn.test/")},
		csp:       "default-src 'self' https://cdn.test " + inlineCode + "; " + noNetwork,
		allowlist: `response-origin "https://cdn.test"`,
		summary:   `{"network":[],"resources":["https://cdn.test"]}`,
	},
	{
		name:     "listed network",
		settings: policy.Settings{Network: list("https://api.test,wss://api.test", "HTTPS://api.test:443", "ws://live.test:81"), Resources: list("https://cdn.test")},
		csp: "default-src 'self' https://cdn.test " + inlineCode + "; connect-src https://api.test wss://api.test ws://live.test:81 data: blob:; " +
			"img-src 'self' data: blob: https://cdn.test https://api.test; media-src 'self' data: blob: https://cdn.test https://api.test; " +
			shut + " allow-same-origin",
		allowlist: `response-origin "https://api.test" "http://live.test:81" "https://cdn.test"`,
		summary:   `{"network":["https://api.test","wss://api.test","ws://live.test:81"],"resources":["https://cdn.test"]}`,
	},
	{
		name:     "listed network, no inline code",
		settings: policy.Settings{Network: list("self", "https://*.api.test"), InlineCode: new(false)},
		csp: "default-src 'self' " + hashOfRedirectScript + "; connect-src 'self' https://*.api.test data: blob:; " +
			"img-src 'self' https://*.api.test; media-src 'self' https://*.api.test; " + ownNetwork,
		allowlist: `response-origin "https://*.api.test"`,
		summary:   `{"network":["https://*.api.test"],"resources":[]}`,
	},
	{
		name:     "publisher",
		settings: policy.Settings{Network: list("public")},
		opts:     policy.Options{Publisher: true},
		csp:      "default-src 'self' " + inlineCode + "; " + public,
	},
	{
		name:     "publisher, no inline code",
		settings: policy.Settings{Network: list("public"), InlineCode: new(false)},
		opts:     policy.Options{Publisher: true},
		csp:      "default-src 'self'; " + public,
	},
	{
		name:      "runtime on another origin",
		settings:  policy.Settings{Network: list("none")},
		opts:      policy.Options{RuntimeURL: "https://CDN.test:443/old/../a;b,c%20d.js?v=1"},
		csp:       "default-src 'self' https://cdn.test/a%3Bb%2Cc%20d.js " + inlineCode + "; " + noNetwork,
		allowlist: `response-origin "https://cdn.test/a;b,c%20d.js"`,
		summary:   `{"network":[],"resources":["https://cdn.test/a%3Bb%2Cc%20d.js"]}`,
	},
	{
		name:     "inline runtime needs a hash",
		settings: policy.Settings{Network: list("public"), InlineCode: new(false)},
		opts:     policy.Options{Publisher: true, RuntimeSource: "a"},
		csp:      "default-src 'self' " + hashOfA + "; " + public,
	},
	{
		name:     "a hash would switch inline code off",
		settings: policy.Settings{Network: list("public")},
		opts:     policy.Options{Publisher: true, RuntimeSource: "a"},
		csp:      "default-src 'self' " + inlineCode + "; " + public,
	},
}

func TestExactHeaders(t *testing.T) {
	for _, tc := range policies {
		t.Run(tc.name, func(t *testing.T) {
			want := http.Header{csp: {tc.csp}, "X-Content-Type-Options": {"nosniff"}, "Allow-Csp-From": {"*"}}
			want.Set(policy.SummaryField, `{"network":"public"}`)
			if tc.allowlist != "" {
				want.Set(allowlist, allowlistOf(tc.allowlist))
				want.Set(policy.SummaryField, stdcmp.Or(tc.summary, noServers))
				want.Set("X-DNS-Prefetch-Control", "off")
			}
			if tc.opts.Publisher {
				want.Set("Origin-Agent-Cluster", "?1")
				want.Set("Referrer-Policy", "strict-origin")
			}
			p := newPolicy(t, tc.settings, tc.opts)
			if diff := cmp.Diff(want, applied(p, http.Header{})); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(want, applied(p, applied(p, http.Header{}))); diff != "" {
				t.Errorf("applied twice (-want +got):\n%s", diff)
			}
		})
	}
}

func TestFingerprintFollowsTheHeaders(t *testing.T) {
	upstream := http.Header{"X-Frame-Options": {"DENY"}}
	for _, a := range policies {
		for _, b := range policies {
			p, q := newPolicy(t, a.settings, a.opts), newPolicy(t, b.settings, b.opts)
			sameHeaders := cmp.Equal(applied(p, upstream.Clone()), applied(q, upstream.Clone()))
			if (p.Fingerprint() == q.Fingerprint()) != sameHeaders {
				t.Errorf("%q has %s and %q has %s; same headers: %t", a.name, p.Fingerprint(), b.name, q.Fingerprint(), sameHeaders)
			}
		}
	}
}

func TestEveryTypeGetsThePolicyAndDocumentsAcceptAnEmbedders(t *testing.T) {
	p := newPolicy(t, policy.Settings{}, policy.Options{})
	for kind, allowFrom := range map[string]string{
		"text/html; charset=utf-8": "*", "image/svg+xml": "*", "application/xml": "*", "text/plain": "*",
		"text/javascript": "", "image/png": "", "application/json": "",
	} {
		h := applied(p, http.Header{"Content-Type": {kind}})
		if h.Get(csp) != ownOnly || h.Get("Allow-CSP-From") != allowFrom {
			t.Errorf("%s: got %v", kind, h)
		}
	}
}

func TestTwoClosedPoliciesAllowOnlyWhatBothDo(t *testing.T) {
	h := http.Header{}
	newPolicy(t, policy.Settings{Network: list("https://a.test", "https://b.test")}, policy.Options{}).Apply(h)
	newPolicy(t, policy.Settings{Network: list("https://b.test", "https://c.test")}, policy.Options{}).Apply(h)
	if got, want := h.Get(allowlist), `(response-origin "https://b.test")`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOfSeveralPoliciesAClosedOneIsTheSummary(t *testing.T) {
	open := newPolicy(t, policy.Settings{Network: list("public")}, policy.Options{})
	closed := newPolicy(t, policy.Settings{}, policy.Options{})
	for _, h := range []http.Header{applied(open, applied(closed, http.Header{})), applied(closed, applied(open, http.Header{}))} {
		if got := h.Values(policy.SummaryField); !slices.Equal(got, list(noServers)) {
			t.Errorf("got %q", got)
		}
	}
}

func TestAnUpstreamCannotLoosenThePolicy(t *testing.T) {
	p := newPolicy(t, policy.Settings{Network: list("none")}, policy.Options{Publisher: true})
	want := applied(p, http.Header{})
	want[csp] = append(list("script-src 'nonce-a'"), want[csp]...)
	got := applied(p, http.Header{
		csp: {"script-src 'nonce-a'"}, allowlist: {`("*://*")`, "()"},
		"Origin-Agent-Cluster": {"?0"}, "Referrer-Policy": {"unsafe-url"}, "X-Dns-Prefetch-Control": {"on"},
	})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFrameOptionsGoOnlyWhenAncestorsAreSet(t *testing.T) {
	for _, ancestors := range [][]string{nil, {"any"}, {"none"}, {"https://a.test"}} {
		h := applied(newPolicy(t, policy.Settings{FrameAncestors: ancestors}, policy.Options{}), http.Header{"X-Frame-Options": {"DENY"}})
		if kept := h.Get("X-Frame-Options") == "DENY"; kept != (ancestors == nil) {
			t.Errorf("frame_ancestors %q: kept = %t", ancestors, kept)
		}
	}
}

func TestResponsesShareNoMemory(t *testing.T) {
	p := newPolicy(t, policy.Settings{Network: list("none")}, policy.Options{})
	want := applied(p, http.Header{}).Clone()

	h := applied(p, http.Header{})
	for name := range want {
		h.Add(name, "added")
	}
	for name := range want {
		if h.Get(name) != want.Get(name) {
			t.Errorf("adding to another header changed %s to %q", name, h[name])
		}
	}
	for _, values := range applied(p, http.Header{}) {
		values[0] = "edited"
	}
	if diff := cmp.Diff(want, applied(p, http.Header{})); diff != "" {
		t.Errorf("after an edit to another response (-want +got):\n%s", diff)
	}

	shared := list("script-src 'none'", "in use elsewhere")
	p.Apply(http.Header{csp: shared[:1]})
	if shared[1] != "in use elsewhere" {
		t.Errorf("wrote %q beyond the end of the upstream's values", shared[1])
	}
}

func TestServiceWorkersAreRefusedUnlessAllowed(t *testing.T) {
	worker := &http.Request{Header: http.Header{"Service-Worker": {"script"}}}
	for _, tc := range policies {
		if p := newPolicy(t, tc.settings, tc.opts); !p.Refuses(worker) || p.Refuses(&http.Request{}) {
			t.Errorf("%s: want only the worker's request refused", tc.name)
		}
	}
	if newPolicy(t, policy.Settings{UnsafeServiceWorkers: new(true)}, policy.Options{}).Refuses(worker) {
		t.Error("refused despite UnsafeServiceWorkers")
	}
}

func TestABadRuntimeURLIsRefused(t *testing.T) {
	opts := policy.Options{RuntimeURL: "https://*.cdn.test/a.js"}
	_, pageErr := policy.New(policy.Settings{}, opts)
	_, widgetErr := policy.NewWidget(nil, opts)
	for _, err := range []error{pageErr, widgetErr} {
		if err == nil || !strings.Contains(err.Error(), `runtime: "`+opts.RuntimeURL) {
			t.Errorf("got %v, want an error that names the URL", err)
		}
	}
}

func directivesOf(h http.Header) map[string][]string {
	directives := map[string][]string{}
	for directive := range strings.SplitSeq(h.Get(csp), ";") {
		words := strings.Fields(directive)
		directives[words[0]] = words[1:]
	}
	return directives
}

func TestAnyListedNetworkIsExactAndLeavesNoOtherWayOut(t *testing.T) {
	origins := func(schemes string, least int) *rapid.Generator[[]string] {
		return rapid.SliceOfNDistinct(rapid.StringMatching(schemes+`://(\*\.)?[a-c]\.test(:8443)?`), least, 4, rapid.ID)
	}
	rapid.Check(t, func(t *rapid.T) {
		s := policy.Settings{
			Network:    origins("(http|ws)s?", 1).Draw(t, "network"),
			Resources:  origins("https?", 1).Draw(t, "resources"),
			Opaque:     rapid.Ptr(rapid.Bool(), true).Draw(t, "opaque"),
			InlineCode: rapid.Ptr(rapid.Bool(), true).Draw(t, "inline code"),
		}
		p, err := policy.New(s, policy.Options{Publisher: rapid.Bool().Draw(t, "publisher")})
		if err != nil {
			t.Fatal(err)
		}
		h := applied(p, http.Header{})
		got := directivesOf(h)
		if !slices.Equal(got["connect-src"], slices.Concat(s.Network, list("data:", "blob:"))) {
			t.Fatalf("connect-src is %q", got["connect-src"])
		}
		for _, name := range list("frame-src", "form-action", "object-src") {
			if !slices.Equal(got[name], list("'none'")) {
				t.Fatalf("%s is %q", name, got[name])
			}
		}
		if got["default-src"] == nil || got["sandbox"] == nil || slices.Contains(got["sandbox"], "allow-popups") {
			t.Fatalf("left open: %s", h.Get(csp))
		}
		allowed := slices.Concat(list("'self'", hashOfRedirectScript), strings.Fields(inlineCode), s.Resources)
		for name, sources := range map[string][]string{
			"default-src": allowed,
			"img-src":     slices.Concat(allowed, s.Network),
			"media-src":   slices.Concat(allowed, s.Network),
		} {
			for _, source := range got[name] {
				if !slices.Contains(sources, source) {
					t.Fatalf("%s allows %s", name, source)
				}
			}
		}
		for _, origin := range slices.Concat(s.Network, s.Resources) {
			if pattern := `"` + strings.Replace(origin, "ws", "http", 1) + `"`; strings.Count(h.Get(allowlist), pattern) != 1 {
				t.Fatalf("want %s once in %s", pattern, h.Get(allowlist))
			}
		}
	})
}
