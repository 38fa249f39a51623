package policy_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/caddywidgets/caddy-widgets/policy"
)

func TestCookiesLoseTheirDomainAndNothingElse(t *testing.T) {
	for cookie, want := range map[string]string{
		"":                                   "",
		"a=b; Domain=w.test; Path=/; Secure": "a=b; Path=/; Secure",
		"a=b;\tDOMAIN = .w.test":             "a=b",
		"a=b; domain=x; Domain; domain=y":    "a=b",
		`a="b;Domain=w.test;"`:               `a="b;"`,
		"domain=b; Path=/domain=c":           "domain=b; Path=/domain=c",
		"a=b; Domains=c":                     "a=b; Domains=c",
	} {
		h := http.Header{"Set-Cookie": {"first=1; Domain=w.test", cookie}}
		policy.DropCookieDomains(h)
		if got := h["Set-Cookie"]; !slices.Equal(got, list("first=1", want)) {
			t.Errorf("%q: got %q, want it to end in %q", cookie, got, want)
		}
	}
}
