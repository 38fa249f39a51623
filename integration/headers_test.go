package integration_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestEveryResponseHasThePolicy(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"a.html": "a", "a.svg": "<svg/>", "a.txt": "a", "worker.js": "1", "a.png": "a", "x/index.html": "x"})
	s, hosts := startEachSource(t, dir, "network none")
	s.overEachProtocol(t, func(_ *testing.T, c client) {
		for _, host := range hosts {
			for _, res := range []*response{
				c.get("/a.html", host).wantHeader("Allow-CSP-From", "*"),
				c.get("/a.svg", host).wantHeader("Allow-CSP-From", "*"),
				c.get("/a.txt", host), c.get("/worker.js", host), c.get("/a.png", host), c.get("/rc-host.js", host),
				c.get("/x", host).wantInHeader("Location", "x/"),
				c.get("/missing", host).wantStatus(http.StatusNotFound),
				c.get("/a.txt", host, "If-None-Match: *").wantStatus(http.StatusNotModified),
				c.get("/a.txt", host, "Range: bytes=0-0").wantStatus(http.StatusPartialContent),
				c.get("/a.txt", host, "Range: bytes=9-").wantStatus(http.StatusRequestedRangeNotSatisfiable),
				c.do(http.MethodHead, "/a.html", host), c.do(http.MethodPost, "/a.html", host),
			} {
				res.wantPolicy(noConnectCSP).wantHeader("Connection-Allowlist", "(response-origin);redirects=allow")
			}
		}
	})
}

func TestSettingsBecomeHeaders(t *testing.T) {
	t.Parallel()
	s := serve(t, block("remote_components /public/*", "network public", "frame_ancestors HTTPS://Host.test:443/, 'self'")+
		block("remote_components /list/*", "network https://münchen.test,wss://live.test:8443", "resources https://cdn.test")+
		block("remote_components /opaque/*", "network public", "opaque")+"respond ok")
	s.get("/public/").wantHeader(cspHeader, publicCSP+"; frame-ancestors 'self' https://host.test").wantHeader("Connection-Allowlist")
	s.get("/list/").wantHeader(cspHeader, "default-src 'self' https://cdn.test 'unsafe-inline' 'unsafe-eval' data: blob:; "+
		"connect-src https://xn--mnchen-3ya.test wss://live.test:8443 data: blob:; "+
		"img-src 'self' data: blob: https://cdn.test https://xn--mnchen-3ya.test; "+
		"media-src 'self' data: blob: https://cdn.test https://xn--mnchen-3ya.test; "+
		"frame-src 'none'; form-action 'none'; object-src 'none'; sandbox allow-scripts allow-forms allow-same-origin").
		wantInHeader("Connection-Allowlist", `(response-origin "https://xn--mnchen-3ya.test" "https://live.test:8443" "https://cdn.test")`)
	s.get("/opaque/").wantHeader(cspHeader, publicCSP+"; sandbox allow-scripts allow-forms allow-popups allow-popups-to-escape-sandbox")
}

func TestServiceWorkersAreRefusedUnlessAllowed(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"sw.js": "worker"})
	s, hosts := startEachSource(t, dir, "unsafe_service_workers")
	for _, host := range hosts {
		s.get("/sw.js", host, "Service-Worker: script").wantStatus(http.StatusOK).wantBody("worker")
	}
	s.reload(eachSource(s, dir))
	for _, host := range hosts {
		s.get("/sw.js", host, "Service-Worker: script").wantStatus(http.StatusForbidden).wantPolicy(defaultCSP)
		s.get("/rc-runtime.js", host, "Service-Worker: script").wantStatus(http.StatusForbidden)
	}
}

func TestUpstreamsOwnPolicyIsKeptAndItsNonceUsed(t *testing.T) {
	t.Parallel()
	const own = "script-src 'nonce-a'"
	app := upstream(t, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, sourcePage(""), "Content-Type: text/html", cspHeader+": "+own, "X-Frame-Options: DENY", "Connection-Allowlist: (\"*\")")
	})
	s := serve(t, "remote_components /default/*\n"+block("remote_components /framed/*", "frame_ancestors https://host.test", "network none")+"reverse_proxy "+app)
	s.get("/default/").wantHeader(cspHeader, own, defaultCSP).wantHeader("X-Frame-Options", "DENY").
		wantInBody(`<head><script src="/rc-runtime.js` + runtimeQuery + `" nonce="a"></script>`)
	s.get("/framed/").wantHeader("X-Frame-Options").wantHeader("Connection-Allowlist", "(response-origin);redirects=allow")
}

