package integration_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/scfhash"
)

// exampleChecks has a test for each folder in examples/.
var exampleChecks = map[string]func(*testing.T, *server){
	"folder":        checkFolderExample,
	"embedding":     checkEmbeddingExample,
	"proxy":         checkProxyExample,
	"publishers":    checkPublishersExample,
	"gate":          checkGateExample,
	"all-three":     checkAllThreeExample,
	"on-demand-tls": checkOnDemandExample,
	"shim":          checkShimExample,
	"mcp-apps":      checkMCPAppsExample,
	"demo":          checkDemoExample,
}

func TestExamples(t *testing.T) {
	t.Parallel()
	configs, err := filepath.Glob("../examples/*/Caddyfile")
	must(t, err)
	if len(configs) != len(exampleChecks) {
		t.Fatalf("the examples are %q, but there are %d checks", configs, len(exampleChecks))
	}
	for name, check := range exampleChecks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t)
			must(t, os.CopyFS(s.dir, os.DirFS(filepath.Join("../examples", name))))
			s.env = []string{
				"PORT=" + strconv.Itoa(s.httpPort),
				"APP_PORT=" + strconv.Itoa(reservePort(t)),
				"ADMIN=" + loopback(s.adminPort),
				"PUBLISHER_API_KEY=an-example",
			}
			s.startWith("Caddyfile")
			check(t, s)
		})
	}
}

func exampleHost(publisher string) string { return scfhash.Publisher(publisher) + ".widgets.localhost" }

func checkFolderExample(_ *testing.T, s *server) {
	s.get("/greeting.html", "Host: localhost").wantStatus(http.StatusOK).
		wantInBody(builtInTag).wantInBody("Hello, <b>world</b>.").
		wantInHeader("Content-Security-Policy", "connect-src https://api.example.com data: blob:;").
		wantInHeader("Content-Security-Policy", "frame-ancestors https://app.example.com")
	s.get("/rc-runtime.js", "Host: localhost").wantStatus(http.StatusOK).wantInHeader("Content-Type", "javascript")
}

func checkEmbeddingExample(_ *testing.T, s *server) {
	s.get("/", "Host: localhost").wantInBody("<remote-component")
	s.get("/counter.html", "Host: widgets.localhost").wantInBody(builtInTag)
}

func checkProxyExample(_ *testing.T, s *server) {
	s.get("/", "Host: localhost").wantStatus(http.StatusOK).
		wantInBody(builtInTag).wantInBody("<title>Orders</title>").
		wantInHeader("Content-Security-Policy", "connect-src 'self' data: blob:;")
	s.get("/orders.json", "Host: localhost").wantBody("{ \"open\": 3 }\n").
		wantInHeader("Content-Security-Policy", "connect-src 'self' data: blob:;")
}

func checkPublishersExample(_ *testing.T, s *server) {
	for publisher, network := range map[string]string{"acme": "https://api.acme.example", "globex": "'self'"} {
		s.get("/", "Host: "+exampleHost(publisher)).wantInBody(builtInTag).wantInBody("A page from "+publisher).
			wantInHeader("Content-Security-Policy", "connect-src "+network+" data: blob:;")
	}
	s.get("/", "Host: "+exampleHost("stranger")).wantStatus(http.StatusNotFound)
}

// checkGateExample follows the steps at the top of its Caddyfile.
func checkGateExample(t *testing.T, s *server) {
	runningPaths := func() map[string]string {
		var list struct {
			Widgets []struct {
				ID      string
				Running struct{ URL string }
			}
		}
		must(t, json.Unmarshal([]byte(s.mustRun("widgets", "list", "--json")), &list))
		paths := map[string]string{}
		for _, w := range list.Widgets {
			if path, ok := strings.CutPrefix(w.Running.URL, fmt.Sprint("http://localhost:", s.httpPort)); ok {
				paths[w.ID] = path
			}
		}
		return paths
	}
	paths := runningPaths()
	if len(paths) != 1 {
		t.Fatalf("running at first: %v, want acme.hello alone", paths)
	}
	s.get(paths["acme.hello"], "Host: localhost").wantInBody("An approved widget from acme.")
	s.get("/acme.draft/index.html", "Host: localhost").wantStatus(http.StatusNotFound)

	config, err := os.ReadFile(filepath.Join(s.dir, "Caddyfile"))
	must(t, err)
	line := s.mustRun("widgets", "hash", "packages/acme.draft")
	s.configFile(strings.Replace(string(config), "\t\tapprove ", "\t\t"+line+"\t\tapprove ", 1))
	s.mustRun("reload")
	s.awaitLog("stopped previous server")
	s.get(runningPaths()["acme.draft"], "Host: localhost").wantInBody("had to wait for its approval")
}

func checkAllThreeExample(_ *testing.T, s *server) {
	acme, globex := "Host: "+exampleHost("acme"), "Host: "+exampleHost("globex")
	s.get("/", acme).wantInBody(builtInTag).wantInBody("A page from acme.").
		wantInHeader("Content-Security-Policy", "connect-src 'self' data: blob:;")

	path := s.get("/globex.hello/", globex).wantStatus(http.StatusFound).Header.Get("Location")
	s.get(path, globex).wantInBody(builtInTag).wantInBody("An approved widget from globex.").
		wantInHeader("Content-Security-Policy", "frame-ancestors https://app.example.com")
	s.get(path, acme).wantStatus(http.StatusNotFound)
}

func (s *server) localAuthority() string {
	return filepath.Join(s.dataHome, "caddy/pki/authorities/local/root.crt")
}

// httpsClient trusts the server's own authority, and takes every name to one loopback port.
func (s *server) httpsClient(port int) *http.Client {
	s.t.Helper()
	authority, err := os.ReadFile(s.localAuthority())
	must(s.t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	return &http.Client{Timeout: patience, Transport: &http.Transport{
		TLSClientConfig:   &tls.Config{RootCAs: roots},
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, loopback(port))
		},
	}}
}

func checkOnDemandExample(t *testing.T, s *server) {
	https := s.httpsClient(s.httpPort)
	res, err := https.Get("https://" + exampleHost("acme"))
	must(t, err)
	res.Body.Close()
	if res.StatusCode != http.StatusOK {
		t.Errorf("acme's page has status %d", res.StatusCode)
	}
	if _, err := https.Get("https://" + exampleHost("stranger")); err == nil || !strings.Contains(err.Error(), "remote error: tls") {
		t.Errorf("a stranger's origin gave %v, want the server to refuse the handshake", err)
	}
}

// checkDemoExample is brief, since browser/demo.test.mjs has the rest.
func checkDemoExample(_ *testing.T, s *server) {
	s.get("/", "Host: localhost").wantInBody("<remote-component")
	s.get("/globex.dice/", "Host: "+exampleHost("globex")).wantStatus(http.StatusFound)
	s.get("/globex.clock/", "Host: "+exampleHost("globex")).wantStatus(http.StatusConflict)
}
