package main

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/bench/internal/rig"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// What a trial keeps in its node's folder.
const (
	keyFile       = "bench.key"
	catalogFolder = "catalog"
)

// trial is one input at one size, on a node of its own. After a step fails, the others do nothing.
type trial struct {
	*node
	ctx       context.Context
	clientCPU string
	catalog   *httptest.Server
	key       ed25519.PrivateKey // signs the packages and the catalog

	times map[string][]float64 // in milliseconds
	err   error
}

func (b bench) newTrial(ctx context.Context) (*trial, error) {
	n, err := b.newNode()
	if err != nil {
		return nil, err
	}
	t := &trial{node: n, ctx: ctx, clientCPU: b.wrk.CPU, times: map[string][]float64{}}
	if t.key, err = widget.CreateKeyFile(t.path(keyFile)); err != nil {
		return nil, err
	}
	t.catalog = httptest.NewServer(http.FileServer(http.Dir(t.path(catalogFolder))))
	n.consoleLines = fmt.Sprintf("catalog %s/index.json %s", t.catalog.URL, base64.StdEncoding.EncodeToString(widget.PublicKey(t.key)))
	t.check(n.start(ctx))
	return t, nil
}

func (t *trial) close() {
	t.stop()
	t.catalog.Close()
}

func (t *trial) path(name string) string { return filepath.Join(t.dir, name) }

func (t *trial) check(err error) {
	if t.err == nil {
		t.err = err
	}
}

func (t *trial) step(name string, do func() ([]byte, error)) (output []byte) {
	if t.err == nil {
		began := time.Now()
		output, t.err = do()
		t.times[name] = append(t.times[name], 1000*time.Since(began).Seconds())
	}
	return output
}

// route calls a route of the console, as its table writes it, about a widget or its publisher.
func (t *trial) route(name string, id approvals.ID, body ...byte) []byte {
	method, path, _ := strings.Cut(strings.NewReplacer("{id}", string(id), "{name}", id.Publisher()).Replace(name), " ")
	return t.step(name, func() ([]byte, error) { return t.call(t.ctx, method, path, body) })
}

// command runs `caddy widgets` in the node's folder, as an approver of its console.
func (t *trial) command(args ...string) []byte {
	var stderr bytes.Buffer
	process := rig.Pinned(t.ctx, t.clientCPU, append([]string{t.caddy, "widgets"}, args...)...)
	process.Dir, process.Stderr = t.dir, &stderr
	process.Env = append(t.environment(), fmt.Sprintf("CADDY_WIDGETS_CONSOLE=http://%s:%d", consoleHost, t.port), "CADDY_WIDGETS_TOKEN="+approverToken)
	return t.step(args[0], func() ([]byte, error) {
		output, err := process.Output()
		if err != nil {
			err = fmt.Errorf("%s: %w\n%.2000s%.2000s", args[0], err, output, &stderr)
		}
		return output, err
	})
}

// want makes sure that a step did all of its work.
func (t *trial) want(output []byte, text string, times int) {
	if got := bytes.Count(output, []byte(text)); got != times {
		t.check(fmt.Errorf("%q is %d times in %.200q, want %d", text, got, output, times))
	}
}

// signed is a signed package, ready for each way of sending it.
type signed struct {
	approvals.Version
	files fstest.MapFS
	zip   []byte
}

func (t *trial) sign(files fstest.MapFS) signed {
	pkg, signature, err := widget.Sign(files, t.key)
	if t.check(err); err != nil {
		return signed{}
	}
	files[widget.SignatureName] = &fstest.MapFile{Data: signature}
	zip, _, err := pack(files)
	t.check(err)
	return signed{pkg.Version(), files, zip}
}

// save writes a package's folder, and returns its name.
func (t *trial) save(p signed) string {
	t.check(os.CopyFS(t.path(string(p.ID)), p.files))
	return string(p.ID)
}

func (t *trial) upload(p signed) { t.route("POST /api/widgets", "", p.zip...) }

func (t *trial) approve(p signed) {
	t.route("POST /api/widgets/{id}/approve", p.ID, fmt.Appendf(nil, `{"hash": %q, "fingerprint": %q}`, p.Hash, p.Fingerprint)...)
}

func (t *trial) approveByCommand(p signed) {
	t.command("approve", string(p.ID), "--hash", string(p.Hash), "--fingerprint", string(p.Fingerprint))
}
