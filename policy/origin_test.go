package policy_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/caddywidgets/caddy-widgets/policy"
)

// TestMain fixes rapid's seed. Pass -rapid.seed=0 for a random one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func origin(t testing.TB, text string) policy.Origin {
	t.Helper()
	o, err := policy.ParseOrigin(text)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

var typedOrigins = map[string]string{
	"https://a.test":         "https://a.test",
	"HTTPS://A.Test/":        "https://a.test",
	"https://a.test:443":     "https://a.test",
	"https://a.test:0443/":   "https://a.test",
	"https://a.test:80":      "https://a.test:80",
	"http://a.test:80":       "http://a.test",
	"ws://a.test:80":         "ws://a.test",
	"wss://a.test:443":       "wss://a.test",
	"wss://a.test:8443":      "wss://a.test:8443",
	"https://*.a.test":       "https://*.a.test",
	"http://localhost:*":     "http://localhost:*",
	"http://127.0.0.1:65535": "http://127.0.0.1:65535",
	"https://MÜNCHEN.test":   "https://xn--mnchen-3ya.test",
	"https://*.faß.test":     "https://*.xn--fa-hia.test",
	"https://ａ。test":         "https://a.test",
	"https://r3---a.test":    "https://r3---a.test",
	"https://1.2.a.test":     "https://1.2.a.test",
}

func TestOriginsAreAcceptedAsPeopleTypeThem(t *testing.T) {
	for text, want := range typedOrigins {
		if got, err := policy.ParseOrigin(text); err != nil || got.String() != want {
			t.Errorf("ParseOrigin(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

var refusedOrigins = map[string][]string{
	"bare *":            {"*"},
	"does not start":    {"", "a.test", "//a.test", "https:", "https:a.test", "blob:", "data:", "null", "'self'", "ftp://a.test", "*://a.test", " https://a.test"},
	"path, query":       {"https://a.test/b", "https://a.test//", "https://a.test?b", "https://a.test#b", "https://a.test https://b.test"},
	"user name":         {"https://a@b.test", "https://a:1@b.test"},
	"IPv6":              {"https://[::1]:8443"},
	"its port":          {"https://a.test:", "https://a.test:0", "https://a.test:65536", "https://a.test:+1", "https://a.test:1;", "https://a.test:1:2", "https://a.test:8*"},
	"not an IPv4":       {"http://1", "http://127.1", "http://0x7f.0.0.1", "http://010.0.0.1", "http://256.0.0.1", "http://a.0x"},
	"has no subdomains": {"http://*.10.0.0.1"},
	"bytes long":        {"https://" + strings.Repeat("\u00ad", 600) + "a.test"},
	"not a host name": {
		"https://", "https://*", "https://*.", "https://*a.test", "https://a.*.test", "https://*.*.test", "https://＊.test",
		"https://a..test", "https://.test", "https://a.test.", "https://a_b.test", "https://a%2etest", `https://a.test\b`,
		"https://a.test; script-src *", "https://a.test, script-src *", "https://a.test\tscript-src *", "https://a.test；b",
		"https://a.test\r\nb", "https://a.test\n", "https://a.test\x00", `https://a.test"`, "https://a.test'", "https://a.test)",
		"https://a\xff.test", "https://xn--.test", "https://xn--a-.test", "https://" + strings.Repeat("a", 64) + ".test",
	},
}

func TestABadOriginIsRefusedByNameAndCause(t *testing.T) {
	for cause, texts := range refusedOrigins {
		for _, text := range texts {
			got, err := policy.ParseOrigin(text)
			if err == nil {
				t.Errorf("ParseOrigin(%q) = %q, want an error", text, got)
				continue
			}
			for _, part := range []string{fmt.Sprintf("%.200q", text), cause, "scheme://host[:port]"} {
				if !strings.Contains(err.Error(), part) {
					t.Errorf("%q lacks %q", err, part)
				}
			}
		}
	}
}

func TestMatchesOnlyTheOriginsCovered(t *testing.T) {
	for _, tc := range []struct {
		origin  string
		yes, no []string
	}{
		{"https://a.test", []string{"https://a.test"}, []string{
			"", "null", "http://a.test", "https://a.test:8443", "https://b.a.test", "https://ba.test", "https://a.test.b",
			"https://A.test", "https://a.test/", "https://a.test:443", "https://a.test, https://b.test",
		}},
		{"https://*.a.test", []string{"https://b.a.test", "https://c.b.a.test"}, []string{"https://a.test", "https://ba.test", "https://*.a.test", "https://b.a.test:1"}},
		{"http://a.test:*", []string{"http://a.test", "http://a.test:3000"}, []string{"https://a.test:3000", "http://a.test:*"}},
	} {
		o := origin(t, tc.origin)
		for _, header := range tc.yes {
			if !o.Matches(header) {
				t.Errorf("%s does not match %q", o, header)
			}
		}
		for _, header := range tc.no {
			if o.Matches(header) {
				t.Errorf("%s matches %q", o, header)
			}
		}
	}
}

func TestAURLHasOneExactOrigin(t *testing.T) {
	o, u, err := policy.ParseURL("HTTPS://MÜNCHEN.test:443/a%20b.js?v=1")
	if err != nil || o.String() != "https://xn--mnchen-3ya.test" || u.String() != "https://xn--mnchen-3ya.test/a%20b.js?v=1" {
		t.Errorf("got %q, %q, %v", o, u, err)
	}
	for _, text := range []string{"", "/a.js", "//a.test/a.js", "https:a.js", "wss://a.test/", "data:,a", "https://u@a.test/", "https://*.a.test/", "https://a;b.test/", "https://a.test/%zz"} {
		if _, u, err := policy.ParseURL(text); err == nil {
			t.Errorf("ParseURL(%q) = %q, want an error", text, u)
		}
	}
}

func TestAnySpellingOfAnOriginIsTheSameOrigin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.StringMatching(`(https|wss)://(\*\.)?([a-w0-9]{1,8}\.){1,3}test`).Draw(t, "origin")
		text := want + rapid.SampledFrom([]string{"", "/", ":443", ":443/"}).Draw(t, "ending")
		upper := rapid.IntRange(0, len(text)).Draw(t, "upper")
		text = strings.ToUpper(text[:upper]) + text[upper:]
		if got, err := policy.ParseOrigin(text); err != nil || got.String() != want {
			t.Fatalf("ParseOrigin(%q) = %q, %v; want %q", text, got, err, want)
		}
	})
}

func FuzzParseOrigin(f *testing.F) {
	for text := range typedOrigins {
		f.Add(text)
	}
	for _, texts := range refusedOrigins {
		for _, text := range texts {
			f.Add(text)
		}
	}
	hostSource := regexp.MustCompile(`^(http|ws)s?://(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:([1-9][0-9]{0,4}|\*))?$`)
	f.Fuzz(func(t *testing.T, text string) {
		o, err := policy.ParseOrigin(text)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\r\n\x00") {
				t.Fatalf("the error would break a log line: %q", err)
			}
			return
		}
		written := o.String()
		if !hostSource.MatchString(written) {
			t.Fatalf("%q became %q, which is not one CSP source", text, written)
		}
		if again, err := policy.ParseOrigin(written); err != nil || again != o {
			t.Fatalf("%q became %q, and then %q, %v", text, written, again, err)
		}
		if exact := !strings.Contains(written, "*"); o.Matches(written) != exact {
			t.Fatalf("%q matches itself: got %t, want %t", written, !exact, exact)
		}
	})
}
