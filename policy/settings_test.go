package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/policy"
)

func TestAMistakeNamesItsSettingAndCause(t *testing.T) {
	for _, tc := range []struct {
		settings policy.Settings
		want     []string
	}{
		{policy.Settings{Network: list()}, []string{"network is empty", "public|none|self|<origin>..."}},
		{policy.Settings{Resources: list(" , ")}, []string{"resources is empty"}},
		{policy.Settings{Network: list("public", "https://a.test")}, []string{`network: "public" cannot be combined`}},
		{policy.Settings{Network: list("https://a.test,none")}, []string{`network: "none" cannot be combined`}},
		{policy.Settings{FrameAncestors: list("any", "'self'")}, []string{`frame_ancestors: "any" cannot be combined`}},
		{policy.Settings{Network: list("any")}, []string{"network public|", `"any" is not an origin`}},
		{policy.Settings{FrameAncestors: list("public")}, []string{"frame_ancestors any|", `"public" is not an origin`}},
		{policy.Settings{FrameAncestors: list("*")}, []string{"frame_ancestors", "bare *"}},
		{policy.Settings{Resources: list("'unsafe-inline'")}, []string{"resources", `"'unsafe-inline'"`}},
		{policy.Settings{Network: list("https://a.test", "https://b.test/v1")}, []string{"network", `"https://b.test/v1"`}},
		{policy.Settings{Network: list("https://a.test, script-src *")}, []string{"network", `"script-src *"`}},
		{policy.Settings{Resources: list("https://a.test/npm/*")}, []string{"resources <url>...", "a folder needs only its final slash"}},
		{policy.Settings{Resources: list("https://a.test/css?family=a")}, []string{"resources", "query"}},
		{policy.Settings{Resources: list("https://a.test/a/../b/")}, []string{"resources", ". or .."}},
		{policy.Settings{Resources: list("https://a.test/a;img-src")}, []string{"resources", "percent-encoded"}},
		{policy.Settings{Resources: list("wss://a.test")}, []string{"resources", "write https://a.test"}},
		{policy.Settings{FrameAncestors: list("ws://a.test")}, []string{"frame_ancestors", "write http://a.test"}},
		{policy.Settings{Network: slices.Repeat(list("https://a.test"), policy.MaxOrigins+1)}, []string{"network has 201 entries"}},
	} {
		t.Run(tc.want[0], func(t *testing.T) {
			err := tc.settings.Validate()
			if err == nil {
				t.Fatal("accepted")
			}
			for _, part := range tc.want {
				if !strings.Contains(err.Error(), part) {
					t.Errorf("%q lacks %q", err, part)
				}
			}
			if _, err := policy.New(tc.settings, policy.Options{}); err == nil {
				t.Error("New accepted what Validate refused")
			}
		})
	}
}

func TestEachSettingFallsBackOnItsOwn(t *testing.T) {
	fallback := policy.Settings{
		Network: list("none"), Resources: list("https://a.test"), FrameAncestors: list("none"),
		Opaque: new(true), InlineCode: new(true), UnsafeServiceWorkers: new(true),
	}
	own := policy.Settings{
		Network: list("public"), Resources: list("https://b.test"), FrameAncestors: list("any"),
		Opaque: new(false), InlineCode: new(false), UnsafeServiceWorkers: new(false),
	}
	mixed := fallback
	mixed.Network, mixed.InlineCode = own.Network, own.InlineCode
	for name, tc := range map[string]struct{ settings, want policy.Settings }{
		"none set": {policy.Settings{}, fallback},
		"all set":  {own, own},
		"some set": {policy.Settings{Network: own.Network, InlineCode: own.InlineCode}, mixed},
	} {
		if diff := cmp.Diff(tc.want, tc.settings.Or(fallback)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestEmbeddersAreTheListedOrigins(t *testing.T) {
	got, err := policy.Settings{FrameAncestors: list("'self', https://A.test/", "https://a.test")}.Embedders()
	if want := []policy.Origin{{Scheme: "https", Host: "a.test"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
