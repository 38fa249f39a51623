package integration_test

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// The console has this host to itself. The gate answers for every other.
const consoleHost = "console.test"

// The tokens that consoleBlock admits, as "reviewer", "ci" and "app".
const (
	reviewerToken = "the-token-of-the-reviewer"
	ciToken       = "the-token-of-ci"
	hostToken     = "the-token-of-the-host"
)

// consoleBlock returns a widget_console directive with one credential of each role.
func consoleBlock(lines ...string) string {
	return fmt.Sprintf("widget_console {\napprover reviewer %x\napi_key ci %x\nhost_key app %x\n%s\n}\n",
		sha256.Sum256([]byte(reviewerToken)), sha256.Sum256([]byte(ciToken)), sha256.Sum256([]byte(hostToken)), strings.Join(lines, "\n"))
}

// consoleSites returns two sites for caddyfile: a console, and the gate's directives for any other host.
func consoleSites(gate string, consoleLines ...string) string {
	return "http://" + consoleHost + " {\n" + consoleBlock(consoleLines...) + "}\nhttp:// {\n" + gate + "\n}\n"
}

// serveConsole starts a console beside a gate, such as "widget_approval" or a gateBlock.
func serveConsole(t *testing.T, gate string, consoleLines ...string) *server {
	t.Helper()
	s := newServer(t)
	s.start(s.caddyfile("", consoleSites(gate, consoleLines...)))
	return s
}

// caller calls the console's API with one credential.
type caller struct {
	client
	headers []string
}

func (s *server) approver() caller { return s.caller("Authorization: Bearer " + reviewerToken) }
func (s *server) apiKey() caller   { return s.caller("Authorization: Bearer " + ciToken) }
func (s *server) hostKey() caller  { return s.caller("Authorization: Bearer " + hostToken) }

// caller sends these headers with each call.
func (s *server) caller(headers ...string) caller {
	return caller{s.client(s.t), append([]string{"Host: " + consoleHost}, headers...)}
}

func (c caller) call(method, target, body string, headers ...string) *response {
	c.t.Helper()
	return c.send(method, target, body, slices.Concat(c.headers, headers)...)
}

// tryCall is call for a request that may fail, or for another goroutine.
func (c caller) tryCall(method, target, body string) (*response, error) {
	return c.try(method, target, body, c.headers...)
}

func (c caller) upload(p widgetPackage) *response {
	c.t.Helper()
	return c.call(http.MethodPost, "/api/widgets", p.zip())
}

// approve approves exactly p: its hash and its signer.
func (c caller) approve(p widgetPackage) *response {
	c.t.Helper()
	return c.call(http.MethodPost, "/api/widgets/"+p.id+"/approve", p.seen())
}

// decide sends a decline, revoke, disable or enable.
func (c caller) decide(action, id string) *response {
	c.t.Helper()
	return c.call(http.MethodPost, "/api/widgets/"+id+"/"+action, "")
}

// read decodes the answer to a GET, which must succeed.
func (c caller) read(target string, into any) {
	c.t.Helper()
	c.call(http.MethodGet, target, "").wantStatus(http.StatusOK).decode(into)
}

func (c caller) widget(id string) (w listedWidget) {
	c.t.Helper()
	c.read("/api/widgets/"+id, &w)
	return w
}

func (r *response) decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.body), into); err != nil {
		r.t.Fatalf("%s: status %d, body %.300q: %v", r.asked, r.StatusCode, r.body, err)
	}
}

// install uploads and approves a package, and returns its address.
func (s *server) install(p widgetPackage) string {
	s.t.Helper()
	s.apiKey().upload(p).wantStatus(http.StatusCreated)
	var w listedWidget
	s.approver().approve(p).wantStatus(http.StatusOK).decode(&w)
	if w.Running == nil {
		s.t.Fatalf("%s is %q because %q, want it to run", p.id, w.State, w.Error)
	}
	return w.Running.Path
}

func (s *server) installStoppingOpenCopies(p widgetPackage) {
	s.t.Helper()
	s.apiKey().upload(p).wantStatus(http.StatusCreated)
	s.approver().call(http.MethodPost, "/api/widgets/"+p.id+"/approve", p.seenStoppingOpenCopies()).wantStatus(http.StatusOK)
}

func (p widgetPackage) seenStoppingOpenCopies() string {
	return strings.Replace(p.seen(), "{", `{"stop_open_copies": true, `, 1)
}

// seen returns the body of an approval of p.
func (p widgetPackage) seen() string {
	var fingerprint approvals.Fingerprint
	var signature struct{ PublicKey []byte }
	if json.Unmarshal([]byte(p.files["widget.sig"]), &signature) == nil {
		fingerprint = approvals.FingerprintOf(signature.PublicKey)
	}
	return fmt.Sprintf(`{"hash": %q, "fingerprint": %q}`, p.hash(), fingerprint)
}

// zip returns the package as a zip, with the manifest at its top.
func (p widgetPackage) zip() string { return p.zipWith(func(*zip.Writer) {}) }

// zipWith lets more add entries after the package's own.
func (p widgetPackage) zipWith(more func(*zip.Writer)) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		file, _ := archive.Create(name) // writing to memory cannot fail
		_, _ = io.WriteString(file, p.files[name])
	}
	more(archive)
	_ = archive.Close()
	return out.String()
}
