package widget

import (
	"io"
	"io/fs"
	"time"

	"github.com/klauspost/compress/zip"
)

// zipEpoch is the earliest time that a zip can record.
var zipEpoch = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

// Pack verifies a package and writes it as a zip, in a top folder named for its
// id. The zip depends on paths and contents alone, not on times or modes.
// After an error, discard what was written.
func Pack(w io.Writer, fsys fs.FS) (*Package, error) {
	found, err := scanWithoutSecrets(fsys)
	if err != nil {
		return nil, err
	}
	pkg, err := found.verifyNew()
	if err != nil {
		return nil, err
	}
	archive := zip.NewWriter(w)
	for _, file := range found.files {
		header := &zip.FileHeader{Name: string(pkg.Manifest.ID) + "/" + file.Path, Method: zip.Deflate, Modified: zipEpoch}
		header.SetMode(0o644)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		copied, err := copyFile(entry, fsys, file.Path, file.Size)
		if err != nil {
			return nil, err
		}
		if copied != file {
			return nil, errChanged(file.Path)
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	return pkg, nil
}