func TestCORSOpensNoMoreThanFramesNeed(t *testing.T) {
	t.Parallel()
	const listed, other = "Origin: https://host.test", "Origin: https://other.test"
	dir := folderOf(t, files{"a.html": "a", "a.js": "1", "a.css": "a{}", "a.wasm": "w", "a.json": "{}", "a.png": "p"})
	s, hosts := startEachSource(t, dir)
	for _, host := range hosts {
		for _, path := range []string{"/a.js", "/a.css", "/a.wasm"} {
			s.get(path, host, other).wantHeader(corsHeader, "*")
		}
	}
	for _, path := range []string{"/a.html", "/a.json", "/a.png"} {
		s.get(path, hosts[0], other).wantHeader(corsHeader, "*")
		s.get(path, hosts[1], other).wantHeader(corsHeader)
		s.get(path, hosts[2], other).wantHeader(corsHeader)
	}

	s.reload(eachSource(s, dir, "frame_ancestors https://host.test"))
	for _, host := range hosts {
		s.get("/a.html", host, listed).wantHeader(corsHeader, "https://host.test").wantHeader("Access-Control-Allow-Credentials")
		stored := "If-None-Match: " + s.get("/a.html", host, other).wantHeader(corsHeader).wantInHeader("Vary", "Origin").etag()

		// A browser that has framed the page revalidates that copy when the host fetches it.
		s.get("/a.html", host, listed, stored).wantStatus(http.StatusNotModified).
			wantHeader(corsHeader, "https://host.test").wantInHeader("Vary", "Origin").wantHeader("Content-Type")
		s.get("/a.html", host, other, stored).wantStatus(http.StatusNotModified).wantHeader(corsHeader)
	}
}

func TestUpstreamsCORSWinsButOursHasNoCredentials(t *testing.T) {
	t.Parallel()
	app := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/own" {
			w.Header().Set(corsHeader, "https://own.test")
		}
		answer(w, http.StatusOK, "x", "Content-Type: font/woff2", "Access-Control-Allow-Credentials: true")
	})
	s := serve(t, "remote_components\nreverse_proxy "+app)
	s.get("/own").wantHeader(corsHeader, "https://own.test").wantHeader("Access-Control-Allow-Credentials", "true")
	s.get("/ours").wantHeader(corsHeader, "*").wantHeader("Access-Control-Allow-Credentials")
}

func TestEveryMatchingHandlerEnforcesItsPolicy(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"a.html": sourcePage("a"), "strict/a.html": sourcePage("a")})
	strict := block("remote_components /strict/*", "network none", "frame_ancestors https://host.test")
	for _, inner := range []string{fromRoot(dir, "unsafe_service_workers"), block("remote_components", "unsafe_service_workers") + "root * " + dir + "\nfile_server"} {
		s := serve(t, strict+block("handle", inner))
		s.get("/a.html", "Service-Worker: script").wantBody(servedPage("a")).wantHeader(cspHeader, defaultCSP)
		s.get("/strict/a.html", "Service-Worker: script").wantStatus(http.StatusForbidden)

		res := s.get("/strict/a.html", "Origin: https://other.test").wantBody(servedPage("a")).wantHeader(corsHeader)
		if got := res.Header.Values(cspHeader); len(got) != 2 || !strings.Contains(got[0], noConnectCSP) || got[1] != defaultCSP {
			res.errorf("the policies are %q, want both", got)
		}
		s.get("/strict/a.html", "Origin: https://host.test", "If-None-Match: "+res.etag()).
			wantStatus(http.StatusNotModified).wantHeader(corsHeader, "https://host.test")
	}
}

