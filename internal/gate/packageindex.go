package gate

import (
	"errors"
	"io/fs"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/folder"
	"github.com/caddywidgets/caddy-widgets/internal/stamp"
	"github.com/caddywidgets/caddy-widgets/scfhash"
)

// Nothing polls the packages. A request renews a scan that has aged, and other
// requests wait for it only once it is too old to use.
const (
	renewAfter = 1250 * time.Millisecond
	tooOld     = 1500 * time.Millisecond
)

// PackageIndex knows a directory of packages, each in a folder named for its id. It knows
// nothing of approvals, so configurations and installations can share one.
type PackageIndex struct {
	dir        string
	publishers *folder.Index[string] // by label
	dirs       sync.Map              // approvals.ID to *packageDir
}

// NewPackageIndex returns the index of the directory at an absolute path, or with none an empty one. It only ever reads.
func NewPackageIndex(dir string) *PackageIndex {
	return &PackageIndex{dir: dir, publishers: folder.NewIndex(dir, func(name string) (label, publisher string) {
		id, err := approvals.ParseID(name)
		if err != nil {
			return "", ""
		}
		return scfhash.Publisher(id.Publisher()), id.Publisher()
	})}
}

// has reports whether there is a folder for a valid id.
func (s *PackageIndex) has(id approvals.ID) bool {
	if s.dir == "" {
		return false
	}
	_, err := stamp.OfPath(s.dir + string(filepath.Separator) + string(id))
	return !errors.Is(err, fs.ErrNotExist)
}

// packageDir is where one package is, or may be put.
type packageDir struct {
	path string
	id   approvals.ID

	scanning sync.Mutex
	latest   atomic.Pointer[scan]

	// lastRun is the latest scan that was found approved, to say what has changed since.
	lastRun atomic.Pointer[scan]

	// ran has each version that was found approved, for the sessions that outlast its files.
	ran sync.Map // approvals.Hash to *approvals.Package
}

// dirOf is for ids that have a folder or an approval, never for those that a request made up.
func (s *PackageIndex) dirOf(id approvals.ID) *packageDir {
	known, ok := s.dirs.Load(id)
	if !ok {
		fresh := &packageDir{path: filepath.Join(s.dir, string(id)), id: id}
		fresh.latest.Store(&scan{})
		known, _ = s.dirs.LoadOrStore(id, fresh)
	}
	return known.(*packageDir)
}

// recentScan returns a scan that began less than tooOld before now.
func (d *packageDir) recentScan(now time.Time) *scan {
	latest := d.latest.Load()
	switch age := now.Sub(latest.started); {
	case age >= tooOld:
		return d.scanAfter(now.Add(-tooOld))
	case age >= renewAfter && d.scanning.TryLock():
		defer d.scanning.Unlock()
		return d.rescan()
	}
	return latest
}

// scanAfter returns a scan that began after t.
func (d *packageDir) scanAfter(t time.Time) *scan {
	d.scanning.Lock()
	defer d.scanning.Unlock()
	if latest := d.latest.Load(); latest.started.After(t) {
		return latest
	}
	return d.rescan()
}

// rescanRefused sees whether a refused package has been put right. However often
// that is asked, it takes at most a tenth of a core.
func (d *packageDir) rescanRefused(refused *scan, now time.Time) *scan {
	if now.Sub(refused.started) < 10*refused.took {
		return refused
	}
	return d.scanAfter(refused.started)
}

func (d *packageDir) rescan() *scan {
	next := scanPackage(d.path, d.id, d.latest.Load())
	d.latest.Store(next)
	return next
}

// judge returns the state of the package as found.
func (d *packageDir) judge(found *scan, snapshot *approvals.Snapshot) approvals.State {
	if snapshot.Record(d.id).Disabled {
		return approvals.Disabled
	}
	if found.err != nil {
		// An edit breaks the signature too, but the edit is the cause.
		if found.badSignature && snapshot.Knows(d.id) && !snapshot.Covers(d.id, found.version.Hash) {
			return approvals.Changed
		}
		return approvals.Invalid
	}
	state := snapshot.Judge(found.version)
	if state != approvals.Approved && found.refusal != nil {
		return approvals.Invalid
	}
	if state == approvals.Approved && d.lastRun.Load() != found {
		if before := d.lastRun.Load(); before == nil || before.version != found.version {
			d.ran.Store(found.version.Hash, new(packageOf(found.pkg)))
		}
		d.lastRun.Store(found)
	}
	return state
}
