package integration_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestRootNormalizesPagesAndNothingElse(t *testing.T) {
	t.Parallel()
	page := sourcePage("{env.HOME} {{now}}")
	s := serve(t, fromRoot(folderOf(t, files{
		"index.html": page, "a.HTM": page, "b.Html": page, "x/index.html": page, "ü b.html": page,
		"a.txt": page, "a.svg": page, "html": page,
	})))
	s.overEachProtocol(t, func(_ *testing.T, c client) {
		for _, path := range []string{"/", "/index.html", "/a.HTM", "/b.Html", "/x/", "/%C3%BC%20b.html", "/x/../?q"} {
			c.get(path).wantStatus(http.StatusOK).wantBody(servedPage("{env.HOME} {{now}}")).wantHeader(cspHeader, defaultCSP).
				wantHeader("Content-Type", "text/html; charset=utf-8").wantHeader("Cache-Control", "no-cache").wantHeader("Allow-CSP-From", "*")
		}
		for path, kind := range map[string]string{"/a.txt": "text/plain", "/a.svg": "image/svg+xml", "/html": "application/octet-stream"} {
			c.get(path).wantBody(page).wantInHeader("Content-Type", kind).wantPolicy(defaultCSP)
		}
	})
}

func TestRootAnswersEveryRequestItself(t *testing.T) {
	t.Parallel()
	s := serve(t, fromRoot(folderOf(t, files{"a.html": "a", "unlisted/b.txt": "b"}))+"respond later")
	for _, path := range []string{"/", "/missing", "/unlisted", "/unlisted/", "/a.html/", "/a.html/x", "/%00", "/" + strings.Repeat("n", 5000)} {
		s.get(path).wantStatus(http.StatusNotFound).wantBody("").wantPolicy(defaultCSP)
	}
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete, http.MethodOptions} {
		for _, path := range []string{"/a.html", "/rc-runtime.js"} {
			s.do(method, path).wantStatus(http.StatusMethodNotAllowed).wantHeader("Allow", "GET, HEAD").wantPolicy(defaultCSP)
		}
	}
}

func TestFolderRedirectStaysOnTheOrigin(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"x/index.html": "x", "evil.test/index.html": "x", `\evil.test/index.html`: "x", "a?b/index.html": "x"})
	s := serve(t, "rewrite /pretty /x\n"+block("handle_path /w/*", fromRoot(dir))+block("handle", fromRoot(dir)))
	for path, location := range map[string]string{
		"/x": "/x/", "/x?a=1&b": "/x/?a=1&b", "/w/x": "/w/x/", "/a%3Fb": "/a%3Fb/",
		"//evil.test": "/evil.test/", "///evil.test": "/evil.test/", "/%2Fevil.test": "/evil.test/",
		"//evil.test/../x": "/x/", `/\evil.test`: "/%5Cevil.test/",
	} {
		s.get(path).wantStatus(http.StatusPermanentRedirect).wantHeader("Location", location).wantPolicy(defaultCSP)
	}
	s.get("/pretty").wantStatus(http.StatusOK).wantInBody(builtInTag)
}

func TestRootHoldsBackPrivateFilesThatFileServerSends(t *testing.T) {
	t.Parallel()
	parent := folderOf(t, files{
		"outside/index.html": "secret", "site/.env": "secret", "site/.git/config": "secret", "site/sub/.key": "secret",
		"site/Caddyfile": "secret", "site/sub/caddyfile": "secret", "site/public.txt": "public",
	})
	dir := filepath.Join(parent, "site")
	linkIn(t, dir, "relative", "../outside/index.html")
	linkIn(t, dir, "absolute", filepath.Join(parent, "outside/index.html"))
	linkIn(t, dir, "folder", "../outside")
	linkIn(t, dir, "to-dotfile", ".env")
	linkIn(t, dir, "to-config", "Caddyfile")
	linkIn(t, dir, "inside.txt", "public.txt")
	linkIn(t, dir, "loop", "loop")
	s := newServer(t)
	s.start(s.caddyfile("", block("http://plain.test", "root * "+dir, "file_server")+block("http://", fromRoot(dir))))

	for _, path := range []string{
		"/.env", "/%2Eenv", "/.git/config", "/sub/.key", "/sub/../.env", "/Caddyfile", "/sub/caddyfile",
		"/relative", "/absolute", "/folder/", "/folder/index.html", "/to-dotfile", "/to-config",
	} {
		s.get(path, "Host: plain.test").wantBody("secret")
		s.get(path).wantStatus(http.StatusNotFound).wantBody("")
	}
	for _, path := range []string{"/../outside/", "/%2e%2e/outside/", "/..%2foutside/", "/folder", "/loop"} {
		s.get(path).wantStatus(http.StatusNotFound)
	}
	s.get("/inside.txt").wantBody("public")
}

