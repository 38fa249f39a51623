package integration_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRootHidesAMainConfigThatOnlyImportsAndTheStorage(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	writeFiles(t, s.dir, files{
		"main.caddyfile": s.caddyfile("storage file_system data", "import site.conf"),
		"site.conf":      block("http://", fromRoot(".")) + block("http://stock.test", "file_server"),
		"data/secret":    "secret",
		"other.conf":     "other",
	})
	s.startWith("main.caddyfile")
	s.get("/other.conf").wantBody("other")
	for _, path := range []string{"/main.caddyfile", "/data/secret"} {
		s.get(path, "Host: stock.test").wantStatus(http.StatusOK)
		s.get(path).wantStatus(http.StatusNotFound)
	}
}

func TestStorageIsHiddenHoweverTheRootIsNamed(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	writeFiles(t, s.dir, files{"www/data/secret": "secret", "www/a.txt": "a", "www/data/site/a.txt": "inside"})
	linkIn(t, s.dir, "link", "www")
	s.start(s.caddyfile("storage file_system www/data", block("http://stock.test", "root * www", "file_server")+
		block("http://link.test", fromRoot("link"))+block("http://var.test", "root * www", fromRoot("{http.vars.root}"))+
		block("http://inside.test", fromRoot("www/data/site"))))
	s.get("/data/secret", "Host: stock.test").wantBody("secret")
	for _, host := range []string{"Host: link.test", "Host: var.test"} {
		s.get("/a.txt", host).wantBody("a")
		s.get("/data/secret", host).wantStatus(http.StatusNotFound)
	}
	s.get("/a.txt", "Host: inside.test").wantBody("inside")
}

func TestAPublishersFolderHidesTheServersFilesWhicheverHandlerFollows(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	writeFiles(t, s.dir, files{"all/acme/a.txt": "a", "all/acme/data/secret": "secret", "all/acme/caddy.env": "SECRET=secret"})
	linkIn(t, s.dir, "all/acme/alias", "data/secret")
	stock := upstream(t, http.FileServer(http.Dir(filepath.Join(s.dir, "all/acme"))).ServeHTTP)
	followers := map[string]string{
		"files":   "remote_components\nfile_server",
		"alone":   "file_server",
		"handle":  "remote_components\n" + block("handle", "try_files {path} {query.f}", "file_server browse"),
		"chosen":  "remote_components\nfs default\nfile_server",
		"proxied": "remote_components\nreverse_proxy " + stock,
	}
	sites := block("http://stock.test", "root * all/acme", "file_server")
	for name, directives := range followers {
		sites += block("http://*."+name+".test", block("scf_origin", "domain "+name+".test", "root all"), directives)
	}
	s.flags = []string{"--envfile", "all/acme/caddy.env"}
	s.start(s.caddyfile("storage file_system all/acme/data", sites))

	for _, path := range []string{"/data/secret", "/caddy.env", "/alias"} {
		s.get(path, "Host: stock.test").wantInBody("secret")
		for name := range followers {
			host := "Host: " + labelOfAcme + "." + name + ".test"
			s.get("/a.txt", host).wantBody("a")
			s.get(path, host).wantStatus(http.StatusNotFound)
		}
		s.get("/absent?f="+path, "Host: "+labelOfAcme+".handle.test").wantStatus(http.StatusNotFound)
	}
	s.get("/absent?f=/a.txt", "Host: "+labelOfAcme+".handle.test").wantBody("a")
}

// mountVolume puts content in dir as Kubernetes does for a ConfigMap, or updates it.
func mountVolume(t *testing.T, dir, version string, content files) {
	t.Helper()
	writeFiles(t, filepath.Join(dir, "..2027_01_02_"+version), content)
	linkIn(t, dir, "..data_tmp", "..2027_01_02_"+version)
	must(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
	for name := range content {
		first, _, _ := strings.Cut(name, "/")
		if _, err := os.Lstat(filepath.Join(dir, first)); err != nil {
			linkIn(t, dir, first, "..data/"+first)
		}
	}
}

func TestConfigMapIsServedAndItsDottedNamesAreNot(t *testing.T) {
	t.Parallel()
	publishers := folderOf(t, files{"acme/.git/config": "secret", "acme/..other/a.txt": "secret", "outside.txt": "secret"})
	dir := filepath.Join(publishers, "acme")
	mountVolume(t, dir, "a", files{"index.html": "first", "js/app.js": "script", ".env": "secret", "Caddyfile": "secret"})
	mountVolume(t, filepath.Join(dir, "inner"), "a", files{"a.txt": "inner"})
	links := map[string]string{"env": "..data/.env", "git": ".git/config", "other": "..other/a.txt", "out": "..data/../../outside.txt", "config": "..data/Caddyfile"}
	for name, target := range links {
		linkIn(t, dir, name, target)
	}
	origin, host := block("scf_origin", "domain w.test", "root "+publishers), "Host: "+gateOriginOf("acme")
	servers := []*server{serve(t, fromRoot(dir)), serve(t, origin+"remote_components"), serve(t, origin+"file_server")}
	for _, s := range servers {
		s.get("/", host).wantStatus(http.StatusOK).wantInBody("first")
		s.get("/js/app.js", host).wantBody("script")
		s.get("/inner/a.txt", host).wantBody("inner")
		for _, name := range []string{"..data/index.html", "..2027_01_02_a/index.html", ".env", "Caddyfile", "env", "git", "other", "out", "config"} {
			s.get("/"+name, host).wantStatus(http.StatusNotFound)
		}
	}
	mountVolume(t, dir, "b", files{"index.html": "second"})
	for _, s := range servers {
		s.get("/", host).wantInBody("second")
	}
}
