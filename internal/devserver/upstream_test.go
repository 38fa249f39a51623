package devserver

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

func FuzzADevServersAddressIsAFolderOnTheHostThatWasGiven(f *testing.F) {
	for _, address := range []string{"http://localhost:5173", "HTTPS://[::1]/a%20b/index.html?c#d", "http://localhost//a.test/..", "http://a@localhost", "localhost:5173"} {
		f.Add(address)
	}
	f.Fuzz(func(t *testing.T, address string) {
		server, err := NewDevServer(address)
		if err != nil {
			return
		}
		given, _ := url.Parse(address) // it was accepted
		manifest, err := url.Parse(server.String() + widget.ManifestName)
		if err != nil || manifest.Scheme != given.Scheme || manifest.Host != given.Host || !strings.HasSuffix(manifest.Path, "/"+widget.ManifestName) {
			t.Fatalf("%q was read as %q", address, server)
		}
	})
}

// What the page shows of a manifest, such as its permissions, must be what the installation enforces.
func FuzzADevServersManifestIsUploadedAsItIsShown(f *testing.F) {
	const start = `{"manifestVersion": 1, "id": "acme.notes", "name": "Notes", "version": "1.0.0", `
	f.Add("\ufeff" + start + `"permissions": ["storage"], "contributes": {"panes": [{"name": "main", "label": "A", "entry": "./a/b.html"}]}}`)
	f.Add(start + `"kind": "trusted", "entry": "main.js", "contributes": {"panes": [{"name": "main", "label": "A"}]}}`)
	f.Add(start + `"entry": "../a.html", "contributes": {"panes": [{"name": "main", "label": "A", "entry": "widget.json"}]}}`)
	f.Add(start + `"entry": "index.js/a.html", "contributes": {"panes": [{"name": "main", "label": "A"}]}}`)
	f.Fuzz(func(t *testing.T, manifest string) {
		packed := packManifest([]byte(manifest))
		if packed.err != nil {
			return
		}
		archive, err := zip.NewReader(bytes.NewReader(packed.zip), int64(len(packed.zip)))
		if err != nil {
			t.Fatal(err)
		}
		folder, _ := fs.Sub(archive, "package") // the name is valid
		if pkg, err := widget.Read(folder); err != nil || !reflect.DeepEqual(pkg.Manifest, packed.manifest) {
			t.Fatalf("%q is uploaded as %+v, %v", manifest, pkg, err)
		}
	})
}
