package integration_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/caddywidgets/caddy-widgets/scfhash"
)

const (
	gateInlineSources = "'unsafe-inline' 'unsafe-eval' data: blob:"
	gateClosedRest    = "data: blob:; form-action 'none'; object-src 'none'; base-uri 'none'; sandbox allow-scripts allow-forms allow-downloads"
	gateRefusalPolicy = "default-src " + gateInlineSources + "; frame-src 'none'; connect-src " + gateClosedRest
)

// gatePolicy returns the policy of a version whose files are at own.
func gatePolicy(own string, scripts ...string) string {
	sources := []string{own}
	for folder := range strings.FieldsSeq(own) {
		mount, _, _ := strings.Cut(folder, "/acme.")
		for _, sdk := range []string{"/_widgets/sdk.css", "/_widgets/sdk.js", "/agentmux/widget-sdk/am-widget.css", "/agentmux/widget-sdk/v1.js"} {
			sources = append(sources, mount+sdk)
		}
	}
	return "default-src " + strings.Join(append(sources, scripts...), " ") + " " + gateInlineSources + "; frame-src " + own + "; connect-src " + own + " " + gateClosedRest
}

func (r *response) wantGateHeaders(policy string) *response {
	r.t.Helper()
	return r.wantHeader("Content-Security-Policy", policy).
		wantHeader("X-Content-Type-Options", "nosniff").
		wantHeader("Referrer-Policy", "no-referrer").
		wantHeader("Access-Control-Allow-Origin", "*").
		wantInHeader("Connection-Allowlist", "response-origin")
}

// withoutCoding returns the body as a browser would read it.
func (r *response) withoutCoding() (string, error) {
	var reader io.Reader = strings.NewReader(r.body)
	switch r.Header.Get("Content-Encoding") {
	case "br":
		reader = brotli.NewReader(reader)
	case "gzip":
		var err error
		if reader, err = gzip.NewReader(reader); err != nil {
			return "", err
		}
	case "zstd":
		decoder, err := zstd.NewReader(reader, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return "", err
		}
		defer decoder.Close()
		reader = decoder
	}
	content, err := io.ReadAll(reader)
	return string(content), err
}

func (r *response) wantOnceDecoded(content string) *response {
	r.t.Helper()
	if got, err := r.withoutCoding(); err != nil || got != content {
		r.errorf("status %d, decoded to %.100q (%d bytes), %v; want %.100q (%d bytes)", r.StatusCode, got, len(got), err, content, len(content))
	}
	return r
}

func TestEveryGateResponseIsConfinedToTheVersionsOwnPath(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes").with(files{"icon.svg": "<svg/>", "a b.txt": "text"})
	gate := gateBlock(packageRoot(t, notes), notes.approveLine(), "public")
	s := serve(t, "header Cache-Control max-age=3600\nhandle_path /w/* {\n"+gate+"}\nhandle {\n"+gate+"}")
	const host = "Host: w.test:8080"

	for _, mount := range []string{"", "/w"} {
		address := mount + s.addressOf(notes)
		policy := gatePolicy("http://w.test:8080" + address)
		for name, contentType := range map[string]string{"": "text/html", "app.js": "text/javascript", "icon.svg": "image/svg+xml", "a%20b.txt": "text/plain"} {
			res := s.get(address+name, host).wantStatus(http.StatusOK).wantGateHeaders(policy).
				wantInHeader("Content-Type", contentType).wantHeader("Cache-Control", "no-cache")
			s.get(address+name, host, "If-None-Match: "+res.etag()).wantStatus(http.StatusNotModified).wantGateHeaders(policy).wantHeader("Cache-Control", "no-cache")
			s.get(address+name, host, "Range: bytes=1-2").wantStatus(http.StatusPartialContent).wantGateHeaders(policy).wantBody(res.body[1:3])
			s.get(address+name, host, "Range: bytes=999-").wantStatus(http.StatusRequestedRangeNotSatisfiable).wantGateHeaders(policy)
		}
		s.get(mount+"/acme.notes/", host).wantHeader("Location", address).wantGateHeaders(gateRefusalPolicy)
		s.get(address+"missing", host).wantStatus(http.StatusNotFound).wantGateHeaders(gateRefusalPolicy).wantHeader("Cache-Control", "no-cache")
		s.do(http.MethodPost, address, host).wantStatus(http.StatusMethodNotAllowed).wantGateHeaders(gateRefusalPolicy)
		for _, odd := range []string{"w.test;script-src", "*", "w.test,b.test"} {
			s.get(address, "Host: "+odd).wantStatus(http.StatusOK).wantGateHeaders(gateRefusalPolicy)
		}
	}
}

func TestOriginMakesAbsoluteLinksAndJoinsThePolicy(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	s := serve(t, gateBlock(packageRoot(t, notes), notes.approveLine(), "origin HTTPS://*.Widgets.test:443/w/", "frame_ancestors https://App.test/"))
	address := s.addressOf(notes)
	link := "https://" + scfhash.Publisher("acme") + ".widgets.test/w" + address
	if got := s.widgetsOf("default")[notes.id].Running.URL; got != link {
		t.Errorf("the link is %q, want %q", got, link)
	}
	s.get(address, "Host: behind.test").wantGateHeaders(gatePolicy("http://behind.test"+address+" "+link) + "; frame-ancestors https://app.test")
}

func TestGateCompressesOnceWithOrWithoutEncode(t *testing.T) {
	t.Parallel()
	page := strings.Repeat("<p>A line of the page</p>\n", 200)
	notes := newPackage("acme.notes").with(files{"index.html": page})
	gate := gateBlock(packageRoot(t, notes), notes.approveLine())
	s := serve(t, "handle_path /encoded/* {\nencode zstd gzip\n"+gate+"}\nhandle {\n"+gate+"}")
	for _, address := range []string{s.addressOf(notes), "/encoded" + s.addressOf(notes)} {
		plain := s.get(address).wantBody(page).wantHeader("Content-Encoding")
		for _, coding := range []string{"gzip", "zstd", "br"} {
			accept := "Accept-Encoding: " + coding
			res := s.get(address, accept).wantHeader("Content-Encoding", coding).wantInHeader("Vary", "Accept-Encoding").wantOnceDecoded(page)
			if res.etag() == plain.etag() {
				t.Errorf("%s has the strong ETag of the plain page", coding)
			}
			s.get(address, accept, "If-None-Match: "+res.etag()).wantStatus(http.StatusNotModified)
			s.get(address, accept, "Range: bytes=10-2009").wantStatus(http.StatusPartialContent).wantBody(page[10:2010])
		}
	}
}

func TestFileLargerThanTheCacheIsStillChecked(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("0123456789abcdef", 128<<10)
	notes := newPackage("acme.notes").with(files{"large.txt": large})
	root := packageRoot(t, notes)
	s := serve(t, "remote_components {\ncache_size 1KiB\n}\n"+gateBlock(root, notes.approveLine()))
	target := s.addressOf(notes) + "large.txt"
	for range 2 {
		s.get(target).wantStatus(http.StatusOK).wantBody(large)
		s.get(target, "Accept-Encoding: gzip").wantHeader("Content-Encoding", "gzip").wantOnceDecoded(large)
		s.get(target, "Range: bytes=-4").wantStatus(http.StatusPartialContent).wantBody("cdef")
	}
	notes.with(files{"large.txt": large[:len(large)-1] + "!"}).writeTo(t, root)
	s.get(target, "Range: bytes=0-3").wantStatus(http.StatusConflict)
	s.get(target).wantStatus(http.StatusConflict)
}
