package integration_test

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
)

// startEachSource serves dir from a root, through file_server, and through a
// proxy. It returns the Host header of each.
func startEachSource(t *testing.T, dir string, settings ...string) (s *server, hosts []string) {
	t.Helper()
	s = newServer(t)
	s.start(eachSource(s, dir, settings...))
	return s, []string{"Host: root.test", "Host: files.test", "Host: proxy.test"}
}

func eachSource(s *server, dir string, settings ...string) string {
	s.t.Helper()
	app := upstream(s.t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".html") {
			w.Header().Set("Content-Type", "text/html")
		}
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	})
	wrapper := block("remote_components", settings...)
	return s.caddyfile("", block("http://root.test", fromRoot(dir, settings...))+
		block("http://files.test", wrapper, "root * "+dir, "file_server")+
		block("http://proxy.test", wrapper, "reverse_proxy "+app))
}

func TestRuntimeIsFirstInTheRealHead(t *testing.T) {
	t.Parallel()
	// Each page is cut where the runtime belongs.
	pages := map[string][2]string{
		"comment":   {"<!-- <head></head> --><!doctype html><head>", "<title>t</title>"},
		"attribute": {`<!doctype html><html title="<head>"><head title="a>b">`, "<title>t</title>"},
		"style":     {"", `<style>a{}</style><script>document.write("<head>")</script>`},
		"header":    {"", "<header>x</header>"},
		"upper":     {"<HEAD id=a>", "</HEAD>"},
		"script":    {"", "<script>1</script><head></head>"},
		"empty":     {"", ""},
		"bom":       {"\ufeff<!-- c --><!doctype html><head>", "</head>"},
		"xml":       {`<?xml version="1.0"?><html><head>`, "</head>"},
		"html4":     {`<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN"><head>`, "</head>"},
		"again":     {htmlStart + builtInTag, "</head>"},
	}
	content := files{}
	for name, halves := range pages {
		content[name+".html"] = halves[0] + halves[1]
	}
	s, hosts := startEachSource(t, folderOf(t, content))
	for name, halves := range pages {
		res := s.get("/"+name+".html", hosts[0])
		before, after, _ := strings.Cut(res.body, builtInTag)
		if !strings.Contains(strings.ToLower(before), "<!doctype html>") || strings.Contains(before, "Transitional") || after != halves[1] {
			res.errorf("body %q, want standards mode, the runtime, then %q", res.body, halves[1])
		}
		for _, host := range hosts[1:] {
			s.get("/"+name+".html", host).wantBody(res.body)
		}
	}
}

func TestTextReadsAsItsAuthorMeant(t *testing.T) {
	t.Parallel()
	s, hosts := startEachSource(t, folderOf(t, files{
		"meta.html":       htmlStart + "<!--" + strings.Repeat("x", 960) + "--><meta charset=windows-1251>\xe4\xe0",
		"utf16.html":      "\xff\xfe<\x00p\x00>\x00\xe9\x00",
		"undeclared.html": sourcePage(longText + "😀"),
	}))
	for _, host := range hosts {
		s.get("/meta.html", host).wantHeader("Content-Type", "text/html; charset=windows-1251").wantInBody("\xe4\xe0")
		s.get("/utf16.html", host).wantHeader("Content-Type", "text/html; charset=utf-8").wantInBody(builtInTag + "<p>é")
		s.get("/undeclared.html", host).wantHeader("Content-Type", "text/html; charset=utf-8").wantBody(servedPage(longText + "😀"))
	}
}

func TestOnlyAnUpstreamsCharsetBeatsTheMeta(t *testing.T) {
	t.Parallel()
	const page = "<meta charset=windows-1251>"
	app := upstream(t, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, page, "Content-Type: text/html; charset=utf-8")
	})
	s := serve(t, "remote_components\nroot * "+folderOf(t, files{"a.html": page})+"\nfile_server\n"+
		"reverse_proxy /app "+app+"\n"+block("forward_auth "+app, "uri /"))
	s.get("/app").wantHeader("Content-Type", "text/html; charset=utf-8")
	s.get("/a.html").wantHeader("Content-Type", "text/html; charset=windows-1251")
}

func TestLongPrologueIsRefusedInPlainWords(t *testing.T) {
	t.Parallel()
	s, hosts := startEachSource(t, folderOf(t, files{"a.html": "<!--" + strings.Repeat("x", 1<<20) + "--><p>"}))
	for i, status := range []int{http.StatusInternalServerError, http.StatusInternalServerError, http.StatusBadGateway} {
		s.get("/a.html", hosts[i]).wantStatus(status).wantInBody("over 1 MiB").wantPolicy(defaultCSP).wantHeader("Etag")
	}
}

