package policy_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/caddywidgets/caddy-widgets/policy"
)

func newWidget(t *testing.T, ancestors []string, opts policy.Options) *policy.Widget {
	t.Helper()
	w, err := policy.NewWidget(ancestors, opts)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestExactWidgetHeaders(t *testing.T) {
	const closed = "data: blob:; form-action 'none'; object-src 'none'; base-uri 'none'; sandbox allow-scripts allow-forms allow-downloads"
	own := origin(t, "https://w.test")
	folders := []policy.Location{{Origin: own, Path: "/a.b/hash/key/"}}
	for _, tc := range []struct {
		name             string
		ancestors        []string
		opts             policy.Options
		folders, scripts []policy.Location
		csp, allowlist   string
	}{
		{
			name:      "no version",
			csp:       "default-src " + inlineCode + "; frame-src 'none'; connect-src " + closed,
			allowlist: "response-origin",
		},
		{
			name:      "a version and a built-in script",
			ancestors: list("https://chat.test"),
			folders:   folders,
			scripts:   []policy.Location{{Origin: own, Path: "/rc-runtime.js"}},
			csp: "default-src https://w.test/a.b/hash/key/ https://w.test/rc-runtime.js " + inlineCode +
				"; frame-src https://w.test/a.b/hash/key/; connect-src https://w.test/a.b/hash/key/ " + closed + "; frame-ancestors https://chat.test",
			allowlist: `response-origin "https://w.test"`,
		},
		{
			name:      "scripts on other origins",
			opts:      policy.Options{Publisher: true, RuntimeURL: "https://cdn.test/rt.js"},
			scripts:   []policy.Location{{Origin: origin(t, "https://sdk.test"), Path: "/sdk.js"}},
			csp:       "default-src https://sdk.test/sdk.js https://cdn.test/rt.js " + inlineCode + "; frame-src 'none'; connect-src " + closed,
			allowlist: `response-origin "https://sdk.test" "https://cdn.test/rt.js"`,
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			want := http.Header{
				csp:                           {tc.csp},
				allowlist:                     {allowlistOf(tc.allowlist)},
				policy.SummaryField:           {noServers},
				"Access-Control-Allow-Origin": {"*"},
				"Allow-Csp-From":              {"*"},
				"Cache-Control":               {"no-cache"},
				"Referrer-Policy":             {"no-referrer"},
				"X-Content-Type-Options":      {"nosniff"},
				"X-Dns-Prefetch-Control":      {"off"},
			}
			if tc.opts.Publisher {
				want.Set("Origin-Agent-Cluster", "?1")
			}
			if tc.folders != nil {
				want.Set(policy.SummaryField, `{"network":[],"package":["/a.b/hash/key/"],"resources":[]}`)
			}
			if tc.opts.RuntimeURL != "" {
				want.Set(policy.SummaryField, `{"network":[],"resources":["`+tc.opts.RuntimeURL+`"]}`)
			}
			p := newWidget(t, tc.ancestors, tc.opts).Confine(tc.folders, tc.scripts)
			if diff := cmp.Diff(want, applied(p, http.Header{})); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if !p.Refuses(&http.Request{Header: http.Header{"Service-Worker": {"script"}}}) {
				t.Error("a service worker is not refused")
			}
		})
	}
}

func TestVersionsDoNotShareAPolicy(t *testing.T) {
	w, own := newWidget(t, nil, policy.Options{}), origin(t, "https://w.test")
	first := w.Confine([]policy.Location{{Origin: own, Path: "/first/"}}, nil)
	second := w.Confine([]policy.Location{{Origin: own, Path: "/second/"}}, nil)
	for other, p := range map[string]*policy.Policy{"/second/": first, "/first/": second} {
		if got := applied(p, http.Header{}).Get(csp); strings.Contains(got, other) {
			t.Errorf("%s is allowed by %s", other, got)
		}
	}
	if first.Fingerprint() == second.Fingerprint() {
		t.Errorf("both have the fingerprint %s", first.Fingerprint())
	}
}

func TestBadWidgetAncestorsAreRefused(t *testing.T) {
	if _, err := policy.NewWidget(list("*"), policy.Options{}); err == nil || !strings.Contains(err.Error(), "frame_ancestors") {
		t.Errorf("got %v, want an error about frame_ancestors", err)
	}
}

func TestAnyPathIsOneSourceOnItsOwnOrigin(t *testing.T) {
	w, own := newWidget(t, nil, policy.Options{}), origin(t, "https://w.test")
	paths := rapid.StringOf(rapid.RuneFrom([]rune("/a.:@;,' \t\r\n\x00*?#%2Fé")))
	rapid.Check(t, func(t *rapid.T) {
		path := paths.Draw(t, "path")
		h := applied(w.Confine([]policy.Location{{Origin: own, Path: path}}, nil), http.Header{})
		sources := directivesOf(h)["frame-src"]
		if len(sources) != 1 || strings.ContainsAny(h.Get(csp), ",\r\n\x00é") {
			t.Fatalf("got %q", h.Get(csp))
		}
		u, err := url.Parse(sources[0])
		if err != nil || u.Host != own.Host || u.User != nil || u.Path != "/"+strings.TrimPrefix(path, "/") {
			t.Fatalf("got the source %q, %v", sources[0], err)
		}
	})
}
