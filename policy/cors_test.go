package policy_test

import (
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/policy"
)

const (
	allowOrigin      = "Access-Control-Allow-Origin"
	allowCredentials = "Access-Control-Allow-Credentials"
)

func TestWhoMayReadAResponse(t *testing.T) {
	const chat, stranger = "https://chat.test", "https://stranger.test"
	for _, tc := range []struct {
		name              string
		ancestors         []string
		from              policy.Source
		kind, asker, want string
		varies            bool
	}{
		{"folder page", nil, policy.Folder, "text/html", stranger, "*", false},
		{"folder page, any ancestor", list("any"), policy.Folder, "text/html", stranger, "*", false},
		{"folder page, no ancestor", list("none"), policy.Folder, "text/html", chat, "", false},
		{"folder page, only itself", list("self"), policy.Folder, "text/html", chat, "", false},
		{"folder page, listed", list(chat), policy.Folder, "text/html", chat, chat, true},
		{"folder page, unlisted", list(chat), policy.Folder, "text/html", stranger, "", true},
		{"folder page, opaque asker", list(chat), policy.Folder, "text/html", "null", "", true},
		{"folder page, no asker", list(chat), policy.Folder, "text/html", "", "", true},
		{"folder 304", nil, policy.Folder, "", stranger, "*", false},
		{"folder 304, listed", list(chat), policy.Folder, "", chat, chat, true},
		{"folder 304, unlisted", list(chat), policy.Folder, "", stranger, "", true},
		{"folder data", list(chat), policy.Folder, "application/json", "null", "*", false},
		{"upstream page", nil, policy.Upstream, "text/html", stranger, "", false},
		{"upstream page, any ancestor", list("any"), policy.Upstream, "text/html", stranger, "", false},
		{"upstream page, listed", list("https://*.test"), policy.Upstream, "Text/HTML; charset=utf-8", chat, chat, true},
		{"upstream page behind a script type", nil, policy.Upstream, "text/javascript; a=b, text/html", stranger, "", false},
		{"upstream data", list(chat), policy.Upstream, "application/json", chat, "", false},
		{"upstream image", nil, policy.Upstream, "image/png", chat, "", false},
		{"upstream without a type", list(chat), policy.Upstream, "", chat, "", false},
		{"upstream script", list(chat), policy.Upstream, "text/javascript; charset=utf-8", "null", "*", false},
		{"upstream style", nil, policy.Upstream, "text/css", "null", "*", false},
		{"upstream font", nil, policy.Upstream, "font/woff2", "null", "*", false},
		{"upstream font of old", nil, policy.Upstream, "application/x-font-ttf", "null", "*", false},
		{"upstream WebAssembly", nil, policy.Upstream, "application/wasm", "null", "*", false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := http.Header{"Content-Type": {tc.kind}, "Vary": {"Accept-Encoding"}, allowCredentials: {"true"}}
			want := got.Clone()
			if tc.want != "" {
				want.Set(allowOrigin, tc.want)
				want.Del(allowCredentials)
			}
			if tc.varies {
				want.Add("Vary", "Origin")
			}
			p := newPolicy(t, policy.Settings{FrameAncestors: tc.ancestors}, policy.Options{})
			p.Share(got, &http.Request{Header: http.Header{"Origin": {tc.asker}}}, tc.from)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestAnUpstreamsOwnCORSWins(t *testing.T) {
	want := http.Header{"Content-Type": {"text/css"}, allowOrigin: {"https://a.test"}, allowCredentials: {"true"}}
	got := want.Clone()
	newPolicy(t, policy.Settings{}, policy.Options{}).Share(got, &http.Request{}, policy.Upstream)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
