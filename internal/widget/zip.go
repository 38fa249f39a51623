package widget

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
)

// maxZipIndexBytes bounds the central directory, which archive/zip loads whole
// and which takes several times its size in memory.
const maxZipIndexBytes = 4 << 20

// OpenZip returns the package in a zip, whose manifest is at the top or in the
// one top folder. It checks the zip's index and unpacks nothing. A file that
// holds more than the index says fails when it is read.
func OpenZip(r io.ReaderAt, size int64) (fs.FS, error) {
	entries, err := readZipIndex(r, size)
	if err != nil {
		return nil, err
	}
	files, err := packageFiles(entries, size)
	if err != nil {
		return nil, err
	}
	if err := stripTopFolder(files); err != nil {
		return nil, err
	}
	if err := checkZipTree(files); err != nil {
		return nil, err
	}
	return &zip.Reader{File: files}, nil
}

func readZipIndex(r io.ReaderAt, size int64) ([]*zip.File, error) {
	if size > MaxZipBytes {
		return nil, tooLarge("the zip is over %d MiB; remove or shrink some files", MaxZipBytes>>20)
	}
	metered := &indexReader{ReaderAt: r, left: maxZipIndexBytes}
	archive, err := zip.NewReader(metered, size)
	switch {
	case errors.Is(err, ErrTooLarge):
		return nil, err
	case err != nil && !errors.Is(err, zip.ErrInsecurePath): // checkPath names the path
		return nil, fmt.Errorf("this is not a whole zip file (%w); copy it again, or make one with `caddy widgets pack`", err)
	}
	metered.done = true
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader) // it is faster than the standard one
	return archive.File, nil
}

// indexReader limits what is read until done is set.
type indexReader struct {
	io.ReaderAt
	left int
	done bool
}

func (r *indexReader) ReadAt(p []byte, offset int64) (int, error) {
	if !r.done {
		r.left -= len(p)
		if r.left < 0 {
			return 0, tooLarge("the zip's list of files is over %d MiB; a package has at most %d files", maxZipIndexBytes>>20, MaxFiles)
		}
	}
	return r.ReaderAt.ReadAt(p, offset)
}

// packageFiles checks each entry, and drops folders and Finder's resource forks.
func packageFiles(entries []*zip.File, zipSize int64) ([]*zip.File, error) {
	var (
		files []*zip.File
		total tally
	)
	unclaimed := uint64(max(zipSize, 0))
	for _, entry := range entries {
		entry.Name = strings.ReplaceAll(entry.Name, `\`, "/") // as Windows PowerShell writes them
		if entry.Name == "./" {                               // bsdtar starts every name so
			continue
		}
		entry.Name = strings.TrimPrefix(entry.Name, "./")
		if err := checkZipEntry(entry); err != nil {
			return nil, err
		}
		if entry.Mode().IsDir() || strings.HasPrefix(entry.Name, "__MACOSX/") {
			continue
		}
		if err := total.addFile(entry.Name, int64(min(entry.UncompressedSize64, math.MaxInt64))); err != nil {
			return nil, err
		}
		// Entries that share their data could have it inflated thousands of times.
		if entry.CompressedSize64 > unclaimed {
			return nil, fmt.Errorf("%q claims more data than the zip holds; make the zip again", entry.Name)
		}
		unclaimed -= entry.CompressedSize64
		files = append(files, entry)
	}
	return files, nil
}

func checkZipEntry(entry *zip.File) error {
	const encrypted = 0x1 // APPNOTE 4.4.4

	// A top folder is no part of a path in the package, so it gets limits of its own.
	name := strings.TrimSuffix(entry.Name, "/")
	top, rest, nested := strings.Cut(name, "/")
	if checkPath(top) != nil || nested && checkPath(rest) != nil {
		if err := checkPath(name); err != nil {
			return err
		}
	}
	if err := checkMode(name, entry.Mode()); err != nil {
		return err
	}
	switch {
	case entry.Mode().IsDir() && entry.UncompressedSize64 > 0:
		return fmt.Errorf("%q is both a folder and a file; make the zip again", name)
	case entry.Flags&encrypted != 0:
		return fmt.Errorf("%q is encrypted; make the zip without a password", name)
	case entry.Method != zip.Store && entry.Method != zip.Deflate:
		return fmt.Errorf("%q is compressed by method %d; make the zip with Deflate, as `caddy widgets pack` does", name, entry.Method)
	}
	return nil
}

// stripTopFolder renames files so that the manifest is at the top.
func stripTopFolder(files []*zip.File) error {
	if slices.ContainsFunc(files, func(file *zip.File) bool { return file.Name == ManifestName }) {
		return nil
	}
	i := slices.IndexFunc(files, func(file *zip.File) bool {
		_, rest, _ := strings.Cut(file.Name, "/")
		return rest == ManifestName
	})
	if i < 0 {
		return fmt.Errorf("the zip has no %s at its top or in its top folder; zip the folder that holds it", ManifestName)
	}
	top := strings.TrimSuffix(files[i].Name, ManifestName)
	for _, file := range files {
		name, inside := strings.CutPrefix(file.Name, top)
		if !inside {
			return fmt.Errorf("%q is outside the zip's top folder %q; zip that folder alone", file.Name, top)
		}
		file.Name = name
	}
	return nil
}

// checkZipTree refuses names that could not be one tree of files on a disk.
func checkZipTree(files []*zip.File) error {
	var total tally
	isFolder := map[string]bool{".": true}
	for _, file := range files {
		if err := checkPath(file.Name); err != nil {
			return err
		}
		if _, taken := isFolder[file.Name]; taken {
			return errDuplicate(file.Name)
		}
		isFolder[file.Name] = false
		for parent := path.Dir(file.Name); !isFolder[parent]; parent = path.Dir(parent) {
			if _, taken := isFolder[parent]; taken {
				return errDuplicate(parent)
			}
			isFolder[parent] = true
			if err := total.addFolder(); err != nil {
				return err
			}
		}
	}
	return nil
}
