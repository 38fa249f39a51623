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
	slots      sync.Map              // approvals.ID to *slot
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

// slot is where one package is, or may be put.
type slot struct {
	dir string
	id  approvals.ID

	scanning sync.Mutex
	latest   atomic.Pointer[scan]

	// lastRun is the latest scan that was found approved, to say what has changed since.
	lastRun atomic.Pointer[scan]

	// ran has each version that was found approved, for the sessions that outlast its files.
	ran sync.Map // approvals.Hash to *approvals.Package
}

// slot is for ids that have a folder or an approval, never for those that a request made up.
func (s *PackageIndex) slot(id approvals.ID) *slot {
	known, ok := s.slots.Load(id)
	if !ok {
		fresh := &slot{dir: filepath.Join(s.dir, string(id)), id: id}
		fresh.latest.Store(&scan{})
		known, _ = s.slots.LoadOrStore(id, fresh)
	}
	return known.(*slot)
}

// recent returns a scan that began less than tooOld before now.
func (s *slot) recent(now time.Time) *scan {
	latest := s.latest.Load()
	switch age := now.Sub(latest.started); {
	case age >= tooOld:
		return s.since(now.Add(-tooOld))
	case age >= renewAfter && s.scanning.TryLock():
		defer s.scanning.Unlock()
		return s.rescan()
	}
	return latest
}

// since returns a scan that began after t.
func (s *slot) since(t time.Time) *scan {
	s.scanning.Lock()
	defer s.scanning.Unlock()
	if latest := s.latest.Load(); latest.started.After(t) {
		return latest
	}
	return s.rescan()
}

// secondLook sees whether a refused package has been put right. However often
// that is asked, it takes at most a tenth of a core.
func (s *slot) secondLook(refused *scan, now time.Time) *scan {
	if now.Sub(refused.started) < 10*refused.took {
		return refused
	}
	return s.since(refused.started)
}

func (s *slot) rescan() *scan {
	next := scanPackage(s.dir, s.id, s.latest.Load())
	s.latest.Store(next)
	return next
}

// judge returns the state of the package as found.
func (s *slot) judge(found *scan, snapshot *approvals.Snapshot) approvals.State {
	if snapshot.Record(s.id).Disabled {
		return approvals.Disabled
	}
	if found.err != nil {
		// An edit breaks the signature too, but the edit is the cause.
		if found.badSignature && snapshot.Knows(s.id) && !snapshot.Covers(s.id, found.version.Hash) {
			return approvals.Changed
		}
		return approvals.Invalid
	}
	state := snapshot.Judge(found.version)
	if state != approvals.Approved && found.refusal != nil {
		return approvals.Invalid
	}
	if state == approvals.Approved && s.lastRun.Load() != found {
		if before := s.lastRun.Load(); before == nil || before.version != found.version {
			s.ran.Store(found.version.Hash, new(packageOf(found.pkg)))
		}
		s.lastRun.Store(found)
	}
	return state
}
