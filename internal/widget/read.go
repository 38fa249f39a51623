package widget

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// Read lists, hashes and verifies a package. Each file is read once, so the
// manifest that is parsed is the one that was hashed. It refuses secrets and
// misleading names, as [Pack] and [Sign] do.
func Read(fsys fs.FS) (*Package, error) {
	found, err := scanWithoutSecrets(fsys)
	if err != nil {
		return nil, err
	}
	return found.verifyNew()
}

// ReadAllowingSecrets is Read for a caller that publishes nothing. It holds a package to the format alone.
func ReadAllowingSecrets(fsys fs.FS) (*Package, error) {
	found, err := scan(fsys)
	if err != nil {
		return nil, err
	}
	return found.verify()
}

// contents is what one pass over a package learns, before any of it is trusted.
type contents struct {
	files               []File
	manifest, signature []byte
}

func (c contents) verify() (*Package, error) {
	return Verify(c.files, c.manifest, c.signature)
}

// verifyNew is for a package on its way in.
func (c contents) verifyNew() (*Package, error) {
	pkg, err := c.verify()
	if err == nil {
		err = pkg.CheckNames()
	}
	if err != nil {
		return nil, err
	}
	return pkg, nil
}

func scanWithoutSecrets(fsys fs.FS) (contents, error) {
	found, err := scan(fsys)
	if err != nil {
		return contents{}, err
	}
	return found, CheckSecrets(found.files)
}

func scan(fsys fs.FS) (contents, error) {
	entries, err := List(fsys)
	if err != nil {
		return contents{}, err
	}
	var found contents
	for _, entry := range entries {
		var file File
		switch size := entry.Info.Size(); {
		case entry.Path == ManifestName && size <= MaxManifestBytes:
			file, found.manifest, err = keepFile(fsys, entry.Path, size)
		case entry.Path == SignatureName && size <= MaxSignatureBytes:
			file, found.signature, err = keepFile(fsys, entry.Path, size)
		default:
			file, err = copyFile(io.Discard, fsys, entry.Path, size)
		}
		if err != nil {
			return contents{}, err
		}
		found.files = append(found.files, file)
	}
	return found, nil
}

func keepFile(fsys fs.FS, path string, size int64) (File, []byte, error) {
	var kept bytes.Buffer
	file, err := copyFile(&kept, fsys, path, size)
	return file, kept.Bytes(), err
}

// copyFile hashes a file on its way to w. It reads at most one byte more than
// the size that was counted against the limits.
func copyFile(w io.Writer, fsys fs.FS, path string, size int64) (File, error) {
	source, err := fsys.Open(path)
	if err != nil {
		return File{}, errUnreadable(path, err)
	}
	defer source.Close()

	file, err := HashFile(path, io.TeeReader(source, w), size+1)
	if err != nil {
		return File{}, errUnreadable(path, err)
	}
	if file.Size != size {
		return File{}, errChanged(path)
	}
	return file, nil
}

func errChanged(path string) error {
	return fmt.Errorf("%q changed while it was being read; try again when nothing is writing to it", path)
}

func errUnreadable(name string, err error) error {
	// A PathError would repeat the name unquoted, and may add where the package is kept.
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %q: %w; check that the package is whole and readable", name, err)
}
