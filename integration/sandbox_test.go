package integration_test

import (
	"crypto/tls"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/caddywidgets/caddy-widgets/scfhash"
)

var distinctLabels = flag.Int("labels", 4000, "how many sandbox labels the memory test asks for")

const (
	sandboxDomain = "sandbox.test"
	sandboxHost   = "https://app.example"
	shimTarget    = "/my-app/shim.html?origin=" + sandboxHost

	sandboxBlocks = "shim {\nframe_ancestors " + sandboxHost + "\n}\nmcp_apps {\nframe_ancestors " + sandboxHost + "\n}"
)

func sandboxOrigin(blocks string) string {
	return "scf_origin {\ndomain " + sandboxDomain + "\n" + blocks + "\n}\n"
}

func shimName(salt string) string {
	return scfhash.Shim("my-app", []byte(salt), sandboxHost) + "-h184756." + sandboxDomain
}

func proxyName(server string) string { return scfhash.MCP(server) + "." + sandboxDomain }

func TestASandboxOriginServesOnlyItsPageAndTheScripts(t *testing.T) {
	t.Parallel()
	s := serve(t, sandboxOrigin("publisher acme\n"+sandboxBlocks)+"respond later\nhandle_errors {\nrespond later\n}")
	publisher := "Host: " + scfhash.Publisher("acme") + "." + sandboxDomain
	s.get(shimTarget, publisher).wantBody("later")

	for host, own := range map[string]string{"Host: " + shimName("a"): shimTarget, "Host: " + proxyName("a"): "/mcp-apps"} {
		s.get(own, host).wantStatus(http.StatusOK).wantInHeader("Content-Security-Policy", "frame-ancestors "+sandboxHost).
			wantHeader("Origin-Agent-Cluster", "?1").wantHeader(allowOriginName)
		s.do(http.MethodHead, own, host).wantStatus(http.StatusOK)
		refused := []*response{
			s.do(http.MethodPost, own, host).wantStatus(http.StatusMethodNotAllowed),
			s.get("/rc-runtime.js", host, "Service-Worker: script").wantStatus(http.StatusForbidden),
			s.do(http.MethodPost, "/rc-report", host).wantStatus(http.StatusNotFound),
			s.get(own, strings.Replace(host, ": ", ": nested.", 1)).wantStatus(http.StatusNotFound).wantInBody("not a sandbox origin"),
		}
		for _, path := range []string{shimTarget, "/mcp-apps", "/", "/shim.html", "/My-App/shim.html", "/a/b/shim.html", "/%61/shim.html", "/mcp-apps/", "/a/../mcp-apps"} {
			if path != own {
				refused = append(refused, s.get(path, host).wantStatus(http.StatusNotFound))
			}
		}
		for _, script := range []string{"/rc-runtime.js", "/rc-runtime.full.js", "/rc-host.js"} {
			s.get(script, host).wantStatus(http.StatusOK).wantInHeader("Content-Type", "javascript").
				wantHeader(allowOriginName, "*").wantInHeader("Content-Security-Policy", "default-src 'none'")
		}
		for _, r := range refused {
			r.wantNotInBody("later").wantInHeader("Content-Security-Policy", "default-src 'none'")
		}
	}
}

const allowOriginName = "Access-Control-Allow-Origin"

func TestAPageIsServedOnlyWithItsBlock(t *testing.T) {
	t.Parallel()
	s := serve(t, sandboxOrigin("shim {\nframe_ancestors any\n}"))
	s.get("/mcp-apps", "Host: "+proxyName("a")).wantStatus(http.StatusNotFound)
	host := "Host: " + shimName("a")
	etag := s.get(shimTarget, host).wantHeader("Content-Security-Policy", defaultCSP).etag()
	s.get(shimTarget, host, "If-None-Match: "+etag).wantStatus(http.StatusNotModified)

	s.reload(s.site(sandboxOrigin("shim {\nframe_ancestors any\nnetwork none\n}")))
	s.get(shimTarget, host, "If-None-Match: "+etag).wantStatus(http.StatusOK).wantInHeader("Content-Security-Policy", "connect-src data: blob:")

	for _, block := range []string{"shim", "mcp_apps"} {
		config := s.jsonConfig(fmt.Sprintf(`{"handler": "scf_origin", "domain": "w.test", %q: {}}`, block))
		if refusal := s.tryReload(config); !strings.Contains(refusal, "write frame_ancestors") {
			t.Errorf("%s without frame_ancestors: %q", block, refusal)
		}
	}
}

