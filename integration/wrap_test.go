package integration_test

import (
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// overEachLayout runs test with handlers wrapped in each way that a Caddyfile can wrap them.
func overEachLayout(t *testing.T, handlers string, test func(*testing.T, client)) {
	t.Helper()
	for name, site := range map[string]string{
		"alone":           "remote_components\n" + handlers,
		"encode":          "encode gzip\nremote_components\n" + handlers,
		"around a handle": "encode gzip\nremote_components\n" + block("handle /never", "abort") + block("handle", handlers),
		"in a handle":     "encode gzip\n" + block("handle /never", "abort") + block("handle", "remote_components", handlers),
	} {
		t.Run(name, func(t *testing.T) { serve(t, site).overEachProtocol(t, test) })
	}
}

func TestWrappedHandlersGiveOnePageForGetHeadAndRange(t *testing.T) {
	t.Parallel()
	page := sourcePage(longText)
	dir := folderOf(t, files{
		"a.html": page, "a.mp4": longText, "template.html": sourcePage(`{{"Some"}}` + longText[4:]), "deep/b.html": page,
		"packed.html": page, "packed.html.gz": encoded("gzip", page), "packed.html.br": encoded("br", page),
	})
	app := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(page))
	})
	handlers := "root * " + dir + "\ntemplates /template.html\nreverse_proxy /app " + app + "\n" +
		"header /respond Content-Type text/html\nrespond /respond `" + page + "`\n" +
		block("handle /pretty", "rewrite * /packed.html") + block("handle_path /deep/*", "root * "+dir) + block("file_server", "precompressed br gzip")

	overEachLayout(t, handlers, func(_ *testing.T, c client) {
		for _, path := range []string{"/a.html", "/packed.html", "/pretty", "/deep/deep/b.html", "/template.html", "/app", "/respond"} {
			for _, accepted := range []string{"Accept-Encoding: identity", "Accept-Encoding: gzip, br"} {
				get := c.get(path, accepted).wantStatus(http.StatusOK).decoded().wantBody(servedPage(longText)).wantPolicy(defaultCSP).
					wantHeader("Cache-Control", "no-cache").wantHeader("Accept-Ranges").wantHeader("Last-Modified")
				head := c.do(http.MethodHead, path, accepted).wantStatus(http.StatusOK).wantBody("")
				for name, values := range get.Header {
					// net/http adds a length of its own to a short body.
					if name != "Date" && (name != "Content-Length" || head.Header[name] != nil || get.Header["Content-Encoding"] == nil) {
						head.wantHeader(name, values...)
					}
				}
				for _, ranges := range []string{"bytes=0-9", "bytes=30-", "bytes=0-1,5-6"} {
					c.get(path, accepted, "Range: "+ranges).wantStatus(http.StatusOK).wantHeader("Content-Range").decoded().wantBody(servedPage(longText))
				}
			}
		}
		c.get("/a.html", "Range: bytes=22050-").wantBody(servedPage(longText)) // within the output, but beyond the source
		c.get("/a.mp4", "Range: bytes=0-9").wantStatus(http.StatusPartialContent).wantBody(longText[:10]).wantPolicy(defaultCSP)
		c.get("/a.mp4", "Range: bytes=0-1,5-6").wantStatus(http.StatusPartialContent).wantInHeader("Content-Type", "multipart/byteranges").wantInBody("\r\n\r\nwo\r\n")
		c.get("/a.mp4", "Range: bytes=99999-").wantStatus(http.StatusRequestedRangeNotSatisfiable)
		c.do(http.MethodHead, "/a.mp4").wantHeader("Content-Length", "22000").wantHeader("Accept-Ranges", "bytes")
	})
}

func TestStatusAndOtherTypesPassUntouched(t *testing.T) {
	t.Parallel()
	packed := encoded("br", `{"html": "<head>"}`)
	app := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/teapot":
			answer(w, http.StatusTeapot, sourcePage(r.Method), "Content-Type: TEXT/HTML ; charset=UTF-8")
		case "/empty":
			answer(w, http.StatusNoContent, "", "Content-Type: text/html")
		case "/partial":
			answer(w, http.StatusPartialContent, "<p>", "Content-Type: text/html", "Content-Range: bytes 0-2/9")
		case "/json":
			answer(w, http.StatusCreated, packed, "Content-Type: application/json", "Content-Encoding: br", `Etag: "j"`, "Cache-Control: max-age=9")
		}
	})
	overEachLayout(t, "reverse_proxy "+app, func(_ *testing.T, c client) {
		c.send(http.MethodPost, "/teapot", "form").wantStatus(http.StatusTeapot).wantBody(servedPage("POST"))
		c.get("/empty").wantStatus(http.StatusNoContent).wantPolicy(defaultCSP)
		c.get("/partial", "Range: bytes=0-2").wantStatus(http.StatusPartialContent).wantBody("<p>")
		c.get("/json", "Accept-Encoding: br").wantStatus(http.StatusCreated).wantBody(packed).wantHeader("Etag", `"j"`).wantHeader("Cache-Control", "max-age=9")
	})
}

