// Package gate decides whether a file of a widget may be sent.
//
// Whoever can write to the packages' folder can change a file between any two
// system calls. So no check of the folder is trusted on its own: a file is read
// once, hashed, and only that buffer is ever sent.
package gate

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
	"github.com/caddywidgets/caddy-widgets/normalize"
	"github.com/caddywidgets/caddy-widgets/scfhash"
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

// Gate joins an installation's approvals to its packages.
type Gate struct {
	ledger     *approvals.Ledger
	shelf      *Shelf
	cache      *filecache.Cache
	publishers map[string]string // of the configured versions, by label
}

// New returns a gate. The configured versions are those that ledger was given.
func New(ledger *approvals.Ledger, configured []approvals.Version, shelf *Shelf, cache *filecache.Cache) *Gate {
	g := &Gate{ledger: ledger, shelf: shelf, cache: cache, publishers: map[string]string{}}
	for _, v := range configured {
		g.publishers[scfhash.Publisher(v.ID.Publisher())] = v.ID.Publisher()
	}
	return g
}

// Publisher returns the publisher with this label, if it has a widget here.
func (g *Gate) Publisher(label string) (id string, ok bool) {
	if id, ok := g.publishers[label]; ok {
		return id, true
	}
	name, ok := g.shelf.publishers.Lookup(label)
	return approvals.ID(name).Publisher(), ok
}

// Address is a request's path, /<id>/<hash>/<key>/<file>, cut up but not checked.
type Address struct {
	ID   approvals.ID
	Hash approvals.Hash
	Key  string
	File string
}

// ParseAddress leaves empty what path lacks.
func ParseAddress(path string) Address {
	id, rest, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	hash, rest, _ := strings.Cut(rest, "/")
	key, file, _ := strings.Cut(rest, "/")
	return Address{approvals.ID(id), approvals.Hash(hash), key, file}
}

// Base returns the path of the version's folder, with a final slash.
func (a Address) Base() string {
	return "/" + string(a.ID) + "/" + string(a.Hash) + "/" + a.Key + "/"
}

// Claims reports whether path, under any prefix, leads into a widget of this gate.
func (g *Gate) Claims(path string) bool {
	snapshot, _ := g.ledger.Snapshot()
	previous := ""
	for name := range strings.SplitSeq(path, "/") {
		if snapshot != nil && snapshot.Knows(approvals.ID(name)) {
			return true
		}
		if len(name) == 64 {
			if _, err := approvals.ParseVersion(previous, name, ""); err == nil {
				return true
			}
		}
		previous = name
	}
	return false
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
	slot, now := g.shelf.slot(id), time.Now()
	found := slot.secondLook(slot.recent(now), now)
	if slot.judge(found, snapshot) != approvals.Approved {
		return Address{}, ErrChanged
	}
	return Address{ID: id, Hash: found.version.Hash, Key: snapshot.Key(id, found.version.Hash)}, nil
}

// File returns the approved file at an address, and its path in the package.
// A page is normalized if there is a runtime.
func (g *Gate) File(ctx context.Context, a Address, runtime *normalize.Runtime) (*filecache.Body, string, error) {
	snapshot, err := g.ledger.Snapshot()
	switch {
	case err != nil:
		return nil, "", ErrStale
	case !snapshot.IsKey(a.ID, a.Hash, a.Key):
		return nil, "", ErrNotFound
	case !snapshot.Covers(a.ID, a.Hash):
		return nil, "", ErrRevoked
	}

	slot, now := g.shelf.slot(a.ID), time.Now()
	found := slot.recent(now)
	file, err := slot.pick(found, a, snapshot)
	if errors.Is(err, ErrChanged) {
		file, err = slot.pick(slot.secondLook(found, now), a, snapshot)
	}
	if err == nil && !file.unchanged() {
		file, err = slot.pick(slot.since(now), a, snapshot)
	}
	if err != nil {
		return nil, "", err
	}

	key := filecache.Key{Dir: slot.dir, Name: file.Path, Digest: file.Digest, Runtime: runtime}
	body, err := g.cache.File(ctx, key, func() ([]byte, error) { return file.read(slot.dir) })
	if errors.Is(err, errMismatch) {
		slot.since(now)
		return nil, "", ErrChanged
	}
	return body, file.Path, err
}

// pick returns the file at an address, if found is the approved version that it names.
func (s *slot) pick(found *scan, a Address, snapshot *approvals.Snapshot) (*scannedFile, error) {
	if s.judge(found, snapshot) != approvals.Approved || found.version.Hash != a.Hash {
		return nil, ErrChanged
	}
	if a.File == "" {
		a.File = found.pkg.Manifest.Entry
	}
	file := found.files[a.File]
	if file == nil || a.File == widget.SignatureName {
		return nil, ErrNotFound
	}
	return file, nil
}