func TestRootHidesTheConfigUnderAnyName(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	writeFiles(t, s.dir, files{"site.caddyfile": s.site(fromRoot(".") + "import more.conf"), "more.conf": "encode gzip", "other.conf": "other"})
	s.startWith("site.caddyfile")
	s.get("/other.conf").wantBody("other")
	s.get("/site.caddyfile").wantStatus(http.StatusNotFound)
	s.get("/more.conf").wantStatus(http.StatusNotFound)
}

func TestRootHidesThePackagesOfAnotherBlock(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"packages/acme.clock/app.js": "unapproved"})
	packages := filepath.Join(dir, "packages")
	folders := block("handle_path /preview/*", fromRoot(packages)) + block("handle", fromRoot(dir))
	s := serve(t, folders)
	s.get("/packages/acme.clock/app.js").wantBody("unapproved")

	s.reload(s.site(block("handle_path /widgets/*", block("widget_approval", "root "+packages)) + folders))
	s.get("/packages/acme.clock/app.js").wantStatus(http.StatusNotFound)
	s.get("/preview/acme.clock/app.js").wantBody("unapproved")
}

func TestNamedPipeDoesNotHangARequest(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, unix.Mkfifo(filepath.Join(dir, "index.html"), 0o600))
	s := serve(t, fromRoot(dir))
	s.get("/").wantStatus(http.StatusNotFound)
	s.get("/index.html").wantStatus(http.StatusNotFound)
}

func TestPlaceholderCannotMoveTheRootUp(t *testing.T) {
	t.Parallel()
	parent := folderOf(t, files{"sites/a/f.txt": "a", "sites/f.txt": "secret", "sites/.old/f.txt": "secret", "f.txt": "secret"})
	root := parent + "/sites/{header.Site}"
	s := newServer(t)
	s.start(s.caddyfile("", block("http://plain.test", "root * "+root, "file_server")+
		block("http://vars.test", "root * "+parent+"/sites/../sites/.old", fromRoot("{http.vars.root}"))+block("http://", fromRoot(root))))
	s.get("/f.txt", "Site: a").wantBody("a")
	s.get("/f.txt", "Host: vars.test").wantBody("secret")
	for _, value := range []string{".", "..", "/", "a/..", "a/../..", ".old"} {
		s.get("/f.txt", "Site: "+value, "Host: plain.test").wantBody("secret")
		s.get("/f.txt", "Site: "+value).wantStatus(http.StatusNotFound)
	}
	s.get("/f.txt").wantStatus(http.StatusNotFound)
}

func TestEditShowsOnTheNextRequest(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"a.html": sourcePage("0" + longText)})
	path, modified := filepath.Join(dir, "a.html"), time.Now().Add(-time.Hour)
	s := serve(t, fromRoot(dir))
	for i := 1; i < 10; i++ {
		if i%3 == 0 {
			time.Sleep(100 * time.Millisecond) // only a file that has rested is cached
		}
		tag := s.get("/a.html", "Accept-Encoding: gzip").etag()
		text := strconv.Itoa(i) + longText
		if i%2 == 0 {
			writeFiles(t, dir, files{"a.html": sourcePage(text)})
		} else {
			writeFiles(t, dir, files{"new": sourcePage(text)})
			must(t, os.Rename(filepath.Join(dir, "new"), path))
		}
		must(t, os.Chtimes(path, modified, modified))
		s.get("/a.html", "Accept-Encoding: gzip", "If-None-Match: "+tag).wantStatus(http.StatusOK).decoded().wantBody(servedPage(text))
	}
	must(t, os.Remove(path))
	s.get("/a.html").wantStatus(http.StatusNotFound)
}

func TestRootMayAppearLaterAndBeSwitched(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"v1/a.txt": "v1", "v2/a.txt": "v2"})
	s := serve(t, fromRoot(filepath.Join(dir, "current")))
	s.awaitLog("root does not exist")
	s.get("/a.txt").wantStatus(http.StatusNotFound)
	for _, version := range []string{"v1", "v2", "v1"} {
		linkIn(t, dir, "next", version)
		must(t, os.Rename(filepath.Join(dir, "next"), filepath.Join(dir, "current")))
		s.get("/a.txt").wantBody(version)
	}
}

