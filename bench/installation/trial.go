package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing/fstest"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/bench/internal/rig"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

const user = "ada"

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
	servers   []*httptest.Server
	key       ed25519.PrivateKey // signs the packages and the catalog

	times map[string][]float64 // in milliseconds
	err   error
}

func (b bench) newTrial(ctx context.Context) (*trial, error) {
	n, err := b.newNode()
	if err != nil {
		return nil, err
	}
	t := &trial{node: n, ctx: ctx, clientCPU: b.loadCPU, times: map[string][]float64{}}
	if t.key, err = widget.CreateKeyFile(t.path(keyFile)); err != nil {
		return nil, err
	}
	catalog := httptest.NewServer(http.FileServer(http.Dir(t.path(catalogFolder))))
	t.servers = append(t.servers, catalog)
	n.consoleLines = fmt.Sprintf("catalog %s/index.json %s", catalog.URL, base64.StdEncoding.EncodeToString(widget.PublicKey(t.key)))
	t.check(n.start(ctx))
	return t, nil
}

func (t *trial) close() {
	t.stop()
	for _, server := range t.servers {
		server.Close()
	}
}

// restart is for a config that has changed.
func (t *trial) restart() {
	t.stop()
	t.check(t.start(t.ctx))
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

// code is a name as the table shows it.
func code(name string) string { return "`" + name + "`" }

// route calls a route of the console, as its table writes it, about a widget, its publisher or the user.
func (t *trial) route(name string, id approvals.ID, body ...byte) []byte {
	method, path, _ := strings.Cut(strings.NewReplacer("{id}", string(id), "{name}", id.Publisher(), "{user}", user).Replace(name), " ")
	return t.step(code(name), func() ([]byte, error) { return t.call(t.ctx, method, path, body) })
}

func (t *trial) download(p signed) {
	t.step(code("GET /api/widgets/{id}/versions/{hash}"), func() ([]byte, error) {
		return t.call(t.ctx, http.MethodGet, fmt.Sprint("/api/widgets/", p.ID, "/versions/", p.Hash), nil)
	})
}

// session returns a token of the user's, for the first small package.
func (t *trial) session() string {
	token, err := t.openSession(t.ctx, user)
	t.check(err)
	return token
}

func (t *trial) rpc(token, method, params string) []byte {
	return t.rpcAs(code(method), token, method, params)
}

func (t *trial) rpcAs(name, token, method, params string) []byte {
	body := rpc(method, params)
	return t.step(name, func() ([]byte, error) { return t.ask(t.ctx, token, body) })
}

// load gets a file as a browser would, and returns its Link header.
func (t *trial) load(name, host, path, destination string) []byte {
	return t.step(name, func() ([]byte, error) {
		req, err := http.NewRequestWithContext(t.ctx, http.MethodGet, t.url(path), nil)
		if err != nil {
			return nil, err
		}
		req.Host, req.Header = host, rig.BrowserHeader(destination)
		res, err := client.Do(req)
		if err != nil {
			return nil, err
		}
		defer res.Body.Close()
		if _, err = io.Copy(io.Discard, res.Body); res.StatusCode != http.StatusOK {
			err = fmt.Errorf("%s: status %d", name, res.StatusCode)
		}
		return []byte(strings.Join(res.Header["Link"], ",")), err
	})
}

// newCommand is `caddy widgets` in the node's folder, as an approver of its console.
func (t *trial) newCommand(args ...string) *exec.Cmd {
	process := rig.Pinned(t.ctx, t.clientCPU, append([]string{t.caddy, "widgets"}, args...)...)
	process.Dir = t.dir
	process.Env = append(t.environment(), fmt.Sprintf("CADDY_WIDGETS_CONSOLE=http://%s:%d", consoleHost, t.port), "CADDY_WIDGETS_TOKEN="+approverToken)
	return process
}

// develop times the dev command until it prints the address of its page.
func (t *trial) develop(folder string) {
	process := t.newCommand("dev", folder, "--port", "0")
	output, err := process.StdoutPipe()
	t.check(err)
	t.step(code("dev"), func() ([]byte, error) {
		if err := process.Start(); err != nil {
			return nil, err
		}
		return bufio.NewReader(output).ReadBytes('\n')
	})
	if process.Process != nil {
		t.check(errors.Join(process.Process.Signal(os.Interrupt), process.Wait()))
	}
}

func (t *trial) command(args ...string) []byte {
	var stderr bytes.Buffer
	process := t.newCommand(args...)
	process.Stderr = &stderr
	return t.step(code(args[0]), func() ([]byte, error) {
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