func TestSandboxPagesAreSmall(t *testing.T) {
	t.Parallel()
	s := serve(t, sandboxOrigin(sandboxBlocks))
	for _, page := range []struct {
		name, target string
		limit        int
	}{
		{shimName("a"), shimTarget, 4000},
		// It is made for each request and sent plain. With its headers it must fit in TCP's first flight of 14 KB.
		{proxyName("a"), "/mcp-apps", 12000},
	} {
		r := s.get(page.target, "Host: "+page.name, "Accept-Encoding: gzip").wantStatus(http.StatusOK)
		if len(r.body) >= page.limit {
			t.Errorf("%s is %d bytes as sent, and the limit is %d", page.target, len(r.body), page.limit)
		}
	}
}

func TestAnOuterBlockCannotProcessASandboxPage(t *testing.T) {
	t.Parallel()
	s := serve(t, "templates\nhandle /plain {\nheader Content-Type text/html\nrespond `\\{\\{add 1000 337}}`\n}\nhandle {\n"+sandboxOrigin(sandboxBlocks)+"}")
	s.get("/plain").wantBody("1337")
	s.get("/a/shim.html?origin="+url.QueryEscape("{{add 1000 337}}"), "Host: "+shimName("a")).wantNotInBody("1337")
}

func TestSandboxLabelsGetNoCertificateOnDemand(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.start(s.caddyfile("on_demand_tls {\npermission scf_origin\n}", "https:// {\ntls {\non_demand\n}\n"+sandboxOrigin("publisher acme\n"+sandboxBlocks)+"}"))
	handshake := func(name string) error {
		conn, err := tls.Dial("tcp", loopback(s.httpsPort), &tls.Config{ServerName: name, InsecureSkipVerify: true})
		if err == nil {
			conn.Close()
		}
		return err
	}
	must(t, handshake(scfhash.Publisher("acme")+"."+sandboxDomain))
	for _, name := range []string{shimName("a"), proxyName("a")} {
		if err := handshake(name); err == nil || !strings.Contains(err.Error(), "remote error: tls") {
			t.Errorf("%s: %v, want a refused handshake", name, err)
		}
	}
}

var liveHeapLine = regexp.MustCompile(`# HeapAlloc = (\d+)`)

// liveHeap collects twice, since the first only moves what pools hold.
func (s *server) liveHeap() int {
	s.admin(http.MethodGet, "/debug/pprof/heap?gc=1&debug=1", "")
	profile := s.admin(http.MethodGet, "/debug/pprof/heap?gc=1&debug=1", "").wantStatus(http.StatusOK)
	size, err := strconv.Atoi(liveHeapLine.FindStringSubmatch(profile.body)[1])
	must(s.t, err)
	return size
}

// askForLabels asks over TLS for a page on each label, alternating between the
// two kinds. One request in a hundred makes a handshake for its own name.
func askForLabels(s *server, from, to int) {
	const workers = 4
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
			for i := from + worker; i < to; i += workers {
				name, target := shimName(strconv.Itoa(i)), shimTarget
				if i%2 == 1 {
					name, target = proxyName(strconv.Itoa(i)), "/mcp-apps?csp="+url.QueryEscape(fmt.Sprintf(`{"connectDomains":["https://h%d.test"]}`, i))
				}
				if i%(100*workers) < workers {
					transport.CloseIdleConnections()
					transport = &http.Transport{TLSClientConfig: &tls.Config{ServerName: name, InsecureSkipVerify: true}}
				}
				req, _ := http.NewRequest(http.MethodGet, "https://"+loopback(s.httpsPort)+target, nil)
				req.Host = name
				res, err := transport.RoundTrip(req)
				if err != nil || res.StatusCode != http.StatusOK {
					s.t.Errorf("%s: %v, %v", name, res, err)
					break
				}
				_, _ = io.Copy(io.Discard, res.Body)
				res.Body.Close()
			}
			transport.CloseIdleConnections()
		})
	}
	group.Wait()
}

