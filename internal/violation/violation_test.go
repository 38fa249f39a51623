package violation

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	hash = strings.Repeat("ab", 32)
	key  = strings.Repeat("12", 16)
)

func reportOf(directive, url string) []byte {
	body, _ := json.Marshal(map[string]any{"csp-report": map[string]any{
		"violated-directive": directive, "blocked-uri": url, "document-uri": url, "source-file": url, "line-number": 7,
	}})
	return body
}

func TestSecretsAndControlsAreLeftOut(t *testing.T) {
	for url, want := range map[string]string{
		"inline":                         "inline",
		"https://a.test/x?token=1#nonce": "https://a.test/x",
		"https://w.test/w/a.b/" + hash + "/" + key:     "https://w.test/w/a.b/" + hash + "/[key]",
		"https://a.test/" + hash + "%2F" + key + "%2F": "https://a.test/" + hash + "%2F[key]%2F",
		"a\n\x1b[2J\u202e":                             "a__[2J_",
		strings.Repeat("x", 220) + hash + "/" + key:    strings.Repeat("x", 220) + hash + "/[key]",
		strings.Repeat("x", 999):                       strings.Repeat("x", maxURLBytes),
	} {
		if got, err := Parse(reportOf("img-src 'self'", url)); err != nil || got != (Report{"img-src", want, want, want, 7}) {
			t.Errorf("%q: got %+v, %v", url, got, err)
		}
	}
}

func TestWhatIsNoReportIsRefused(t *testing.T) {
	for _, body := range []string{"", "{}", "[]", `{"csp-report": null}`, `{"csp-report": {"line-number": -1}}`} {
		if _, err := Parse([]byte(body)); err == nil {
			t.Errorf("%q was accepted", body)
		}
	}
}

func FuzzAnyReportIsFitForALog(f *testing.F) {
	f.Add(reportOf("made-up", "https://w.test/a.b/"+hash+"/"+key+"/index.html"))
	printable := regexp.MustCompile(`^[!-~]{0,300}$`)
	f.Fuzz(func(t *testing.T, body []byte) {
		r, err := Parse(body)
		if err == nil && r.Directive != "other" && !slices.Contains(directives, r.Directive) {
			t.Errorf("the directive is %q", r.Directive)
		}
		for _, url := range []string{r.Blocked, r.Document, r.Source} {
			if !printable.MatchString(url) || strings.Contains(url, hash+"/"+key) {
				t.Errorf("a URL is %q", url)
			}
		}
	})
}
