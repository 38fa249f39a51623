package policy_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/policy"
)

// Whatever is accepted adds one source to the policy and one entry to the allowlist, and reads back as itself.
func FuzzResource(f *testing.F) {
	for _, seed := range list("https://cdn.test", "HTTPS://*.CDN.test:*/a@1/", "https://cdn.test/a(1)%20.js", "https://cdn.test/a;b", `https://cdn.test/"`, "https://cdn.test/..", "//") {
		f.Add(seed)
	}
	headersFor := func(resource string) http.Header {
		p, err := policy.New(policy.Settings{Resources: list(resource), InlineCode: new(false)}, policy.Options{})
		if err != nil {
			return nil
		}
		return applied(p, http.Header{})
	}
	f.Fuzz(func(t *testing.T, text string) {
		h := headersFor(text)
		if h == nil || strings.Contains(text, ",") {
			return
		}
		directives := directivesOf(h)
		if len(directives) != 6 || len(directives["default-src"]) != 3 || strings.Count(h.Get(allowlist), `"`) != 2 {
			t.Fatalf("%q gives %v", text, h)
		}
		if again := headersFor(directives["default-src"][1]); again.Get(csp) != h.Get(csp) || again.Get(allowlist) != h.Get(allowlist) {
			t.Fatalf("%q gives %v, and that gives %v", text, h, again)
		}
	})
}