func TestDistinctLabelsTakeNoMemoryAndNoCertificates(t *testing.T) {
	t.Parallel()
	const warmUp, obtained = 400, "certificate obtained successfully"
	s := newServer(t)
	s.start(s.caddyfile("on_demand_tls {\npermission scf_origin\n}",
		"https://*."+sandboxDomain+" {\n"+sandboxOrigin(sandboxBlocks)+"}\nhttps:// {\ntls {\non_demand\n}\n}"))
	s.awaitLog(obtained)
	eventually(t, "the wildcard is served", func() bool {
		conn, err := tls.Dial("tcp", loopback(s.httpsPort), &tls.Config{ServerName: proxyName("a"), InsecureSkipVerify: true})
		return err == nil && conn.Close() == nil
	})
	askForLabels(s, 0, warmUp)
	before := s.liveHeap()
	askForLabels(s, warmUp, warmUp+*distinctLabels)
	after := s.liveHeap()
	t.Logf("live heap: %d bytes, and %d after %d more labels", before, after, *distinctLabels)
	// Keeping just the 4,000 names of the short run would take more.
	if after-before > 256<<10 {
		t.Error("the heap grew")
	}
	if count := s.logged(obtained); count != 1 {
		t.Errorf("%d certificates were obtained, want only the wildcard", count)
	}
}

func TestReportsAreLimitedCountedAndThrottled(t *testing.T) {
	t.Parallel()
	const reportType, sent = "Content-Type: application/csp-report", 200
	s := serve(t, "remote_components {\nruntime_base /a;b/\n}\nrespond later")
	c := s.client(t)
	report := func(directive string) string {
		body, _ := json.Marshal(map[string]any{"csp-report": map[string]string{"effective-directive": directive}})
		return string(body)
	}
	c.send(http.MethodPost, "/a;b/rc-report", report("img-src"), reportType).wantBody("later")

	s.reload(s.site("remote_components {\nruntime_base /a;b/\nreport_violations\n}\nrespond later"))
	s.awaitLog("stopped previous server")
	s.get("/").wantHeader("Content-Security-Policy", defaultCSP+"; report-uri /a%3Bb/rc-report")
	post := func(body, contentType string) *response {
		return c.send(http.MethodPost, "/a%3Bb/rc-report", body, contentType)
	}
	post(report("img-src"), "Content-Type: text/plain").wantStatus(http.StatusUnsupportedMediaType)
	post("{", reportType).wantStatus(http.StatusBadRequest)
	post(report(strings.Repeat("x", 64<<10)), reportType).wantStatus(http.StatusRequestEntityTooLarge)
	post(report("img-src"), reportType).wantStatus(http.StatusNoContent)
	for i := range sent {
		post(report(fmt.Sprint("made-up-", i)), reportType).wantStatus(http.StatusNoContent)
	}
	s.admin(http.MethodGet, "/metrics", "").wantNotInBody("made-up").
		wantInBody(`caddy_widgets_violations_total{directive="img-src"} 1`).
		wantInBody(fmt.Sprintf(`caddy_widgets_violations_total{directive="other"} %d`, sent))
	s.awaitLog("a browser blocked something")
	if lines := s.logged("a browser blocked something"); lines >= sent {
		t.Errorf("%d reports made %d lines", sent, lines)
	}
}

// These two are brief, since browser/sandbox-examples.test.mjs has the rest.
func checkShimExample(_ *testing.T, s *server) {
	host := "Host: " + scfhash.Shim("example", nil, "") + "-h1.sandbox.localhost"
	s.get(fmt.Sprint("/example/shim.html?origin=http://localhost:", s.httpPort), host).
		wantStatus(http.StatusOK).wantInHeader("Content-Security-Policy", "connect-src 'self' data: blob:;")
}

func checkMCPAppsExample(_ *testing.T, s *server) {
	csp := url.QueryEscape(`{"connectDomains": ["https://api.example.com", "https://other.test"]}`)
	s.get("/mcp-apps?csp="+csp, "Host: "+scfhash.MCP("")+".sandbox.localhost").
		wantStatus(http.StatusOK).wantInHeader("Content-Security-Policy", "connect-src https://api.example.com data: blob:;")
}
