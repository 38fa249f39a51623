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
type Index struct {
	dir   string
	keyOf func(name string) string

	reading sync.Mutex
	latest  atomic.Pointer[listing]
}

type listing struct {
	names   map[string]string
	stamp   stamp.Stamp
	settled bool
	checked time.Time
}

// NewIndex returns an index of dir. Folders whose key is empty are left out.
func NewIndex(dir string, keyOf func(name string) string) *Index {
	x := &Index{dir: dir, keyOf: keyOf}
	x.latest.Store(&listing{})
	return x
}

// Lookup returns the name of a folder that has the key.
func (x *Index) Lookup(key string) (name string, ok bool) {
	known, asked := x.latest.Load(), time.Now()
	name, ok = known.names[key]
	if ok && asked.Sub(known.checked) < removalDelay {
		return name, true
	}
	if now, _ := stamp.OfPath(x.dir); !ok && known.settled && now == known.stamp {
		return "", false
	}
	name, ok = x.refresh(asked).names[key]
	return name, ok
}

func (x *Index) refresh(asked time.Time) *listing {
	x.reading.Lock()
	defer x.reading.Unlock()
	known := x.latest.Load()
	if known.checked.After(asked) {
		return known
	}

	next := &listing{names: known.names, checked: time.Now()}
	next.stamp, _ = stamp.OfPath(x.dir) // an unreadable directory is an empty one
	next.settled = next.stamp.Settled()
	if !known.settled || next.stamp != known.stamp {
		names, err := Subfolders(x.dir)
		next.settled = next.settled && err == nil
		next.names = make(map[string]string, len(names))
		for _, name := range names {
			if key := x.keyOf(name); key != "" {
				next.names[key] = name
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
