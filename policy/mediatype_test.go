package policy_test

import (
	"net/http"
	"testing"

	"github.com/caddywidgets/caddy-widgets/policy"
)

func TestHTMLIsWhatABrowserTakesForHTML(t *testing.T) {
	for want, cases := range map[bool][][]string{
		true: {
			{"text/html"}, {" TEXT/Html\t; charset=utf-8"}, {"text/plain", "text/html"},
			{"text/html, text/html"}, {"text/plain; charset=utf-8, text/html"},
			{"text/html", ""}, {"text/html", "*/*"}, {"text/html, nonsense"}, {"text/html, a b/c"},
			{`text/html; a="b,text/plain"`}, {`text/html; a="\",text/plain"`},
		},
		false: {
			nil, {""}, {"text/html5"}, {"text/ html"}, {"application/xhtml+xml"}, {"text/html", "text/plain"},
			{"text/html; charset=utf-8, text/plain"}, {`text/plain; a="b,text/html`}, {`text/plain; a="`, "text/html"},
		},
	} {
		for _, values := range cases {
			if got := policy.IsHTML(http.Header{"Content-Type": values}); got != want {
				t.Errorf("IsHTML(%q) = %t", values, got)
			}
		}
	}
}
