package devserver

import (
	"archive/zip"
	"bytes"
	"context"
	"io/fs"
	"slices"
	"time"

	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// Source is where the widget comes from: [Files] or a [DevServer].
type Source interface {
	// String returns it as the person wrote it.
	String() string

	// poll reports false if nothing has changed since it last reported true.
	poll(ctx context.Context) (snapshot, bool)
	interval() time.Duration
}

// snapshot is a source at one moment, as a zip to upload.
type snapshot struct {
	manifest widget.Manifest
	zip      []byte
	note     string // for the author, if anything is amiss that does not stop the widget
	err      error
}

// pack zips the files of a package with the probe in its pages. The signature would no longer fit, and is left out.
func pack(pkg *widget.Package, read func(path string) ([]byte, error)) snapshot {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	add := func(path string) error {
		content, err := read(path)
		if err != nil {
			return err
		}
		isEntry := slices.ContainsFunc(pkg.Manifest.Contributes.Panes, func(pane widget.Pane) bool { return pane.Entry == path })
		if isEntry && pkg.Manifest.Kind == widget.KindSandboxed {
			content = withProbe(content)
		}
		// In a top folder, so that no name of the package is taken for something that a zip tool added.
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: "package/" + path, Method: zip.Store})
		if err == nil {
			_, err = entry.Write(content)
		}
		return err
	}
	for _, file := range pkg.Files {
		if err := add(file.Path); err != nil {
			return snapshot{err: err}
		}
	}
	err := archive.Close()
	return snapshot{manifest: pkg.Manifest, zip: packed.Bytes(), err: err}
}

// packFS checks a package as an upload is checked, and packs it.
func packFS(fsys fs.FS) snapshot {
	pkg, err := widget.Read(fsys)
	if err != nil {
		return snapshot{err: err}
	}
	return pack(pkg, func(path string) ([]byte, error) { return fs.ReadFile(fsys, path) })
}
