package integration_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestFetchIgnoresTheServersProxy(t *testing.T) {
	t.Parallel()
	saying := func(text string) string {
		return upstream(t, func(w http.ResponseWriter, _ *http.Request) {
			answer(w, http.StatusOK, text, "Content-Type: text/plain")
		})
	}
	// Go uses no proxy for a loopback address, but this one leads there too.
	api := "http://" + strings.Replace(saying("direct"), "127.0.0.1", "0.0.0.0", 1)
	s := newServer(t)
	s.env = []string{"HTTP_PROXY=http://" + saying("proxied"), "NO_PROXY=", "no_proxy="}
	s.start(s.caddyfile("", consoleSites("widget_approval")+"\n"+block("http://stock.test", "reverse_proxy "+api)))
	s.get("/", "Host: stock.test").wantBody("proxied")

	s.install(granted("acme.notes", "net:"+api))
	if f := s.openSession("acme.notes", "u1").fetch(fmt.Sprintf(`{"url": %q}`, api)); f.Body == nil || *f.Body != "direct" {
		t.Errorf("got %+v", f)
	}
}