func TestNothingShadowsTheBuiltInScripts(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"rc-runtime.js": "shadow", "rc-runtime.full.js": "shadow", "rc-host.js": "shadow", "other.js": "shadow"})
	check := func(s *server, host string) {
		s.get("/other.js", host).wantBody("shadow")
		for _, path := range []string{"/rc-runtime.js", "/rc-runtime.full.js?v=1", "/rc-host.js", "/%72c-host.js"} {
			res := s.get(path, host, "Accept-Encoding: br").wantHeader("Content-Encoding", "br").decoded().wantInBody("postMessage").
				wantInHeader("Content-Type", "text/javascript").wantHeader(corsHeader, "*").wantPolicy(defaultCSP)
			s.get(path, host, "Accept-Encoding: br", "If-None-Match: "+res.etag()).wantStatus(http.StatusNotModified)
		}
	}
	s, hosts := startEachSource(t, dir)
	for _, host := range hosts {
		check(s, host)
	}
	s.reload(s.site("rewrite * /other.js\n" + fromRoot(dir)))
	check(s, hosts[0])
}

func TestOnlyThisBuildsAddressIsKeptForGood(t *testing.T) {
	t.Parallel()
	p := newPackage("acme.app")
	s := serve(t, "header Cache-Control max-age=60\nremote_components\n"+gateBlock(packageRoot(t, p), p.approveLine()))
	for path, plainCaching := range map[string]string{"/rc-runtime.js": "max-age=60", "/rc-host.js": "max-age=60", "/_widgets/host.js": "no-cache", "/_widgets/sdk.js": "no-cache"} {
		plain := s.get(path).wantHeader("Cache-Control", plainCaching)
		query := plain.Header.Get("Content-Location")
		s.get(path+query).wantBody(plain.body).wantHeader("Cache-Control", "private, max-age=31536000, immutable")
		s.get(path+"?build=another").wantBody(plain.body).wantHeader("Cache-Control", "no-cache")
		s.get(s.addressOf(p)+query).wantStatus(http.StatusOK).wantHeader("Cache-Control", "no-cache")
	}
	s.get("/rc-runtime.js").wantHeader("Content-Location", runtimeQuery)
}

func TestRuntimeBaseIsThePathThatBrowsersSee(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"index.html": "<p>", "rc-runtime.js": "shadow"})
	s := serve(t, block("handle_path /w/*", fromRoot(dir, "runtime_base /w"))+block("handle", "respond outside"))
	s.get("/w/").wantInBody(`<script src="/w/rc-runtime.js` + runtimeQuery + `"></script>`)
	s.get("/w/rc-runtime.js").wantInBody("postMessage")
	s.get("/rc-runtime.js").wantBody("outside").wantHeader(cspHeader)
}

func TestMatcherLeavesTheRestAloneButForTheScripts(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"w/a.html": sourcePage("w"), "a.html": sourcePage("host")})
	s := serve(t, "remote_components /w/*\nroot * "+dir+"\nfile_server")
	s.get("/w/a.html").wantBody(servedPage("w")).wantPolicy(defaultCSP)
	s.get("/a.html").wantBody(sourcePage("host")).wantHeader(cspHeader)
	s.get("/rc-runtime.js").wantInBody("postMessage")
}

func TestPolicyAdmitsTheChosenRuntime(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"a.html": sourcePage("")})
	s, hosts := startEachSource(t, dir)
	source := s.get("/rc-runtime.js", hosts[0]).body
	digest := sha256.Sum256([]byte(source))
	for setting, want := range map[string]struct{ tag, policy string }{
		"off":                     {"", "default-src 'self' 'sha256-"},
		"/own.js":                 {`<script src="/own.js"></script>`, "default-src 'self' 'sha256-"},
		"https://cdn.test/r/r.js": {`<script src="https://cdn.test/r/r.js"></script>`, "default-src 'self' https://cdn.test/r/r.js 'sha256-"},
		"inline":                  {"<script>" + source + "</script>", "default-src 'self' 'sha256-" + base64.StdEncoding.EncodeToString(digest[:])},
	} {
		s.reload(eachSource(s, dir, "runtime "+setting, "network none", "inline_code off"))
		for _, host := range hosts {
			s.get("/a.html", host).wantBody(htmlStart + want.tag + "</head><body>").wantPolicy(want.policy)
		}
	}
}
