package widget

import (
	"bytes"
	"crypto/ed25519"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestMain(m *testing.M) {
	// Property tests repeat exactly, unless the command line gives another seed.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

const notesManifest = `{
  "manifestVersion": 1,
  "id": "acme.notes",
  "name": "Café notes",
  "version": "1.0.0",
  "permissions": ["storage"],
  "contributes": {"panes": [{"name": "main", "label": "Notes"}]}
}
`

var testKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{7}, ed25519.SeedSize))

// notes returns a valid package, with pairs of path and content laid over it.
func notes(pairs ...string) fstest.MapFS {
	pairs = append([]string{ManifestName, notesManifest, "index.html", "<h1>Notes</h1>", "js/app.js", "start()"}, pairs...)
	fsys := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		fsys[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return fsys
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

func mustRead(t failer, fsys fs.FS) *Package {
	t.Helper()
	pkg, err := Read(fsys)
	must(t, err)
	return pkg
}

func wantError(t failer, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func signed(t failer, fsys fstest.MapFS) fstest.MapFS {
	t.Helper()
	_, signature, err := Sign(fsys, testKey)
	must(t, err)
	fsys[SignatureName] = &fstest.MapFile{Data: signature}
	return fsys
}

// onDisk copies a package to a new folder, and opens it as the server does.
func onDisk(t *testing.T, fsys fs.FS) (string, fs.FS) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "acme.notes")
	must(t, os.CopyFS(dir, fsys))
	root, err := os.OpenRoot(dir)
	must(t, err)
	t.Cleanup(func() { root.Close() })
	return dir, root.FS()
}
