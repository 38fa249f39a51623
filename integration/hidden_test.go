package integration_test

import (
	"net/http"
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
