package integration_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/quic-go/quic-go/http3"
)

// http3Client waits until the server has a certificate for host.
func (s *server) http3Client(host string) client {
	s.t.Helper()
	authority, err := os.ReadFile(s.localAuthority())
	must(s.t, err)
	transport := &http3.Transport{DisableCompression: true, TLSClientConfig: &tls.Config{ServerName: host, RootCAs: x509.NewCertPool()}}
	transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(authority)
	s.t.Cleanup(func() { _ = transport.Close() })
	c := client{t: s.t, address: loopback(s.httpsPort), secure: transport}
	eventually(s.t, "HTTP/3 is answered", func() bool {
		_, err := c.try(http.MethodGet, "/", "")
		return err == nil
	})
	return c
}

func TestWidgetIsServedAndStoppedOverHTTP3(t *testing.T) {
	t.Parallel()
	const host = "Host: widgets.test"
	notes, clock := granted("acme.notes", "storage"), newPackage("globex.clock")
	root := packageRoot(t, clock)
	gate := gateBlock(root, clock.approveLine())
	s := newServer(t)
	s.start(strings.Replace(s.caddyfile("auto_https disable_redirects", consoleSites(gate)+block("https://widgets.test", gate)), "h2c", "h2c h3", 1))
	s.install(notes)
	c := s.http3Client("widgets.test")
	opened, inFolder := s.openSession(notes.id, "u1"), s.addressOf(clock)

	page := c.get(opened.Path, host).wantStatus(http.StatusOK).wantBody(notes.files["index.html"]).
		wantInHeader("Content-Security-Policy", "sandbox allow-scripts").wantHeader("X-Content-Type-Options", "nosniff")
	if page.ProtoMajor != 3 {
		t.Errorf("the page came over %s", page.Proto)
	}
	for name, values := range s.get(opened.Path, host).Header {
		if name != "Date" && name != "Connection" && name != "Etag" { // the ETag covers the policy, which names the scheme
			page.wantHeader(name, strings.Split(strings.ReplaceAll(strings.Join(values, "\n"), "http://", "https://"), "\n")...)
		}
	}
	c.get(opened.Path, host, "If-None-Match: "+page.etag()).wantStatus(http.StatusNotModified)

	c.get(inFolder, host).wantStatus(http.StatusOK).wantBody(clock.files["index.html"])
	writeFiles(t, root, files{clock.id + "/index.html": "unapproved"})
	c.get(inFolder, host).wantStatus(http.StatusConflict).wantNotInBody("unapproved")

	// The watch's headers arrive once it is held, so the revocation comes after that.
	watch, err := c.open(http.MethodPost, "/_widgets/call", rpcBody("session.watch", watchParams("current", opened)), host)
	must(t, err)
	defer watch.Body.Close()
	s.approver().decide("revoke", notes.id).wantStatus(http.StatusOK)
	if news, err := io.ReadAll(watch.Body); !strings.Contains(string(news), `"state":"ended"`) {
		t.Errorf("the watch was answered %q, %v", news, err)
	}
	c.get(opened.Path, host, "If-None-Match: "+page.etag()).wantStatus(http.StatusForbidden)
}
