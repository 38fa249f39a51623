package gate

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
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

	// version has a hash if every file was read. pkg is nil if err is not.
	version approvals.Version
	pkg     *widget.Package
	err     error

	// badSignature says that the package would be valid without its widget.sig.
	badSignature bool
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

// scanPackage hashes the files in dir, except those that are unchanged since previous.
func scanPackage(dir string, id approvals.ID, previous *scan) *scan {
	s := &scan{started: time.Now(), version: approvals.Version{ID: id}}
	defer func() { s.took = time.Since(s.started) }()

	same, err := s.readFiles(dir, previous)
	switch {
	case err != nil:
		s.files, s.listing, s.err = nil, nil, err
	case same:
		started := s.started
		*s = *previous
		s.started = started
	default:
		s.verify()
	}
	return s
}

func (s *scan) readFiles(dir string, previous *scan) (same bool, err error) {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return false, fmt.Errorf("there is no folder %s; put the package there", dir)
	} else if err != nil {
		return false, err
	}
	defer root.Close()
	entries, err := widget.List(packageFS{root})
	if err != nil {
		return false, err
	}

	same = previous.files != nil && len(previous.files) == len(entries)
	s.files = make(map[string]*scannedFile, len(entries))
	for _, entry := range entries {
		file := previous.files[entry.Path]
		if file == nil || !file.unchanged() {
			same = false
			if file, err = scanFile(root, entry); err != nil {
				return false, fmt.Errorf("cannot read %q: %w", entry.Path, err)
			}
		}
		s.files[entry.Path] = file
		s.listing = append(s.listing, file.File)
	}
	return same, nil
}

// packageFS cannot be made to wait by a folder that turns into a named pipe.
type packageFS struct{ root *os.Root }

func (p packageFS) Open(name string) (fs.File, error) {
	file, err := folder.OpenIn(p.root, name)
	if err != nil {
		return nil, err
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
		f.content, err = folder.ReadUpTo(file, size)
		f.Size, f.Digest = int64(len(f.content)), sha256.Sum256(f.content)
		return f, err
	}
	sum := sha256.New()
	f.Size, err = io.Copy(sum, io.LimitReader(file, size))
	sum.Sum(f.Digest[:0])
	return f, err
}

func (s *scan) verify() {
	s.version.Hash = widget.ContentHash(s.listing)
	manifest := s.contentOf(widget.ManifestName)
	s.pkg, s.err = widget.Verify(s.listing, manifest, s.contentOf(widget.SignatureName))
	switch {
	case s.err != nil:
		_, err := widget.Verify(without(s.listing, isSignature), manifest, nil)
		s.pkg, s.badSignature = nil, err == nil
	case s.pkg.Manifest.ID != s.version.ID:
		s.pkg, s.err = nil, fmt.Errorf("%s has the id %q; give the folder that name", widget.ManifestName, s.pkg.Manifest.ID)
	default:
		s.version.Fingerprint = approvals.FingerprintOf(s.pkg.Signer)
	}
}

func (s *scan) contentOf(path string) []byte {
	if file := s.files[path]; file != nil {
		return file.content
	}
	return nil
}

var errMismatch = errors.New("the file is not the one that was hashed")

// read returns the file's bytes only if they have the digest that was approved.
func (f *scannedFile) read(dir string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, errors.Join(errMismatch, err)
	}
	defer root.Close()
	file, err := folder.OpenIn(root, f.Path)
	if err != nil {
		return nil, errors.Join(errMismatch, err)
	}
	defer file.Close()
	content, err := folder.ReadUpTo(file, f.Size)
	if err != nil || sha256.Sum256(content) != f.Digest {
		return nil, errors.Join(errMismatch, err)
	}
	return content, nil
}
