package console

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

// splice returns text with some bytes replaced, wherever the numbers fall.
func splice(text, inserted string, at, removed uint) string {
	at %= uint(len(text)) + 1
	return text[:at] + inserted + text[at+removed%(uint(len(text))-at+1):]
}

// carries reports whether a Cookie header has a cookie, given as name=value, unchanged.
func carries(header, cookie string) bool {
	name, value, _ := strings.Cut(cookie, "=")
	for _, sent := range (&http.Request{Header: http.Header{"Cookie": {header}}}).CookiesNamed(name) {
		if sent.Value == value {
			return true
		}
	}
	return false
}

func FuzzOnlyACookieAsItWasIssuedIsASession(f *testing.F) {
	s := newSignOnTest(f)
	cookies := []string{lastCookie(s.signOn()), lastCookie(s.post("token", claims{"token": "approver"}, ""))}
	f.Add("", uint(0), uint(0))
	f.Add("a=b; ", uint(0), uint(0))
	f.Add("0", uint(31), uint(0))
	f.Add("e30.", uint(42), uint(0))
	f.Add(".", uint(60), uint(1))
	f.Fuzz(func(t *testing.T, inserted string, at, removed uint) {
		for i, who := range []string{`"who":"ada@example.com"`, `"who":"approver"`} {
			edited := splice(cookies[i], inserted, at, removed)
			got := s.use(http.MethodGet, edited)
			switch isIssued := carries(edited, cookies[i]); {
			case !isIssued && got.Code != http.StatusUnauthorized,
				edited == cookies[i] && got.Code != http.StatusOK,
				got.Code == http.StatusOK && !strings.Contains(got.Body.String(), who):
				t.Fatalf("%q was answered %d, %s", edited, got.Code, got.Body)
			}
		}
	})
}

func FuzzASignOnFinishesOnlyWithItsOwnStateAndCookie(f *testing.F) {
	s := newSignOnTest(f)
	answer, cookie := s.begin()
	state, _ := answer["state"].(string)
	f.Add("", uint(0), uint(0), "")
	f.Add("", uint(0), uint(0), "<b>Call 555-0100</b>")
	f.Add("; a", uint(26), uint(0), "")
	f.Add("9", uint(58), uint(0), "")
	f.Add("", uint(0), uint(0), "access_denied")
	f.Fuzz(func(t *testing.T, inserted string, at, removed uint, refusal string) {
		otherState := splice(state, inserted, at, removed)
		for _, sent := range [][2]string{
			{state, splice(cookie, inserted, at, removed)},
			{otherState, cookie},
			{otherState, strings.Replace(cookie, state, otherState, 1)},
		} {
			got := s.post("finish", claims{"state": sent[0], "code": answer["code"], "error": refusal}, sent[1])
			maySignIn := sent[0] == state && carries(sent[1], cookie) && refusal == ""
			// The page shows the message, and whoever wrote a link to the page chose the refusal.
			if maySignIn != (got.Code == http.StatusOK) || got.Code >= 500 || !plainMessage.MatchString(got.Body.String()) {
				t.Fatalf("%q with the error %q was answered %d, %s", sent, refusal, got.Code, got.Body)
			}
		}
	})
}

var plainMessage = regexp.MustCompile(`^[\w {}":;,.@()'\n-]{1,200}$`)

var onConsole = regexp.MustCompile(`^(?i)https?://console\.test(/[^?#\\]*)?$`)

func FuzzASignOnReturnsOnlyToTheConsole(f *testing.F) {
	s := newSignOnTest(f)
	for _, page := range []string{consolePage, "HTTP://Console.test/a/../b", "https://console.test@other.test/", `https://console.test\@other.test`, "https:console.test", "https://conſole.test/"} {
		f.Add(page)
	}
	f.Fuzz(func(t *testing.T, page string) {
		got := s.post("begin", claims{"page": page}, "")
		if got.Code == http.StatusBadRequest && page != consolePage {
			return
		}
		var begun struct{ Address string }
		must(t, json.Unmarshal(got.Body.Bytes(), &begun))
		address, err := url.Parse(begun.Address)
		must(t, err)
		if back := address.Query()["redirect_uri"]; len(back) != 1 || !onConsole.MatchString(back[0]) {
			t.Fatalf("%q was answered %d, %s", page, got.Code, got.Body)
		}
	})
}
