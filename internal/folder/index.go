package folder

import (
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/caddywidgets/caddy-widgets/internal/stamp"
)

// removalDelay is how long an Index may go on finding a folder that is gone.
const removalDelay = time.Second

// Index finds the folders in a directory by a key derived from their names.
// A look-up costs at most one stat while the directory is unchanged, and a new
// folder is found at once.
type Index[T any] struct {
	dir      string
	describe func(name string) (key string, folder T)

	reading sync.Mutex
	latest  atomic.Pointer[listing[T]]
}

type listing[T any] struct {
	folders map[string]T
	stamp   stamp.Stamp
	settled bool
	checked time.Time
}

// NewIndex returns an index of what describe makes of each folder in dir. Those whose key is empty are left out.
func NewIndex[T any](dir string, describe func(name string) (key string, folder T)) *Index[T] {
	x := &Index[T]{dir: dir, describe: describe}
	x.latest.Store(&listing[T]{})
	return x
}

// Lookup returns a folder that has the key.
func (x *Index[T]) Lookup(key string) (folder T, ok bool) {
	known, asked := x.latest.Load(), time.Now()
	folder, ok = known.folders[key]
	if ok && asked.Sub(known.checked) < removalDelay {
		return folder, true
	}
	if now, _ := stamp.OfPath(x.dir); !ok && known.settled && now == known.stamp {
		return folder, false
	}
	folder, ok = x.refresh(asked).folders[key]
	return folder, ok
}

func (x *Index[T]) refresh(asked time.Time) *listing[T] {
	x.reading.Lock()
	defer x.reading.Unlock()
	known := x.latest.Load()
	if known.checked.After(asked) {
		return known
	}

	next := &listing[T]{folders: known.folders, checked: time.Now()}
	next.stamp, _ = stamp.OfPath(x.dir) // an unreadable directory is an empty one
	next.settled = next.stamp.Settled()
	if !known.settled || next.stamp != known.stamp {
		names, err := Subfolders(x.dir)
		next.settled = next.settled && err == nil
		next.folders = make(map[string]T, len(names))
		for _, name := range names {
			if key, folder := x.describe(name); key != "" {
				next.folders[key] = folder
			}
		}
	}
	x.latest.Store(next)
	return next
}

// Subfolders returns the sorted names of the folders and links in dir, except those that start with a dot.
func Subfolders(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if entry.Type()&(fs.ModeDir|fs.ModeSymlink) != 0 && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
