package integration_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/caddywidgets/caddy-widgets/scfhash"
)

const (
	labelOfAcme = "qivthlmhyfekbiqklot42xv4vj"
	onAcme      = "Host: " + labelOfAcme + ".w.test"
)

func onOriginOf(id string) string { return "Host: " + scfhash.Publisher(id) + ".w.test" }

func originsOnTestDomain(lines ...string) string {
	return block("scf_origin", append(lines, "domain w.test")...)
}

func TestOnlyAKnownLabelReachesLaterHandlers(t *testing.T) {
	t.Parallel()
	root := folderOf(t, files{"Acme/a": "", "a b.c/a": "", "{env.HOME}/a": "", ".hidden/a": "", "file": ""})
	s := serve(t, originsOnTestDomain("root "+root, "publisher acme", "publisher münchen")+
		"respond \"{scf.publisher} {scf.label}\"\n"+block("handle_errors", "respond handled"))
	for id, label := range map[string]string{
		"acme": labelOfAcme, "Acme": "g4bwzwhzorwtguby5sus7cttvz", "münchen": "65obox2vfsfsx5do6szif3tyfs",
		"a b.c": scfhash.Publisher("a b.c"), "{env.HOME}": scfhash.Publisher("{env.HOME}"),
	} {
		for _, host := range []string{label + ".w.test", strings.ToUpper(label) + ".W.Test:8443"} {
			s.get("/", "Host: "+host).wantBody(id+" "+label).wantPolicy("default-src 'self'").
				wantHeader("Origin-Agent-Cluster", "?1").wantHeader("Referrer-Policy", "strict-origin")
		}
	}
	for _, host := range []string{
		"w.test", "acme.w.test", "127.0.0.1", labelOfAcme, labelOfAcme + "w.test", labelOfAcme + ".w.test.evil.test",
		"a." + labelOfAcme + ".w.test", labelOfAcme + ".a.w.test", labelOfAcme + "a.w.test", labelOfAcme[:25] + ".w.test",
		scfhash.Publisher("unknown") + ".w.test", scfhash.Publisher(".hidden") + ".w.test", scfhash.Publisher("file") + ".w.test",
	} {
		s.get("/", "Host: "+host, "X-Forwarded-"+onAcme).wantStatus(http.StatusNotFound).wantInBody("no publisher").wantPolicy("default-src 'self'")
	}
}

func TestPublisherFoldersComeAndGoWithNoReload(t *testing.T) {
	t.Parallel()
	root := filepath.Join(t.TempDir(), "later")
	s := serve(t, originsOnTestDomain("root "+root)+"remote_components")
	for _, id := range []string{"a", "b", "c"} {
		s.get("/", onOriginOf(id)).wantInBody("no publisher")
		writeFiles(t, root, files{id + "/index.html": sourcePage(id)})
		s.get("/", onOriginOf(id)).wantBody(servedPage(id))
	}
	must(t, os.RemoveAll(filepath.Join(root, "c")))
	s.get("/", onOriginOf("c")).wantStatus(http.StatusNotFound)
	eventually(t, "the publisher is unknown", func() bool { return strings.Contains(s.get("/", onOriginOf("c")).body, "no publisher") })
}

