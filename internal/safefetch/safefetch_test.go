package safefetch

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

func TestSchemeHostAndPortMustMatchAGrant(t *testing.T) {
	grants := []string{"net:https://api.example", "net:https://*.a.example:8443", "net:http://xn--mnchen-3ya.example", "storage"}
	for address, needed := range map[string]string{
		"https://api.example/x?y":       "",
		"HTTPS://API.example:443":       "",
		"https://b.a.example:8443":      "",
		"https://c.b.a.example:8443":    "",
		"http://München.example":        "",
		"http://api.example":            "net:http://api.example",
		"https://api.example:444":       "net:https://api.example:444",
		"https://b.api.example":         "net:https://b.api.example",
		"https://api.example.evil.test": "net:https://api.example.evil.test",
		"https://a.example:8443":        "net:https://a.example:8443",
		"https://ba.example:8443":       "net:https://ba.example:8443",
		"https://b.a.example":           "net:https://b.a.example",
	} {
		u, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		if denied, ok := errors.AsType[*NotGrantedError](checkGranted(u, grants)); ok {
			got = denied.Permission
		}
		if got != needed {
			t.Errorf("%s needs %q, want %q", address, got, needed)
		}
	}
}

// redirector follows the path: /<n> redirects n times, and ?to= once.
func redirector(w http.ResponseWriter, r *http.Request) {
	if n, _ := strconv.Atoi(r.URL.Path[1:]); n > 0 {
		http.Redirect(w, r, strconv.Itoa(n-1), http.StatusFound)
	} else if to := r.URL.Query().Get("to"); to != "" {
		http.Redirect(w, r, to, http.StatusTemporaryRedirect)
	} else {
		fmt.Fprintf(w, "%s|%s|%s|%s", r.Header.Get("Authorization"), r.Header.Get("Cookie"), r.Header.Get("X-Plain"), r.Referer())
	}
}

func TestEachRedirectIsCheckedAndCredentialsStayOnTheirOrigin(t *testing.T) {
	public := [][]string{{publicV4}}
	n := newNetwork(t, redirector, map[string][][]string{
		"a.example": public, "sub.a.example": public, "other.example": public, "inside.a.example": {{"10.0.0.5"}},
	})
	via := func(to string) string { return "http://a.example/?to=" + url.QueryEscape(to) }
	for address, want := range map[string]string{
		"http://a.example/5":                       "secret|a=b|plain|",
		via("http://a.example:80/"):                "secret|a=b|plain|",
		via("http://sub.a.example/"):               "||plain|",
		via("http://a.example:81/"):                "||plain|",
		via("http://a.example:81/?to=//a.example"): "||plain|",
		"http://a.example/6":                       "more than 5 times",
		via("http://other.example/"):               "not granted",
		via("http://169.254.169.254/"):             "not granted",
		via("http://user@a.example/"):              "not granted",
		via("file:///etc/passwd"):                  "not granted",
		via("http://inside.a.example/"):            "not public",
	} {
		got, err := n.fetch(Request{URL: address, Headers: map[string]string{"authorization": "secret", "cookie": "a=b", "x-plain": "plain"}},
			"net:http://a.example", "net:http://a.example:81", "net:http://*.a.example")
		if err != nil && (!strings.Contains(err.Error(), want) || errors.As(err, new(*NotGrantedError))) || err == nil && got != want {
			t.Errorf("%s: got %q, %v; want %q", address, got, err, want)
		}
	}
	for _, dialled := range n.dialled {
		if !strings.HasPrefix(dialled, publicV4) {
			t.Errorf("dialled %s", dialled)
		}
	}
}

func TestMalformedRequestIsNotSent(t *testing.T) {
	n := newNetwork(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Method, " ", r.RequestURI) }, nil)
	const address, grant = "http://10.0.0.5/", "net:http://10.0.0.5"
	malformed := []Request{
		{URL: "/relative"}, {URL: "ftp://10.0.0.5/"}, {URL: "http://user:pass@10.0.0.5/"}, {URL: address + "\r\nX: y"},
		{URL: address + strings.Repeat("a", maxURL)}, {URL: address, Method: "connect"}, {URL: address, Method: "GET /"},
		{URL: address, Headers: map[string]string{"X": "a\r\nHost: b"}}, {URL: address, Headers: map[string]string{"Host ": "b"}},
		{URL: address, Headers: map[string]string{"X": strings.Repeat("a", maxHeaders)}},
	}
	for name := range strings.FieldsSeq("host CONNECTION Content-Length transfer-encoding TE Trailer Upgrade Keep-Alive Expect proxy-authorization") {
		malformed = append(malformed, Request{URL: address, Headers: map[string]string{name: "x"}})
	}
	for _, r := range malformed {
		if _, err := n.fetch(r, grant); !errors.Is(err, ErrInvalid) || len(n.dialled) > 0 {
			t.Errorf("%.100v: got %v", r, err)
		}
	}
	if got, err := n.fetch(Request{URL: address + "a b?q=São Paulo", Method: "patch"}, grant); got != "PATCH /a%20b?q=S%C3%A3o%20Paulo" {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzOnlyAGrantedHostIsEverChecked(f *testing.F) {
	for _, seed := range []string{"https://x.a.example/", "https://a.example#.a.example", "https://[::1]:1", "https://x。a.example", "https://%41.a.example"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		request, err := Request{URL: address}.prepare(t.Context())
		if err != nil || checkGranted(request.URL, []string{"net:https://*.a.example"}) != nil {
			return
		}
		if u, err := url.Parse(request.URL.String()); err != nil || u.Scheme != "https" || !strings.HasSuffix(u.Host, ".a.example") {
			t.Errorf("%q was granted as %q", address, request.URL)
		}
	})
}
