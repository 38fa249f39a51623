package devserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/internal/stamp"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// Files is a folder or a zip.
type Files struct {
	Path string

	// Open is called anew for each look, since a build may replace the folder itself.
	Open func() (Package, error)

	seen, loaded string // fingerprints
}

// Package is a folder or a zip that is open.
type Package interface {
	fs.FS
	io.Closer
}

func (f *Files) String() string { return f.Path }

func (*Files) interval() time.Duration { return 80 * time.Millisecond }

// poll waits until two looks agree, so that a save or a build under way is not taken for its result.
func (f *Files) poll(context.Context) (snapshot, bool) {
	previous := f.seen
	f.seen = f.fingerprint()
	if f.seen == f.loaded || f.seen != previous && f.loaded != "" {
		return snapshot{}, false
	}
	f.loaded = f.seen
	var found snapshot
	if err := f.with(func(fsys fs.FS) error {
		found = packFS(fsys)
		if folder, ok := fsys.(*workingFolder); ok {
			found.note = folder.note()
		}
		return nil
	}); err != nil {
		found.err = err
	}
	return found, true
}

// fingerprint changes whenever the package does, and reads no file.
func (f *Files) fingerprint() string {
	var text strings.Builder
	add := func(path string) {
		now, err := stamp.OfPath(path)
		// Until it has settled, a file may change again and keep its stamp.
		fmt.Fprintln(&text, path, now, now.Settled(), err)
	}
	if !f.isFolder() {
		add(f.Path)
		return text.String()
	}
	err := f.with(func(fsys fs.FS) error {
		entries, err := widget.List(fsys)
		for _, entry := range entries {
			add(filepath.Join(f.Path, entry.Path))
		}
		return err
	})
	return fmt.Sprintln(text.String(), err)
}

func (f *Files) isFolder() bool {
	info, err := os.Stat(f.Path)
	return err == nil && info.IsDir()
}

// with opens the package. A zip is taken as it is, as an upload would be.
func (f *Files) with(use func(fs.FS) error) error {
	opened, err := f.Open()
	if err != nil {
		return err
	}
	defer opened.Close()
	if !f.isFolder() {
		return use(opened)
	}
	// Before any listing, since this may be a whole home folder.
	if _, err := fs.Stat(opened, widget.ManifestName); errors.Is(err, fs.ErrNotExist) {
		return errNoManifest(opened)
	}
	return use(&workingFolder{FS: opened})
}

func errNoManifest(folder fs.FS) error {
	if _, err := fs.Stat(folder, "package.json"); err == nil {
		return fmt.Errorf("there is no %s, and this looks like a project that has to be built; "+
			"start its dev server and give that URL, or give the folder that its build writes", widget.ManifestName)
	}
	return fmt.Errorf("there is no %s; put one at the top of the folder, or give the folder that holds it", widget.ManifestName)
}

// temporary matches what editors and sync tools write beside a file as they save it.
var temporary = regexp.MustCompile(`^(\.#.*|#.*#|4913|\..*\.(sw[a-p]|swx|kate-swp)|\.goutputstream-.*|.*(___jb_(tmp|old)___|\.crswap|\.tmp))$`)

// workingFolder is a folder without what tools keep in it, and without a signature, which the first edit would break.
type workingFolder struct {
	fs.FS
	leftOut []string // what was left out, and would keep the folder from being packed
}

func (w *workingFolder) Open(name string) (fs.File, error) {
	file, err := w.FS.Open(name)
	if folder, ok := file.(fs.ReadDirFile); ok && err == nil {
		return filteredFolder{folder, func(entry fs.DirEntry) bool { return w.leavesOut(path.Join(name, entry.Name())) }}, nil
	}
	return file, err
}

func (w *workingFolder) leavesOut(name string) bool {
	if widget.PrivateIn(name) != "" || name == "node_modules" {
		w.leftOut = append(w.leftOut, name)
		return true
	}
	return name == widget.SignatureName || widget.LitterIn(name) != "" || temporary.MatchString(path.Base(name))
}

func (w *workingFolder) note() string {
	if len(w.leftOut) == 0 {
		return ""
	}
	slices.Sort(w.leftOut)
	return fmt.Sprintf("Left out: %s. A package is every file in its folder, so move the widget to a folder of its own before you pack it.",
		widget.NamesIn(w.leftOut, func(name string) string { return name }))
}

type filteredFolder struct {
	fs.ReadDirFile
	leavesOut func(fs.DirEntry) bool
}

// ReadDir may return no entries and no error, which widget.List allows.
func (f filteredFolder) ReadDir(n int) ([]fs.DirEntry, error) {
	entries, err := f.ReadDirFile.ReadDir(n)
	return slices.DeleteFunc(entries, f.leavesOut), err
}
