package gate

import (
	"bufio"
	"io"
	"io/fs"

	"github.com/caddywidgets/caddy-widgets/internal/spool"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// unpackedZip keeps on disk each file that is read from a zip. A package is read to check it and
// again to store it, and inflating is the slowest part of that. Other writes wait for the second time.
type unpackedZip struct {
	zip     fs.FS
	offsets map[string]int64

	// While the package is checked, its files go to writer, one after another. Then they are in kept.
	writer *bufio.Writer
	size   int64
	kept   *spool.File
}

// unpack checks the package in a zip. The caller closes u.kept.
func unpack(zip *io.SectionReader) (pkg *widget.Package, u *unpackedZip, err error) {
	u = &unpackedZip{offsets: map[string]int64{}}
	if u.zip, err = widget.OpenZip(zip, zip.Size()); err != nil {
		return nil, nil, invalidError{err}
	}
	u.kept, err = spool.Receive(func(w io.Writer) (err error) {
		u.writer = bufio.NewWriterSize(w, widget.PieceBytes)
		if pkg, err = widget.Read(u); err != nil {
			return invalidError{err}
		}
		return u.writer.Flush() // it has kept the first failure of the disk
	})
	return pkg, u, err
}

// Open implements fs.FS.
func (u *unpackedZip) Open(name string) (fs.File, error) {
	file, err := u.zip.Open(name)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	switch {
	case err != nil || info.IsDir():
		return file, err
	case u.kept != nil:
		return redirectedFile{file, io.NewSectionReader(u.kept, u.offsets[name], info.Size())}, nil
	}
	u.offsets[name] = u.size
	return redirectedFile{file, io.TeeReader(file, u)}, nil
}

// Write never fails, or a full disk would be blamed on the package.
func (u *unpackedZip) Write(p []byte) (int, error) {
	_, _ = u.writer.Write(p)
	u.size += int64(len(p))
	return len(p), nil
}

type redirectedFile struct {
	fs.File
	content io.Reader
}

func (f redirectedFile) Read(p []byte) (int, error) { return f.content.Read(p) }
