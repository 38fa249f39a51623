// Package gate decides whether a file of a widget may be sent.
//
// Whoever can write to the packages' folder can change a file between any two
// system calls. So no check of the folder is trusted on its own: a file, or a piece
// of a large one, is read once and hashed, and only that buffer is ever sent.
package gate

import (
	"context"
	"errors"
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
	"github.com/caddywidgets/caddy-widgets/normalize"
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
		slot, now := g.packages.slot(id), time.Now()
		if found := slot.secondLook(slot.recent(now), now); slot.judge(found, snapshot) == approvals.Approved {
			return addressOf(found.version, snapshot), nil
		}
	} else if upload, _ := snapshot.Uploads(id); upload != nil {
		return addressOf(upload.Version, snapshot), nil
	}
	return Address{}, ErrChanged
}

// Form is how a file is wanted.
type Form struct {
	// Runtime, if set, is what a page is normalized with.
	Runtime *normalize.Runtime

	// OneRange says that only a part will be sent. The body is then for one use.
	OneRange bool
}

// File returns the approved file at an address, and its path in the package.
func (g *Gate) File(ctx context.Context, a Address, form Form) (*filecache.Body, string, error) {
	snapshot, err := g.ledger.Snapshot()
	switch {
	case err != nil:
		return nil, "", ErrStale
	case !snapshot.IsKey(a.ID, a.Hash, a.Key):
		return nil, "", ErrNotFound
	case !mayRun(a.ID, a.Hash, snapshot):
		return nil, "", ErrRevoked
	case !g.inFolder(a.ID, snapshot):
		body, path, err := g.uploadedFile(ctx, a, snapshot, form)
		if g.overtaken(ctx, snapshot, err) {
			return g.File(ctx, a, form)
		}
		return body, path, err
	}

	slot, now := g.packages.slot(a.ID), time.Now()
	found := slot.recent(now)
	file, err := g.pick(slot, found, a, snapshot)
	if errors.Is(err, ErrChanged) {
		file, err = g.pick(slot, slot.secondLook(found, now), a, snapshot)
	}
	if err == nil && !file.unchanged() {
		file, err = g.pick(slot, slot.since(now), a, snapshot)
	}
	if err != nil {
		return nil, "", err
	}

	key := filecache.Key{Dir: slot.dir, Name: file.Path, Digest: file.Digest, Runtime: form.Runtime}
	if form.OneRange && isReadInPieces(file.File) && g.cache.Held(key) == nil {
		return rangeBody(file.File, file.open(slot.dir)), file.Path, nil
	}
	body, err := g.body(ctx, key, func() ([]byte, error) { return file.read(slot.dir) })
	if errors.Is(err, copies.ErrMismatch) {
		slot.since(now)
		return nil, "", ErrChanged
	}
	return body, file.Path, err
}

// body never loads a signing key or a file such as .env. A package that has
// one can still have an approve line, or an approval in storage.
func (g *Gate) body(ctx context.Context, key filecache.Key, read func() ([]byte, error)) (*filecache.Body, error) {
	name := key.Name // or the whole key would move to the heap
	return g.cache.File(ctx, key, func() ([]byte, error) {
		if widget.PrivateIn(name) != "" {
			return nil, ErrNotFound
		}
		content, err := read()
		if widget.IsKeyFile(content) {
			return nil, ErrNotFound
		}
		return content, err
	})
}

// pick returns the file at an address, if found is the approved version that it names.
func (g *Gate) pick(s *slot, found *scan, a Address, snapshot *approvals.Snapshot) (*scannedFile, error) {
	if s.judge(found, snapshot) != approvals.Approved || found.version.Hash != a.Hash {
		return nil, ErrChanged
	}
	if widget.CheckDeclared(g.Declared, found.pkg.Manifest.Permissions) != nil {
		return nil, ErrUndeclared
	}
	if a.File == "" {
		a.File = found.pkg.Manifest.Entry
	}
	file := found.files[widget.Resolve(found.pkg.AllFiles, a.File)]
	if file == nil || a.File == widget.SignatureName {
		return nil, ErrNotFound
	}
	return file, nil
}
