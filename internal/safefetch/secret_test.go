package safefetch

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
)

func testSecret(t *testing.T, origin, value string) Secret {
	t.Helper()
	s, err := NewSecret(origin, "x-api-key")
	if err == nil {
		s, err = s.WithValue(value, value)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

func TestSecretGoesOnlyToItsOriginUntilARedirectLeavesIt(t *testing.T) {
	secrets := []Secret{testSecret(t, "HTTPS://A.example:443/", "KEY-A"), testSecret(t, "https://b.example", "KEY-B")}
	// Each origin in turn is a redirect's target. The widget always sends a header of its own.
	for origins, want := range map[string]string{
		"https://a.example https://a.example":                   "KEY-A KEY-A",
		"https://a.example http://a.example":                    "KEY-A own",
		"https://a.example https://a.example:8443":              "KEY-A own",
		"https://a.example https://sub.a.example":               "KEY-A own",
		"https://a.example https://b.example":                   "KEY-A none",
		"https://a.example https://c.example https://a.example": "KEY-A own none",
		"http://a.example https://a.example":                    "own none",
	} {
		var got []string
		hops := strings.Fields(origins)
		transport := &secretTransport{secrets: secrets, origin: hops[0], next: roundTripper(func(r *http.Request) (*http.Response, error) {
			got = append(got, append(r.Header.Values("X-Api-Key"), "none")[0])
			return nil, errors.ErrUnsupported
		})}
		for _, origin := range hops {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, origin, nil)
			request.Header.Set("X-Api-Key", "own")
			_, _ = transport.RoundTrip(request) //nolint:bodyclose // there is no response
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s got %q, want %s", origins, got, want)
		}
	}
}

func TestEchoIsFoundInEachSpellingHoweverTheBodyArrives(t *testing.T) {
	s := testSecret(t, "https://a.example", "Bearer k/e+y&=")
	for body, want := range map[string]error{
		"Bearer k/e+y&":              nil,
		"k/e+y&=":                    errEcho,
		`{"seen": "k\/e+y&="}`:       errEcho,
		`{"seen": "k/e+y\u0026="}`:   errEcho,
		"?seen=k%2Fe%2By%26%3D&more": errEcho,
		"<td>k/e+y&amp;=</td>":       errEcho,
	} {
		for _, arriving := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
			padded := strings.Repeat(" ", 509) + body
			got, err := io.ReadAll(&screenedBody{ReadCloser: io.NopCloser(arriving(strings.NewReader(padded))), echoes: s.spellings})
			if !errors.Is(err, want) || want == nil && string(got) != padded {
				t.Errorf("%s: got %v, want %v", body, err, want)
			}
		}
	}
}

func FuzzASecretIsOneHeaderForOneOriginAndIsNeverRepeated(f *testing.F) {
	f.Add("HTTPS://A.example:443/", "x-api-key", "Bearer k/e+y&=", uint8(1))
	f.Add("http://localhost:8080", "Authorization", "Basic a\r\nHost: b", uint8(0))
	f.Add("https://a.example@b.example", "X Key", " key ", uint8(7))
	f.Add("http://[::1]", "x_key", `"<key>"`, uint8(200))
	f.Fuzz(func(t *testing.T, origin, header, value string, padding uint8) {
		s, err := NewSecret(origin, header)
		if err == nil {
			s, err = s.WithValue(value, value)
		}
		if err != nil {
			return
		}
		u, err := url.Parse(s.Origin)
		if err != nil || OriginOf(s.Origin+"/path") != s.Origin || strings.Contains(s.Origin, "*") || u.Scheme != "https" && !isLocal(u.Hostname()) {
			t.Fatalf("%q was read as %q", origin, s.Origin)
		}

		// The server repeats the header as it arrives.
		echo := roundTripper(func(r *http.Request) (*http.Response, error) {
			var head strings.Builder
			if err := r.Header.Write(&head); err != nil || !strings.EqualFold(head.String(), header+": "+strings.TrimSpace(value)+"\r\n") {
				t.Fatalf("%q and %q were sent as %q", header, value, head.String())
			}
			body := strings.NewReader(strings.Repeat("\n", int(padding)) + head.String())
			return &http.Response{Request: r, Body: io.NopCloser(body)}, nil
		})
		request := &http.Request{URL: u, Header: http.Header{strings.ReplaceAll(header, "-", "_"): {"the widget's own"}}}
		response, err := (&secretTransport{next: echo, secrets: []Secret{s}, origin: s.Origin}).RoundTrip(request)
		if err == nil {
			defer response.Body.Close()
			_, err = io.ReadAll(iotest.OneByteReader(response.Body))
		}
		if !errors.Is(err, errEcho) {
			t.Fatalf("an echo of %q gave %v", value, err)
		}
	})
}
