package gate

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/copies"
	"github.com/caddywidgets/caddy-widgets/internal/folder"
	"github.com/caddywidgets/caddy-widgets/internal/stamp"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// scan is what a package's folder held at one moment. It never changes.
type scan struct {
	started time.Time
	took    time.Duration

	files   map[string]*scannedFile
	listing []widget.File
	folders []*scannedFile // whose stamps change when a file is added or removed

	// version has a hash if every file was read. pkg is nil if err is not.
	version approvals.Version
	pkg     *widget.Package
	err     error

	// badSignature says that the package would be valid without its widget.sig.
	badSignature bool

	// refusal is why the package cannot be approved. If it already is, it runs, without any secret files.
	refusal error
}

type scannedFile struct {
	widget.File
	location string
	stamp    stamp.Stamp
	settled  bool
	content  []byte // of the manifest and the signature only
}

// unchanged reports, for the price of one stat, that the file is as it was hashed.
func (f *scannedFile) unchanged() bool {
	now, err := stamp.OfPath(f.location)
	return err == nil && f.settled && now == f.stamp
}

// unchanged reports, for one stat each, that all files and folders are as they were.
func (s *scan) unchanged() bool {
	for _, file := range s.files {
		if !file.unchanged() {
			return false
		}
	}
	return s.files != nil && !slices.ContainsFunc(s.folders, func(f *scannedFile) bool { return !f.unchanged() })
}

// scanPackage hashes the files in dir, except those that are unchanged since previous.
func scanPackage(dir string, id approvals.ID, previous *scan) *scan {
	started := time.Now()
	s := &scan{version: approvals.Version{ID: id}}
	if previous.unchanged() {
		*s = *previous
	} else if s.err = s.readFiles(dir, previous); s.err == nil {
		s.verify()
	} else {
		s.files, s.listing = nil, nil
	}
	s.started, s.took = started, time.Since(started)
	return s
}

func (s *scan) readFiles(dir string, previous *scan) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	entries, err := widget.List(packageFS{root, func(opened *os.File, name string) {
		f := &scannedFile{location: filepath.Join(dir, name)}
		if now, err := stamp.OfFile(opened); err == nil {
			f.stamp, f.settled = now, now.Settled()
		}
		s.folders = append(s.folders, f)
	}})
	if err != nil {
		return err
	}

	s.files = make(map[string]*scannedFile, len(entries))
	for _, entry := range entries {
		file := previous.files[entry.Path]
		if file == nil || !file.unchanged() {
			if file, err = scanFile(root, entry); err != nil {
				return fmt.Errorf("cannot read %q: %w", entry.Path, err)
			}
		}
		s.files[entry.Path] = file
		s.listing = append(s.listing, file.File)
	}
	return nil
}

// packageFS cannot be made to wait by a file that turns into a named pipe.
type packageFS struct {
	root   *os.Root
	opened func(file *os.File, name string) // may be nil
}

func (p packageFS) Open(name string) (fs.File, error) {
	file, err := folder.OpenIn(p.root, name)
	if err != nil {
		return nil, err
	}
	if p.opened != nil {
		p.opened(file, name)
	}
	return file, nil
}

func scanFile(root *os.Root, entry widget.Entry) (*scannedFile, error) {
	file, err := folder.OpenIn(root, entry.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	// The stamp is from before the read, so a write during it shows at the next stat.
	f := &scannedFile{location: filepath.Join(root.Name(), entry.Path)}
	if f.stamp, err = stamp.OfFile(file); err != nil {
		return nil, err
	}
	size := entry.Info.Size() // what was counted against the package's limit
	f.Path, f.settled = entry.Path, f.stamp.Settled() && f.stamp.Size == size

	if (f.Path == widget.ManifestName || f.Path == widget.SignatureName) && size <= widget.MaxManifestBytes {
		if f.content, err = folder.ReadUpTo(file, size); err != nil {
			return nil, err
		}
		f.File, err = widget.HashFile(entry.Path, bytes.NewReader(f.content), size)
		return f, err
	}
	f.File, err = widget.HashFile(entry.Path, file, size)
	return f, err
}

func (s *scan) verify() {
	s.version.Hash = widget.ContentHash(s.listing)
	s.refusal = widget.CheckSecrets(s.listing)
	manifest := s.contentOf(widget.ManifestName)
	s.pkg, s.err = widget.Verify(s.listing, manifest, s.contentOf(widget.SignatureName))
	switch {
	case s.err != nil:
		_, err := widget.Verify(widget.WithoutSignature(s.listing), manifest, nil)
		s.pkg, s.badSignature = nil, err == nil
	case s.pkg.Manifest.ID != s.version.ID:
		s.pkg, s.err = nil, fmt.Errorf("%s has the id %q; give the folder that name", widget.ManifestName, s.pkg.Manifest.ID)
	default:
		s.version = s.pkg.Version()
		s.refusal = cmp.Or(s.refusal, s.pkg.CheckNames())
	}
}

func (s *scan) contentOf(path string) []byte {
	if file := s.files[path]; file != nil {
		return file.content
	}
	return nil
}

// read returns the file's bytes only if they have the digest that was approved.
func (f *scannedFile) read(dir string) ([]byte, error) {
	content, err := f.readPart(dir, widget.Piece{Size: f.Size})
	if err == nil && sha256.Sum256(content) != f.Digest {
		return nil, copies.ErrMismatch
	}
	return content, err
}

// open returns a reader that checks each piece that it reads.
func (f *scannedFile) open(dir string) *copies.Reader {
	return copies.NewReader(f.File, func(piece widget.Piece) ([]byte, error) { return f.readPart(dir, piece) })
}

func (f *scannedFile) readPart(dir string, part widget.Piece) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, errors.Join(copies.ErrMismatch, err)
	}
	defer root.Close()
	file, err := folder.OpenIn(root, f.Path)
	if err != nil {
		return nil, errors.Join(copies.ErrMismatch, err)
	}
	defer file.Close()
	content := make([]byte, part.Size)
	if _, err := file.ReadAt(content, part.Offset); err != nil {
		return nil, errors.Join(copies.ErrMismatch, err)
	}
	return content, nil
}
