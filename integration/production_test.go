package integration_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/scfhash"
)

// production runs the config of docs/production.md, with ports and folders of its own.
type production struct {
	*server
	socket      string
	metricsPort int
}

// codeBlocks returns a page's fenced blocks in one language.
func codeBlocks(page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func serveProduction(t *testing.T, page string) production {
	t.Helper()
	sockets, err := os.MkdirTemp("", "") // that of the test is too long for a socket
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(sockets) })
	p := production{newServer(t), filepath.Join(sockets, "admin.sock"), reservePort(t)}
	p.env = []string{
		fmt.Sprintf("REVIEWER_SHA256=%x", sha256.Sum256([]byte(reviewerToken))),
		fmt.Sprintf("CI_SHA256=%x", sha256.Sum256([]byte(ciToken))),
		fmt.Sprintf("HOST_SHA256=%x", sha256.Sum256([]byte(hostToken))),
	}
	// Caddy's own authority stands in for the DNS challenge, which needs a plugin.
	caddyfile := regexp.MustCompile(`(?m)^\s*dns .*$`).ReplaceAllString(codeBlocks(page, "caddyfile")[0], "issuer internal")
	p.start(strings.NewReplacer(
		"admin unix//run/caddy/admin.sock", fmt.Sprintf(
			"http_port %d\nhttps_port %d\ndefault_bind 127.0.0.1\nlocal_certs\nskip_install_trust\nservers {\nprotocols h1 h2\n}\nadmin unix/%s",
			p.httpPort, p.httpsPort, p.socket),
		"/srv/publishers", folderOf(t, files{"acme/index.html": "A page from acme."}),
		":9180", fmt.Sprint(":", p.metricsPort),
	).Replace(caddyfile))
	eventually(t, "each site has its certificate", func() bool { return p.logged("certificate obtained successfully") == 3 })
	return p
}

// https sends a request with the approver's token, once the certificate is in use.
func (p production) https(method, address, body string) *response {
	p.t.Helper()
	res := &response{t: p.t, asked: method + " " + address}
	eventually(p.t, res.asked+" is answered", func() bool {
		req, err := http.NewRequestWithContext(p.t.Context(), method, address, strings.NewReader(body))
		must(p.t, err)
		req.Header.Set("Authorization", "Bearer "+reviewerToken)
		res.Response, err = p.httpsClient(p.httpsPort).Do(req) //nolint:bodyclose // it is, below
		return err == nil
	})
	defer res.Body.Close()
	content, err := io.ReadAll(res.Body)
	must(p.t, err)
	res.body = string(content)
	return res
}

func (p production) shell(script string) {
	p.t.Helper()
	cmd := exec.Command("sh", "-ec", strings.NewReplacer("caddy widgets", caddyBinary+" widgets", "/etc/caddy/", "").Replace(script))
	cmd.Dir, cmd.Env = p.dir, p.command(p.t.Context()).Env
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (p production) wantPrivate(path string) {
	p.t.Helper()
	info, err := os.Stat(path)
	must(p.t, err)
	if mode := info.Mode().Perm(); mode != fs.FileMode(0o600) {
		p.t.Errorf("%s has the mode %o, want 600", path, mode)
	}
}

func TestDocsOnProductionHold(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("../docs/production.md")
	must(t, err)
	page := string(source)
	p := serveProduction(t, page)
	const api = "https://console.example/api/widgets"

	p.https(http.MethodGet, "https://"+scfhash.Publisher("acme")+".usercontent.example/", "").wantInBody("A page from acme.")
	p.mustRun("widgets", "doctor", "--domain", "usercontent.example", "--host", "https://app.example",
		"--connect", loopback(p.httpsPort), "--ca", p.localAuthority())

	notes := newPackage("acme.notes")
	p.https(http.MethodPost, api, notes.zip()).wantStatus(http.StatusCreated)
	var w listedWidget
	p.https(http.MethodPost, api+"/acme.notes/approve", notes.seen()).wantStatus(http.StatusOK).decode(&w)
	address := "https://widgets.example" + w.Running.Path
	client{t: t, address: loopback(p.metricsPort)}.get("/metrics", "Host: localhost").
		wantInBody(`caddy_widgets_decisions_total{action="approve",installation="default"} 1`)

	p.wantPrivate(p.socket)
	if list := p.mustRun("widgets", "list", "--config", "Caddyfile"); !strings.Contains(list, address) {
		t.Errorf("the list is %q, want %s in it", list, address)
	}
	p.mustRun("reload", "--force", "--config", "Caddyfile")

	backup, restore := codeBlocks(page, "sh")[0], codeBlocks(page, "sh")[1]
	p.shell(backup)
	p.wantPrivate(filepath.Join(p.dir, "widgets.jsonl.gz"))
	p.https(http.MethodDelete, api+"/acme.notes", "").wantStatus(http.StatusOK)
	p.https(http.MethodGet, address, "").wantStatus(http.StatusForbidden)
	p.shell(restore)
	eventually(t, "the node follows the restore", func() bool { return p.https(http.MethodGet, address, "").body == notes.files["index.html"] })
}