func TestCompressedUpstreamPageIsDecodedOrRefused(t *testing.T) {
	t.Parallel()
	page := sourcePage(longText)
	good := map[string]string{"identity": page, "gzip,br": encoded("br", encoded("gzip", page)), "GZIP": encoded("gzip", page)}
	bad := map[string]string{"compress": page, "x-gzip": page, "gzip,gzip,gzip": encoded("gzip", encoded("gzip", encoded("gzip", page)))}
	for _, coding := range []string{"gzip", "deflate", "br", "zstd"} {
		good[coding] = encoded(coding, page)
	}
	bodies := maps.Clone(good)
	maps.Copy(bodies, bad)
	app := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		answer(w, http.StatusOK, bodies[r.URL.Path[1:]], "Content-Type: text/html", "Content-Encoding: "+r.URL.Path[1:], "Content-Digest: sha-256=:a:")
	})
	overEachLayout(t, "reverse_proxy "+app, func(_ *testing.T, c client) {
		for coding := range good {
			c.get("/"+coding, "Accept-Encoding: br").wantHeader("Content-Encoding").wantHeader("Content-Digest").wantBody(servedPage(longText))
		}
		for coding := range bad {
			c.get("/"+coding, "Accept-Encoding: br").wantStatus(http.StatusBadGateway).wantInBody("upstream").wantHeader("Content-Encoding").wantPolicy(defaultCSP)
		}
	})
}

func TestEncodeCompressesARewrittenPage(t *testing.T) {
	t.Parallel()
	app := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		switch r.URL.Path {
		case "/chunked":
			answer(w, http.StatusOK, sourcePage(longText))
		case "/gzip":
			answer(w, http.StatusOK, encoded("gzip", sourcePage(longText)), "Content-Encoding: gzip")
		}
	})
	s := serve(t, "encode zstd\nremote_components\nreverse_proxy "+app)
	for _, path := range []string{"/chunked", "/gzip"} {
		s.get(path, "Accept-Encoding: gzip, zstd").wantHeader("Content-Encoding", "zstd").decoded().wantBody(servedPage(longText))
	}
}

func TestTightenedPolicyReachesACachedPage(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"a.html": sourcePage(longText)})
	app := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "etag") {
			w.Header().Set("Etag", r.URL.Query().Get("weak")+`"v1"`)
		}
		w.Header().Set("Cache-Control", "max-age=3600")
		http.ServeContent(w, r, "a.html", time.Unix(1e9, 0), strings.NewReader(sourcePage(longText)))
	})
	for _, encode := range []string{"", "encode gzip"} {
		s := newServer(t)
		config := func(setting string) string {
			return s.site(encode + "\n" + block("handle_path /root/*", fromRoot(dir, setting)) +
				block("handle", block("remote_components", setting), "reverse_proxy /app/* "+app, "root * "+dir, "file_server"))
		}
		paths := []string{"/root/a.html", "/a.html", "/app/etag", "/app/etag?weak=W/", "/app/dated", "/app/dated/"}
		stored := map[string]string{}
		revalidate := func(path string) *response {
			return s.get(path, "Accept-Encoding: gzip", "If-None-Match: "+stored[path], "If-Modified-Since: "+time.Now().UTC().Format(http.TimeFormat))
		}
		s.start(config("network public"))
		for _, path := range paths {
			stored[path] = s.get(path, "Accept-Encoding: gzip").wantInHeader("Cache-Control", "no-cache").etag()
		}
		s.restart()
		for _, path := range paths {
			revalidate(path).wantStatus(http.StatusNotModified).wantPolicy(publicCSP).wantInHeader("Cache-Control", "no-cache")
		}
		for _, change := range []struct{ setting, policy string }{{"network none", noConnectCSP}, {"network none\nruntime inline", noConnectCSP}} {
			s.reload(config(change.setting))
			for _, path := range paths {
				stored[path] = revalidate(path).wantStatus(http.StatusOK).wantPolicy(change.policy).etag()
				revalidate(path).wantStatus(http.StatusNotModified).wantPolicy(change.policy)
			}
		}
	}
}

func TestRevalidationNeverDropsAnUpstreamsPolicy(t *testing.T) {
	t.Parallel()
	const own = "script-src 'none'"
	var repeatsPolicy atomic.Bool
	app := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Etag", `"v1"`)
		if r.Header.Get("If-None-Match") == "" || repeatsPolicy.Load() {
			w.Header().Set(cspHeader, own)
		}
		http.ServeContent(w, r, r.URL.Path, time.Time{}, strings.NewReader("<svg/>"))
	})
	s := serve(t, block("remote_components", "frame_ancestors https://host.test")+"reverse_proxy "+app)
	const ours = defaultCSP + "; frame-ancestors https://host.test"
	for _, path := range []string{"/a.html", "/a.svg", "/worker.js"} {
		first := s.get(path, "Origin: https://host.test")
		repeatsPolicy.Store(false)
		s.get(path, "If-None-Match: "+first.etag()).wantStatus(http.StatusOK).wantHeader(cspHeader, own, ours)
		repeatsPolicy.Store(true)
		res := s.get(path, "If-None-Match: "+first.etag(), "Origin: https://host.test").wantStatus(http.StatusNotModified).wantHeader(cspHeader, own, ours)
		if path != "/a.html" {
			res.wantHeader(corsHeader).wantHeader("Cache-Control") // the stored ones stay
		}
	}
}

func TestLaterHandlersSeeTheRequestAsTheClientSentIt(t *testing.T) {
	t.Parallel()
	s := serve(t, "remote_components\nerror 410\n"+block("handle_errors", `respond "{header.Accept-Encoding} {header.If-None-Match}"`))
	s.get("/a.html", "Accept-Encoding: br", `If-None-Match: "a"`).wantBody(`br "a"`)
}