func TestOnePublisherNeverReachesAnothersFiles(t *testing.T) {
	t.Parallel()
	root := folderOf(t, files{"acme/own.txt": "own", "acme/.env": "secret", "acme2/secret.txt": "secret", "acme2/own.txt": "theirs"})
	acme := filepath.Join(root, "acme")
	linkIn(t, acme, "file.txt", "../acme2/secret.txt")
	linkIn(t, acme, "folder", filepath.Join(root, "acme2"))
	linkIn(t, acme, "own.txt.gz", "../acme2/secret.txt")
	must(t, unix.Mkfifo(filepath.Join(acme, "pipe"), 0o600))
	private := []string{"/file.txt", "/folder/secret.txt", "/.env"}
	sidecars := block("file_server", "precompressed gzip")

	s := serve(t, "root * "+acme+"\n"+sidecars)
	for _, path := range private {
		s.get(path).wantBody("secret")
	}
	s.get("/own.txt", "Accept-Encoding: gzip").wantBody("secret")

	for _, handlers := range []string{
		"remote_components", sidecars, "remote_components\nfile_server browse", "try_files {path} =404\nfile_server",
		fromRoot(root + "/{scf.publisher}"), block("file_server", "root "+root+"/{scf.publisher}"),
		block("handle", originsOnTestDomain("root "+root), "file_server"), "file_server # in roots of their own",
	} {
		outer := originsOnTestDomain("root "+root, "publisher folderless")
		if strings.HasPrefix(handlers, "handle") {
			outer = originsOnTestDomain("publisher acme", "publisher acme2")
		} else if strings.HasSuffix(handlers, "their own") {
			outer = originsOnTestDomain(block("publisher acme", "root "+acme), block("publisher acme2", "root "+acme+"2"), "publisher folderless")
		}
		s.reload(s.site("root * " + root + "\n" + outer + handlers))
		s.get("/own.txt", onOriginOf("acme2")).wantBody("theirs")
		s.get("/own.txt", onAcme, "Accept-Encoding: gzip").wantBody("own")
		for _, path := range append(private, "/folder/", "/pipe", "/secret.txt", "/acme2/secret.txt", "/../acme2/secret.txt", "/..%2facme2/secret.txt") {
			s.get(path, onAcme).wantStatus(http.StatusNotFound)
			s.get(path, onOriginOf("folderless")).wantStatus(http.StatusNotFound)
		}
	}
}

func TestPublishersFolderStandsInFrontOfAnApplication(t *testing.T) {
	t.Parallel()
	app := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		answer(w, http.StatusOK, sourcePage(r.Method+" "+r.Header.Get("Publisher")), "Content-Type: text/html")
	})
	origins := originsOnTestDomain(block("publisher acme", "root "+folderOf(t, files{"a.html": sourcePage("file")})), "publisher folderless")
	s := serve(t, origins+fromRoot(folderOf(t, files{"a.html": sourcePage("shared")}))+block("reverse_proxy /app "+app, "header_up Publisher {scf.publisher}"))
	s.get("/a.html", onAcme).wantBody(servedPage("file"))
	s.get("/a.html", onOriginOf("folderless")).wantBody(servedPage("shared"))
	s.get("/app", onAcme, "Publisher: forged").wantBody(servedPage("GET acme")).wantPolicy("default-src 'self'")
	s.do(http.MethodPost, "/app", onAcme).wantBody(servedPage("POST acme"))
	s.get("/missing", onAcme).wantStatus(http.StatusNotFound).wantPolicy("default-src 'self'")
	s.do(http.MethodPost, "/a.html", onAcme).wantStatus(http.StatusMethodNotAllowed)
}

func TestEachSettingComesFromTheNearestBlock(t *testing.T) {
	t.Parallel()
	root := folderOf(t, files{"acme/a.txt": "a", "bare/a.txt": "a", "other/a.txt": "a"})
	s := serve(t, originsOnTestDomain("root "+root, "network https://origin.test", "resources https://origin-cdn.test",
		block("publisher acme", "network https://acme.test"), block("publisher bare", "network public", "inline_code off", "frame_ancestors any"))+
		block("remote_components", "network none", "resources https://unused.test", "frame_ancestors https://host.test"))
	for id, network := range map[string]string{"acme": "https://acme.test", "other": "https://origin.test"} {
		for _, path := range []string{"/a.txt", "/missing", "/rc-runtime.js"} {
			s.get(path, onOriginOf(id)).wantPolicy("connect-src " + network + " data: blob:;").wantPolicy("frame-ancestors https://host.test").
				wantPolicy("default-src 'self' https://origin-cdn.test 'unsafe-inline' 'unsafe-eval' data: blob:;")
		}
	}
	s.get("/a.txt", onOriginOf("bare")).wantHeader(cspHeader, "default-src 'self' https://origin-cdn.test; "+publicCSP)
}

