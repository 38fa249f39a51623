package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/bench/internal/rig"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

var smallPage = strings.Repeat("<p>A line of the widget's page.\n", 64)

func smallID(i int) string { return fmt.Sprintf("publisher%d.widget%d", i/10, i) }

func smallPackage(i int) fstest.MapFS {
	return fstest.MapFS{
		"widget.json": {Data: fmt.Appendf(nil, `{"manifestVersion": 1, "id": %q, "name": "A widget", "version": "1.0.0",
			"permissions": ["storage"], "contributes": {"panes": [{"name": "main", "label": "Main"}]}}`, smallID(i))},
		"index.html": {Data: []byte(smallPage)},
		"app.js":     {Data: fmt.Appendf(nil, "console.log(%d)", i)},
	}
}

// withPermissions is the first small package, which asks for these in place of storage.
func withPermissions(permissions ...string) fstest.MapFS {
	files := smallPackage(0)
	manifest := files[widget.ManifestName]
	manifest.Data = bytes.Replace(manifest.Data, []byte("storage"), []byte(strings.Join(permissions, `", "`)), 1)
	return files
}

// minified returns about so many bytes of code on one line.
func minified(size, seed int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	var code strings.Builder
	for code.Len() < size {
		a, b := 'a'+random.IntN(13), 'n'+random.IntN(13)
		fmt.Fprintf(&code, `function f%x(%c,%c){return %[2]c.field%[4]d?%[3]c("text %[5]d"):%[2]c+%[6]d}`, code.Len(), a, b, random.IntN(500), random.IntN(1e6), random.IntN(99))
	}
	return code.String()
}

// filler returns a source of random hex digits, which a zip packs to about half.
func filler(size int) func() []byte {
	source, random := rand.NewChaCha8([32]byte{}), make([]byte, size/2)
	return func() []byte {
		_, _ = source.Read(random) // it never fails
		return fmt.Appendf(nil, "%x", random)
	}
}

func largePackage(i int) fstest.MapFS {
	const size = 50_000_000
	files := smallPackage(i)
	count := widget.MaxFiles - len(files)
	next := filler(size / count)
	for n := range count {
		files[fmt.Sprintf("assets/%d/%d.txt", n/100, n)] = &fstest.MapFile{Data: next()}
	}
	return files
}

func pack(files fstest.MapFS) ([]byte, approvals.Hash, error) {
	var zip bytes.Buffer
	pkg, err := widget.Pack(&zip, files)
	if err != nil {
		return nil, "", err
	}
	return zip.Bytes(), pkg.Hash, nil
}

func (b bench) newNode() (*node, error) {
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return nil, err
	}
	return b.nodeIn(dir, b.serverCPU)
}

func (b bench) nodeIn(dir, cpu string) (*node, error) {
	port, err := rig.FreePort()
	return &node{caddy: b.caddy, cpu: cpu, dir: dir, port: port}, err
}

// withFolders starts a node whose widgets are folders, each with an approve line.
func (b bench) withFolders(ctx context.Context, widgets int) (*node, error) {
	n, err := b.newNode()
	if err != nil {
		return nil, err
	}
	lines := []string{"root packages"}
	for i := range widgets {
		files := smallPackage(i)
		pkg, err := widget.Read(files)
		if err != nil {
			return nil, err
		}
		if err := os.CopyFS(filepath.Join(n.dir, "packages", smallID(i)), files); err != nil {
			return nil, err
		}
		lines = append(lines, fmt.Sprint("approve ", smallID(i), " ", pkg.Hash))
	}
	n.gateLines = strings.Join(lines, "\n")
	return n, n.start(ctx)
}

// withUploads starts a node, and uploads and approves its widgets through the console.
func (b bench) withUploads(ctx context.Context, widgets int) (*node, error) {
	n, err := b.newNode()
	if err != nil {
		return nil, err
	}
	err = n.start(ctx)
	for i := 0; i < widgets && err == nil; i++ {
		err = n.installSmall(ctx, i)
	}
	if err != nil {
		n.stop()
	}
	return n, err
}

func (n *node) installSmall(ctx context.Context, i int) error {
	return n.install(ctx, smallID(i), smallPackage(i))
}

func (n *node) install(ctx context.Context, id string, files fstest.MapFS) error {
	zip, hash, err := pack(files)
	if err == nil {
		_, err = n.call(ctx, http.MethodPost, "/api/widgets", zip)
	}
	if err == nil {
		_, err = n.call(ctx, http.MethodPost, "/api/widgets/"+id+"/approve", fmt.Appendf(nil, `{"hash": %q, "fingerprint": ""}`, hash))
	}
	return err
}
