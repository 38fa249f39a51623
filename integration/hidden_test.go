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