func TestServiceWorkerNeedsLeaveOnItsOwnPath(t *testing.T) {
	t.Parallel()
	const worker = "Service-Worker: script"
	s := serve(t, originsOnTestDomain("publisher acme", block("publisher trusted", "unsafe_service_workers"))+"respond worker")
	s.get("/", onOriginOf("trusted"), worker).wantStatus(http.StatusOK)
	s.get("/", onAcme, worker).wantStatus(http.StatusForbidden)

	s.reload(s.site(originsOnTestDomain("publisher acme") + block("remote_components /allowed/*", "unsafe_service_workers") +
		"error /error 404\nrespond worker\n" + block("handle_errors", "respond worker 200")))
	s.get("/allowed/", onAcme, worker).wantStatus(http.StatusOK)
	s.get("/error", onAcme).wantStatus(http.StatusOK)
	s.get("/other", onAcme, worker).wantStatus(http.StatusForbidden)
	s.get("/error", onAcme, worker).wantStatus(http.StatusForbidden)
}

func TestPublishersCookiesLoseTheirDomain(t *testing.T) {
	t.Parallel()
	cookies := []string{"a=1; Domain=w.test; Path=/", "domain=2;DOMAIN = .w.test;Secure; domain=test"}
	app := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Set-Cookie"] = cookies
		w.WriteHeader(http.StatusEarlyHints)
		answer(w, http.StatusOK, "a", "Content-Type: text"+r.URL.Path)
	})
	s := serve(t, "remote_components\nreverse_proxy "+app)
	s.get("/html").wantHeader("Set-Cookie", cookies...)
	for _, wrapper := range []string{"", "remote_components"} {
		s.reload(s.site(originsOnTestDomain("publisher acme") + wrapper + "\nreverse_proxy " + app))
		for _, path := range []string{"/html", "/plain"} {
			res := s.get(path, onAcme).wantHeader("Set-Cookie", "a=1; Path=/", "domain=2;Secure")
			if len(res.interim) != 1 || res.interim[0].header.Get("Set-Cookie") != "a=1; Path=/" {
				res.errorf("interim responses %v, want one with a host-only cookie", res.interim)
			}
		}
	}
}

func TestWhatStaysSharedIsLoggedOnce(t *testing.T) {
	t.Parallel()
	const sameSite, noSuffix = "a host is on the same site", "not on the Public Suffix List"
	s := serve(t, block("scf_origin", "domain github.io", "frame_ancestors https://app.example.com"))
	if s.logged(sameSite)+s.logged(noSuffix) != 0 {
		t.Error("a public suffix and a host on another site were warned of")
	}
	for range 2 {
		s.reload(s.site(block("scf_origin", "domain w.example.com", block("publisher acme", "opaque"), "frame_ancestors https://app.example.com") +
			block("remote_components", "frame_ancestors https://app.example.com")))
	}
	if s.logged(sameSite) != 1 || s.logged(noSuffix) != 1 {
		t.Errorf("the warnings came %d and %d times, want each once", s.logged(sameSite), s.logged(noSuffix))
	}
}

func TestCertificatesAreOnlyForKnownPublishers(t *testing.T) {
	t.Parallel()
	root := folderOf(t, files{"acme/a": ""})
	s := newServer(t)
	s.start(s.caddyfile(block("on_demand_tls", "permission scf_origin"),
		block("https://", block("tls internal", "on_demand"), originsOnTestDomain("root "+root), "remote_components")))
	authority, err := os.ReadFile(filepath.Join(s.dataHome, "caddy/pki/authorities/local/root.crt"))
	must(t, err)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(authority)
	handshake := func(name string) error {
		conn, err := tls.Dial("tcp", loopback(s.httpsPort), &tls.Config{ServerName: name, RootCAs: trusted})
		if err != nil {
			return err
		}
		return conn.Close()
	}

	must(t, handshake(labelOfAcme+".w.test"))
	later := scfhash.Publisher("later") + ".w.test"
	for _, name := range []string{later, "w.test", "acme.w.test", "a." + labelOfAcme + ".w.test", labelOfAcme + ".other.test"} {
		if handshake(name) == nil {
			t.Errorf("%s got a certificate", name)
		}
	}
	writeFiles(t, root, files{"later/a": ""})
	must(t, handshake(later))
}
