// Package gate decides whether a file of a widget may be sent.
//
// Whoever can write to the packages' folder can change a file between any two
// system calls. So no check of the folder is trusted on its own: a file, or a piece
// of a large one, is read once and hashed, and only that buffer is ever sent.
package gate

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/copies"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// Refusal is why a request gets no file, in words that anyone may read.
type Refusal struct {
	Status int
	Reason string
}

func (r *Refusal) Error() string { return r.Reason }

// The refusals of a gate.
var (
	ErrNotFound = &Refusal{http.StatusNotFound, "There is no widget file at this address."}
	ErrRevoked  = &Refusal{http.StatusForbidden, "This version of the widget is not approved."}
	ErrChanged  = &Refusal{http.StatusConflict, "This widget has changed since it was approved. It needs approval again."}
	ErrStale    = &Refusal{http.StatusServiceUnavailable, "The approvals cannot be read at the moment. Try again later."}
)

// Store has what the ledger's snapshots leave out.
type Store interface {
	copies.Blobs

	// Versions returns the approved versions of a widget whose files are kept, the one that last began to run first.
	Versions(ctx context.Context, id approvals.ID) ([]approvals.Package, error)

	// NoteSession records that a version has had a session under an approve line.
	NoteSession(ctx context.Context, v approvals.Version) error
}

// Gate joins an installation's approvals to its packages. A package is a
// folder in the directory of packages or, if there is none of that name, an upload.
type Gate struct {
	// These must be set before the gate is used.
	Declared widget.Declared
	Secrets  map[approvals.ID][]safefetch.Secret

	// OwnOrigin, if set before first use, gives each widget an origin for each user. It returns the one with a label.
	OwnOrigin func(label string) string

	ledger    *approvals.Ledger
	store     Store
	packages  *PackageIndex
	cache     *filecache.Cache
	lists     *otter.Cache[string, []widget.File]
	manifests *otter.Cache[approvals.Hash, *widget.Manifest]
	problems  *otter.Cache[pageOf, []string]
	origin    func(approvals.ID) string
	watchers  watchers

	indexing sync.Mutex
	labels   atomic.Pointer[labelIndex]
}

// New returns a gate. For its reports, origin returns the URL under which a
// widget is served, or nothing.
func New(ledger *approvals.Ledger, store Store, packages *PackageIndex, cache *filecache.Cache, origin func(approvals.ID) string) *Gate {
	g := &Gate{ledger: ledger, store: store, packages: packages, cache: cache, origin: origin, lists: newListCache(), manifests: newManifestCache(), problems: newProblemCache()}
	g.labels.Store(new(labelIndex))
	return g
}

// Close frees the gate's memory.
func (g *Gate) Close() {
	g.lists.InvalidateAll()
	g.lists.StopAllGoroutines()
}

// inFolder reports whether a widget that the snapshot knows is to be looked for in the directory of packages.
func (g *Gate) inFolder(id approvals.ID, snapshot *approvals.Snapshot) bool {
	return g.packages.dir != "" && (snapshot.Record(id).Installed == nil || g.packages.has(id))
}

// IsWidgetPath reports whether path, under any prefix, leads into a widget of this gate.
func (g *Gate) IsWidgetPath(path string) bool {
	if snapshot, err := g.ledger.Snapshot(); err == nil {
		for name := range strings.SplitSeq(path, "/") {
			if snapshot.Knows(approvals.ID(name)) {
				return true
			}
		}
	}
	return hasVersion(path)
}

// Running returns the address of the version of a widget that may run now.
func (g *Gate) Running(id approvals.ID) (Address, error) {
	snapshot, err := g.ledger.Snapshot()
	if err != nil {
		return Address{}, ErrStale
	}
	if !snapshot.Knows(id) {
		return Address{}, ErrNotFound
	}
	if snapshot.Record(id).Disabled {
		return Address{}, ErrRevoked
	}
	if g.inFolder(id, snapshot) {
		pkgDir, now := g.packages.dirOf(id), time.Now()
		if found := pkgDir.rescanRefused(pkgDir.recentScan(now), now); pkgDir.judge(found, snapshot) == approvals.Approved {
			return addressOf(found.version, snapshot), nil
		}
	} else if upload, _ := snapshot.Uploads(id); upload != nil {
		return addressOf(upload.Version, snapshot), nil
	}
	return Address{}, ErrChanged
}