func TestEachCodingHasItsOwnStrongETag(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"a.html": sourcePage(longText), "a.html.gz": encoded("gzip", "stale"), "a.png": longText})
	for _, encode := range []string{"", "encode zstd gzip\n"} {
		s := serve(t, encode+fromRoot(dir))
		codingOf := map[string]string{}
		for accepted, coding := range map[string]string{
			"identity": "", "compress": "", "gzip;q=0": "", "identity, gzip;q=0.5": "", "GZIP": "gzip", "zstd": "zstd",
			"gzip, deflate, br, zstd": "br", "br;q=0.1, gzip": "gzip",
		} {
			if encode != "" && strings.HasPrefix(accepted, "identity,") {
				continue // encode would compress it
			}
			accepted = "Accept-Encoding: " + accepted
			res := s.get("/a.html", accepted).wantInHeader("Vary", "Accept-Encoding")
			length, tag := strconv.Itoa(len(res.body)), res.etag()
			res.wantHeader("Content-Length", length).decoded().wantBody(servedPage(longText))
			if other, seen := codingOf[tag]; res.Header.Get("Content-Encoding") != coding || seen && other != coding || tag[0] != '"' {
				res.errorf("coding %q with ETag %s, want %q with a strong one of its own", res.Header.Get("Content-Encoding"), tag, coding)
			}
			codingOf[tag] = coding

			s.get("/a.html", accepted, `If-None-Match: "other", W/`+tag).wantStatus(http.StatusNotModified).
				wantHeader("Etag", tag).wantInHeader("Vary", "Accept-Encoding").wantHeader("Cache-Control", "no-cache").wantPolicy(defaultCSP)
			s.get("/a.html", accepted, `If-None-Match: "other"`).wantStatus(http.StatusOK).wantHeader("Content-Length", length)
			s.get("/a.html", accepted, `If-Match: "other"`).wantStatus(http.StatusPreconditionFailed).wantPolicy(defaultCSP)
			s.do(http.MethodHead, "/a.html", accepted).wantHeader("Etag", tag).wantHeader("Content-Length", length)
		}
		s.get("/a.png", "Accept-Encoding: gzip").wantHeader("Content-Encoding").wantBody(longText)
	}
}

func TestRangeFromRootIsASliceOfTheOutput(t *testing.T) {
	t.Parallel()
	s := serve(t, "encode gzip\n"+fromRoot(folderOf(t, files{"a.html": sourcePage(longText)})))
	whole, tag := servedPage(longText), s.get("/a.html").etag()
	s.overEachProtocol(t, func(_ *testing.T, c client) {
		c.get("/a.html", "Range: bytes=20-999", "If-Range: "+tag, "Accept-Encoding: gzip").wantStatus(http.StatusPartialContent).
			wantBody(whole[20:1000]).wantHeader("Content-Range", fmt.Sprintf("bytes 20-999/%d", len(whole))).wantPolicy(defaultCSP)
		c.get("/a.html", "Range: bytes=20-999", `If-Range: "old"`).wantStatus(http.StatusOK).wantBody(whole)
		c.get("/a.html", "Range: bytes=999999-").wantStatus(http.StatusRequestedRangeNotSatisfiable).wantPolicy(defaultCSP)
	})
}

func TestFileTooLargeToCacheIsStreamed(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"x/index.html": sourcePage(longText), "a.mp4": longText})
	s := serve(t, fromRoot(dir, "cache_size 8KiB"))
	eventually(t, "the files have rested", func() bool {
		return s.get("/x/").Header.Get("Etag") != "" && s.get("/a.mp4").Header.Get("Etag") != ""
	})
	s.overEachProtocol(t, func(_ *testing.T, c client) {
		for path, body := range map[string]string{"/x/": servedPage(longText), "/a.mp4": longText} {
			tag := c.get(path, "Accept-Encoding: gzip").wantBody(body).wantPolicy(defaultCSP).
				wantHeader(corsHeader, "*").wantHeader("Cache-Control", "no-cache").etag()
			c.get(path, "If-None-Match: "+tag, "Sec-Fetch-Dest: document").wantStatus(http.StatusNotModified).wantHeader("Etag", tag)
			c.do(http.MethodHead, path).wantHeader("Content-Length", strconv.Itoa(len(body))).wantHeader("Etag", tag)
		}
		c.get("/x").wantHeader("Location", "/x/")
		c.get("/x/", "Range: bytes=0-9").wantStatus(http.StatusOK).wantBody(servedPage(longText))
		c.get("/a.mp4", "Range: bytes=0-9").wantStatus(http.StatusPartialContent).wantBody(longText[:10])
	})

	tag := s.get("/x/").etag()
	writeFiles(t, dir, files{"x/index.html": sourcePage(strings.ToUpper(longText))})
	s.get("/x/", "If-None-Match: "+tag).wantBody(servedPage(strings.ToUpper(longText)))
}