func TestErrorsReachHandleErrorsWithThePolicy(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"long.html": strings.Repeat(" ", 2<<20)})
	garbled := upstream(t, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, "garbled", "Content-Type: text/html", "Content-Encoding: gzip", `Etag: "a"`, "Set-Cookie: a=1")
	})
	routes := "encode gzip\n" + block("remote_components", "network none") + block("handle_path /root/*", fromRoot(dir, "network none")) +
		"reverse_proxy /stopped " + loopback(reservePort(t)) + "\nreverse_proxy /garbled " + garbled + "\nroot * " + dir + "\nfile_server /*.html\n"
	statuses := map[string]int{"/missing.html": 404, "/root/missing": 404, "/unhandled": 404, "/long.html": 500, "/root/long.html": 500, "/stopped": 502, "/garbled": 502}

	s := serve(t, routes)
	for path, status := range statuses {
		s.get(path, "Accept-Encoding: gzip").wantStatus(status).wantPolicy(noConnectCSP)
	}
	s.reload(s.site(routes + block("handle_errors", `respond "handled {method}"`)))
	s.overEachProtocol(t, func(_ *testing.T, c client) {
		for path, status := range statuses {
			c.get(path, "Accept-Encoding: gzip").wantStatus(status).wantBody("handled GET").wantPolicy(noConnectCSP).
				wantHeader("Content-Encoding").wantHeader("Etag").wantHeader("Set-Cookie")
		}
	})
}

func TestAnUpstreamCannotSpeakForThePolicy(t *testing.T) {
	t.Parallel()
	const summary, closed = "Rc-Policy", `{"network":[],"resources":[]}`
	app := upstream(t, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, "", "Content-Type: text/html", summary+": "+closed)
	})
	s := serve(t, block("remote_components /open/*", "network public")+"reverse_proxy "+app)
	s.get("/unwrapped").wantHeader(summary, closed)
	s.get("/open/", "Origin: https://host.test").wantHeader(summary, `{"network":"public"}`).wantInHeader("Access-Control-Expose-Headers", summary)
}

func TestAClosedPagesRedirectElsewhereIsSentAsAPage(t *testing.T) {
	t.Parallel()
	app := upstream(t, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusFound, longText, "Location: https://other.test/", "Set-Cookie: a=1", cspHeader+": script-src 'none'")
	})
	s := serve(t, "encode gzip\nredir /early https://other.test/\nremote_components\nreverse_proxy "+app)
	byPage := []string{"Sec-Fetch-Mode: navigate", "Sec-Fetch-Site: same-origin", "Accept-Encoding: gzip"}
	s.overEachProtocol(t, func(_ *testing.T, c client) {
		for _, path := range []string{"/early", "/proxied"} {
			c.get(path).wantStatus(http.StatusFound).wantHeader("Location", "https://other.test/")
			c.get(path, byPage...).wantStatus(http.StatusOK).wantHeader("Location").wantHeader("Content-Encoding").
				wantInBody(`href="https://other.test/"`).wantNotInBody("Some words").wantPolicy("connect-src 'self'")
		}
		c.get("/proxied", byPage...).wantHeader("Set-Cookie", "a=1").wantHeader("Cache-Control", "no-store")
		c.get("/early").wantInHeader("Vary", "Sec-Fetch-Mode, Sec-Fetch-Site")
	})
}

func TestAnyOriginReadsTheStatusOfAFailedHeadAndNothingElse(t *testing.T) {
	t.Parallel()
	app := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		status := http.StatusNotFound
		if r.URL.Path == "/ok" {
			status = http.StatusOK
		}
		answer(w, status, "private", "Content-Type: text/html", "Access-Control-Allow-Credentials: true", "Access-Control-Expose-Headers: X-User")
	})
	handlers := "remote_components\nreverse_proxy /down " + loopback(reservePort(t)) + "\nreverse_proxy /missing " + app + "\nreverse_proxy /ok " + app + "\n"
	const origin = "Origin: https://host.test"
	for _, onError := range []string{"", block("handle_errors", "respond failed {err.status_code}")} {
		s := serve(t, handlers+onError)
		for path, status := range map[string]int{"/down": http.StatusBadGateway, "/missing": http.StatusNotFound, "/unhandled": http.StatusNotFound} {
			res := s.do(http.MethodHead, path, origin).wantStatus(status).wantHeader(corsHeader, "*").wantHeader("Access-Control-Allow-Credentials")
			if slices.Contains(res.Header.Values("Access-Control-Expose-Headers"), "X-User") {
				res.errorf("the upstream's headers are exposed")
			}
			s.get(path, origin).wantStatus(status).wantHeader(corsHeader)
			s.do(http.MethodHead, path).wantHeader(corsHeader)
		}
		s.do(http.MethodHead, "/ok", origin).wantStatus(http.StatusOK).wantHeader(corsHeader)
	}
	serve(t, handlers+block("handle_errors", "respond fallback 200")).do(http.MethodHead, "/down", origin).wantStatus(http.StatusOK).wantHeader(corsHeader)
}
