// Package folder finds the files of a published folder.
//
// The folder's content is someone else's. It may hold links to other
// publishers' files or to the system's, and named pipes that never answer.
package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// Folder is a directory whose files are published, except dotfiles, Caddyfiles,
// and whatever a link out of the directory leads to.
type Folder struct {
	// Dir is absolute. It may be a link, which is followed anew each time.
	Dir string

	// Hidden are the absolute paths of more files and folders to hold back.
	Hidden []string
}

// Open opens the file or directory at a slash-separated path in the folder.
// What is held back does not exist.
func (f Folder) Open(name string) (*os.File, error) {
	local, err := filepath.Localize(name)
	if err != nil || isPrivate(name) {
		return nil, fs.ErrNotExist
	}
	// A path with no link in it is what it says, and most have none.
	target := filepath.Join(f.Dir, local)
	if f.hides(target) { // before it is opened, since closing a database's file would drop this process's locks on it
		return nil, fs.ErrNotExist
	}
	file, err := openLinkless(target)
	if err != nil {
		return f.openThroughLinks(local)
	}
	return ifOrdinary(file, name)
}

func (f Folder) openThroughLinks(local string) (*os.File, error) {
	file, err := f.resolveAndOpen(local)
	if errors.Is(err, fs.ErrNotExist) {
		// A deploy may have switched a link, and removed its old target, between two steps.
		if _, statErr := os.Stat(filepath.Join(f.Dir, local)); statErr == nil {
			return f.resolveAndOpen(local)
		}
	}
	return file, err
}

func (f Folder) resolveAndOpen(local string) (*os.File, error) {
	dir, err := resolve(f.Dir)
	if err != nil {
		return nil, asMissing(err)
	}
	target, err := resolve(filepath.Join(dir, local))
	if err != nil {
		return nil, asMissing(err)
	}
	local, inside := Within(dir, target)
	if !inside || isPrivate(withoutVolumeDirs(filepath.ToSlash(local))) || f.hides(target) {
		return nil, fs.ErrNotExist
	}
	// A link may have changed since it was resolved; os.Root still confines it.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, asMissing(err)
	}
	defer root.Close()
	file, err := OpenIn(root, local)
	if err != nil {
		return nil, asMissing(err)
	}
	return file, nil
}

// OpenIn opens a regular file or a directory, without waiting on a named pipe.
func OpenIn(root *os.Root, name string) (*os.File, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return ifOrdinary(file, name)
}

// ifOrdinary closes what is neither a regular file nor a directory.
func ifOrdinary(file *os.File, name string) (*os.File, error) {
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() && !info.IsDir() {
		_ = file.Close()
		return nil, fmt.Errorf("%q is not a regular file: %w", name, fs.ErrNotExist)
	}
	return file, nil
}

// resolve follows every link in an absolute path.
func resolve(path string) (string, error) {
	if hasNoLinks(path) {
		return filepath.Clean(path), nil
	}
	return filepath.EvalSymlinks(path)
}

func isPrivate(name string) bool {
	base := name[strings.LastIndexByte(name, '/')+1:]
	return name != "." && (strings.HasPrefix(name, ".") || strings.Contains(name, "/.") || strings.EqualFold(base, "Caddyfile"))
}

// volumeDir is a folder in which Kubernetes keeps the files of a ConfigMap or
// another projected volume: ..data, or the dated folder that ..data links to.
var volumeDir = regexp.MustCompile(`^\.\.(data|\d{4}_\d\d_\d\d_.*)$`)

// withoutVolumeDirs returns the name by which a volume shows a link's target.
// A link may lead through those folders, but a URL may not name them.
func withoutVolumeDirs(name string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(name, "/"), volumeDir.MatchString), "/")
}

// hides is for a target whose links are resolved.
func (f Folder) hides(target string) bool {
	target = strings.ToLower(target) // the file system may ignore case
	for _, hidden := range f.Hidden {
		if !strings.Contains(target, strings.ToLower(filepath.Base(hidden))) && keepsItsName(hidden) {
			continue
		}
		if resolved, err := resolve(hidden); err == nil {
			hidden = resolved
		}
		if _, inside := Within(strings.ToLower(hidden), target); inside {
			return true
		}
	}
	return false
}

// Within returns the path of target in dir, by their names alone.
func Within(dir, target string) (local string, inside bool) {
	local, err := filepath.Rel(dir, target)
	return local, err == nil && filepath.IsLocal(local)
}

// asMissing counts every fault of the path, such as a loop of links or a name
// that is too long, as a missing file. Only faults of the server remain.
func asMissing(err error) error {
	for _, fault := range []error{fs.ErrPermission, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EIO} {
		if errors.Is(err, fault) {
			return err
		}
	}
	return fs.ErrNotExist
}
