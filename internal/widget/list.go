package widget

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Entry is a file that has been seen but not read.
type Entry struct {
	Path string
	Info fs.FileInfo // from lstat
}

// List returns every file of a package, the signature included, sorted by path.
// It reads no contents, and stops at the first link, bad path or passed limit.
func List(fsys fs.FS) ([]Entry, error) {
	l := lister{fsys: fsys, unread: []string{"."}}
	for i := 0; i < len(l.unread); i++ {
		if err := l.readFolder(l.unread[i]); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(l.files, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return l.files, nil
}

type lister struct {
	fsys   fs.FS
	unread []string // a queue of folders, so that one is open at a time
	files  []Entry
	total  tally
}

// readFolder reads in batches: fs.WalkDir would load a million names before the
// first could be counted.
func (l *lister) readFolder(name string) error {
	const batch = 256

	file, err := l.fsys.Open(name)
	if err != nil {
		return errUnreadable(name, err)
	}
	defer file.Close()
	folder, ok := file.(fs.ReadDirFile)
	if !ok {
		return errChanged(name)
	}
	for {
		entries, err := folder.ReadDir(batch)
		for _, entry := range entries {
			if err := l.add(path.Join(name, entry.Name()), entry); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return errUnreadable(name, err)
		}
	}
}

func (l *lister) add(name string, entry fs.DirEntry) error {
	if err := checkPath(name); err != nil {
		return err
	}
	info, err := entry.Info()
	if err != nil {
		return errUnreadable(name, err)
	}
	if err := checkMode(name, info.Mode()); err != nil {
		return err
	}
	if info.IsDir() {
		l.unread = append(l.unread, name)
		return l.total.addFolder()
	}
	l.files = append(l.files, Entry{name, info})
	return l.total.addFile(name, info.Size())
}