func TestUntrustedFileNeverReachesTemplates(t *testing.T) {
	t.Parallel()
	const template = `{{env "SECRET"}}`
	dir := folderOf(t, files{"small.html": template, "large.html": template + longText, "large.txt": template + longText, "small.js": template, "large.js": longText})
	components := fromRoot(dir, "cache_size 8KiB")
	s := newServer(t)
	s.env = []string{"SECRET=leaked"}
	s.start(s.caddyfile("", block("http://plain.test", "root * "+dir, "templates", "file_server")+
		block("http://beside.test", "templates", components)+
		block("http://around.test", "templates", block("handle", components))+
		block("http://encoded.test", "templates", block("handle", "encode gzip", components))))
	for _, path := range []string{"/small.html", "/large.html", "/large.txt"} {
		s.get(path, "Host: plain.test").wantInBody("leaked")
		s.get(path, "Host: beside.test").wantInBody(template)
		s.get(path, "Host: around.test").wantStatus(http.StatusInternalServerError).wantBody("").wantPolicy(defaultCSP)
		for _, accepted := range []string{"Accept-Encoding: identity", "Accept-Encoding: gzip"} {
			s.get(path, "Host: encoded.test", accepted).wantStatus(http.StatusInternalServerError).wantBody("").wantPolicy(defaultCSP)
		}
	}
	for _, host := range []string{"Host: around.test", "Host: encoded.test"} {
		s.get("/small.js", host).wantBody(template)
		s.get("/large.js", host, "Accept-Encoding: gzip").decoded().wantBody(longText)
	}
}

func TestSimultaneousFirstRequestsReadAndCompressOnce(t *testing.T) {
	t.Parallel()
	text := strings.Repeat(longText, 20)
	s := serve(t, fromRoot(folderOf(t, files{"a.html": sourcePage(text)})))
	c, start := s.client(t), make(chan struct{})
	var requests sync.WaitGroup
	for range 200 {
		requests.Go(func() {
			<-start
			c.get("/a.html", "Accept-Encoding: gzip").wantHeader("Content-Encoding", "gzip").decoded().wantBody(servedPage(text))
		})
	}
	close(start)
	requests.Wait()
	s.admin(http.MethodGet, "/metrics", "").wantInBody("caddy_widgets_cache_misses_total 2\n")
}

func TestOperatorsTypeAndEncodingWinOverTheFilesName(t *testing.T) {
	t.Parallel()
	script, page := encoded("gzip", longText), encoded("gzip", sourcePage(longText))
	noise := encoded("gzip", fmt.Sprint(rand.Perm(1000))) // long enough to be compressed again
	dir := folderOf(t, files{
		"a.js.gz": script, "a.html.gz": page, "packed.js": noise, "packed.html": page,
		"source.html": sourcePage("a"), "page.tpl": sourcePage("a"), "typed.html": sourcePage(longText), "latin.html": sourcePage("\xe9"),
	})
	s := serve(t, "encode gzip\nheader /*.js.gz Content-Type text/javascript\nheader /*.html.gz Content-Type text/html\n"+
		"header /*.gz Content-Encoding gzip\nheader /packed.* Content-Encoding gzip\nheader /source.html Content-Type text/plain\n"+
		"header /*.tpl Content-Type text/html\nheader /typed.html Content-Type text/html\n"+
		"header /latin.html Content-Type \"text/html; charset=windows-1252\"\n"+fromRoot(dir))

	const accepted = "Accept-Encoding: br, gzip"
	s.get("/a.js.gz", accepted).wantHeader("Content-Type", "text/javascript")
	for path, content := range map[string]string{"/a.js.gz": script, "/a.html.gz": page, "/packed.js": noise, "/packed.html": page} {
		s.get(path, accepted).wantStatus(http.StatusOK).wantHeader("Content-Encoding", "gzip").wantBody(content).wantPolicy(defaultCSP)
	}
	s.get("/source.html").wantHeader("Content-Type", "text/plain").wantBody(sourcePage("a"))
	s.get("/page.tpl").wantInHeader("Content-Type", "text/html").wantBody(servedPage("a"))
	s.get("/typed.html", accepted).wantHeader("Content-Encoding", "br").decoded().wantBody(servedPage(longText))
	s.get("/latin.html").wantHeader("Content-Type", "text/html; charset=windows-1252").wantBody(servedPage("\xe9"))
}
