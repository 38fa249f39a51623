package integration_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/internal/doctor"
	"github.com/caddywidgets/caddy-widgets/policy"
)

// doctorFor returns a doctor whose every name leads to a loopback address.
func doctorFor(domain, address string, roots *x509.CertPool) doctor.Doctor {
	return doctor.Doctor{
		Domain: domain, Host: policy.Origin{Scheme: "https", Host: "app.example"}, Roots: roots,
		Resolve: func(context.Context, string) ([]string, error) { return []string{"127.0.0.1"}, nil },
		Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}
}

// wantFault checks that one check fails, with these words. With none, no check may fail.
func wantFault(t *testing.T, d doctor.Doctor, words ...string) {
	t.Helper()
	var faults []string
	findings := d.Run(t.Context())
	for _, f := range findings {
		if f.Status == doctor.Failed {
			faults = append(faults, fmt.Sprintf("%s: %s; %s", f.Check, f.Detail, f.Remedy))
		}
	}
	if len(faults) != min(len(words), 1) {
		t.Errorf("%s: got %+v, want a fault with %q", d.Domain, findings, words)
		return
	}
	for _, word := range words {
		if !strings.Contains(faults[0], word) {
			t.Errorf("%s: no %q in %q", d.Domain, word, faults[0])
		}
	}
}

func TestDoctorNamesEachFaultAndItsRemedy(t *testing.T) {
	t.Parallel()
	const shim = "shim {\nframe_ancestors " + sandboxHost + "\nnetwork none\n}"
	cases := map[string]struct {
		before, blocks string
		fault          []string
	}{
		"good":     {"", sandboxBlocks, nil},
		"one":      {"", shim, nil},
		"neither":  {"", "", []string{"headers: neither", "a shim or mcp_apps block"}},
		"unlisted": {"", "shim {\nframe_ancestors https://other.example\n}", []string{"shim:", "add " + sandboxHost + " to frame_ancestors"}},
		"apps":     {"", "mcp_apps {\nframe_ancestors https://other.example\n}", []string{"mcp_apps:", "may not frame"}},
		"stripped": {"reverse_proxy BEHIND {\nheader_down -Content-Security-Policy\n}", shim, []string{"no Content-Security-Policy", "proxy or CDN"}},
		"leaky":    {"reverse_proxy BEHIND {\nheader_down -Connection-Allowlist\n}", shim, []string{"no Connection-Allowlist"}},
		"cookie":   {"header Set-Cookie a=b", shim, []string{"sets a cookie"}},
		"signin":   {"redir /doctor/* /signin", shim, []string{"status 302", "no sign-in or redirect"}},
		"shadowed": {"respond / home", shim, []string{"other paths"}},
	}
	s := newServer(t)
	var sites string
	for name, c := range cases {
		origins := block("scf_origin", "domain "+name+".test", c.blocks)
		before := strings.Replace(c.before, "BEHIND", loopback(s.httpPort), 1)
		sites += block("https://*."+name+".test", block("route", before, origins)) + block("http://*."+name+".test", origins)
	}
	s.start(s.caddyfile("", sites))
	address, authority := loopback(s.httpsPort), filepath.Join(s.dataHome, "caddy/pki/authorities/local/root.crt")
	pem, err := os.ReadFile(authority)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pem)
	for name, c := range cases {
		eventually(t, "there is a certificate for "+name, func() bool {
			conn, err := tls.Dial("tcp", address, &tls.Config{ServerName: "any." + name + ".test", RootCAs: roots})
			return err == nil && conn.Close() == nil
		})
		wantFault(t, doctorFor(name+".test", address, roots), c.fault...)
	}

	wantFault(t, doctorFor("w.good.test", address, roots), "certificate: the server offers none", "*.w.good.test by DNS challenge")
	wantFault(t, doctorFor("good.test", address, x509.NewCertPool()), "not trusted", "--ca")
	wantFault(t, doctorFor("good.test", loopback(reservePort(t)), roots), "cannot connect", "port 443")

	unresolved := doctorFor("good.test", address, roots)
	unresolved.Resolve = func(context.Context, string) ([]string, error) { return nil, &net.DNSError{Err: "no such host"} }
	wantFault(t, unresolved, "no such host", "record for *.good.test")

	authority = filepath.Join(folderOf(t, files{"root.crt": "\ufeff" + strings.ReplaceAll(string(pem), "\n", "\r\n")}), "root.crt") // as Notepad saves it
	command := []string{"widgets", "doctor", "--connect", address, "--ca", authority, "--host", sandboxHost, "--domain"}
	if output := s.mustRun(append(command, "*.Good.test")...); strings.Count(output, "its headers are intact") != 2 || !strings.Contains(output, "Public Suffix List") {
		t.Errorf("for a good domain it printed:\n%s", output)
	}
	if output, err := s.run(append(command, "cookie.test")...); err == nil || !strings.Contains(output, "Remedy: have any proxy") {
		t.Errorf("for a faulty domain it gave %v:\n%s", err, output)
	}
}

func TestDoctorSeesThatAWildcardCoversOneLabel(t *testing.T) {
	t.Parallel()
	other := httptest.NewTLSServer(http.NotFoundHandler()) // its certificate is for *.example.com
	defer other.Close()
	roots := x509.NewCertPool()
	roots.AddCert(other.Certificate())
	d := doctorFor("w.example.com", other.Listener.Addr().String(), roots)
	wantFault(t, d, "*.example.com, which does not cover *.w.example.com", "one label only")

	statuses := func(domain, host string) string {
		d.Domain, d.Host.Host = domain, host
		findings := d.Run(t.Context())
		return fmt.Sprint(findings[0].Status, " ", findings[1].Status)
	}
	got := []string{statuses("w.example.com", "app.example"), statuses("w.example.com", "app.example.com"), statuses("example", "app.test")}
	if want := "[warning ok warning failed ok ok]"; fmt.Sprint(got) != want {
		t.Errorf("the suffix and site checks gave %q, want %s", got, want)
	}
}
