package folder

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// These are file systems as Caddy's file_server sees them, by whole paths.

// FS applies the rules of a folder to the paths inside it.
type FS struct {
	// FolderOf returns the folder whose rules apply to a path, if that is inside it.
	FolderOf func(path string) Folder

	// Outside returns the file system of the other paths.
	Outside func() fs.FS
}

// Open implements fs.FS.
func (f FS) Open(name string) (fs.File, error) {
	folder := f.FolderOf(name)
	local, inside := Within(folder.Dir, name)
	if !inside {
		return f.Outside().Open(name)
	}
	file, err := folder.Open(filepath.ToSlash(local))
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Without is a file system that lacks some files. A path with another last name costs no system call.
type Without struct {
	FS    fs.FS
	Files []string // absolute
}

// Open implements fs.FS.
func (w Without) Open(name string) (fs.File, error) {
	base := filepath.Base(name)
	for _, hidden := range w.Files {
		if strings.EqualFold(base, filepath.Base(hidden)) && isSameDir(filepath.Dir(name), filepath.Dir(hidden)) {
			return nil, fs.ErrNotExist
		}
	}
	return w.FS.Open(name)
}

// isSameDir sees through links and relative paths.
func isSameDir(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
