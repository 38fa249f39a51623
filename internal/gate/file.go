package gate

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/copies"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/preload"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
	"github.com/caddywidgets/caddy-widgets/normalize"
)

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
		if g.copyWasDeleted(ctx, snapshot, err) {
			return g.File(ctx, a, form)
		}
		return body, path, err
	}

	pkgDir, now := g.packages.dirOf(a.ID), time.Now()
	found := pkgDir.recentScan(now)
	file, err := g.pick(pkgDir, found, a, snapshot)
	if errors.Is(err, ErrChanged) {
		file, err = g.pick(pkgDir, pkgDir.rescanRefused(found, now), a, snapshot)
	}
	if err == nil && !file.unchanged() {
		file, err = g.pick(pkgDir, pkgDir.scanAfter(now), a, snapshot)
	}
	if err != nil {
		return nil, "", err
	}

	key := filecache.Key{Dir: pkgDir.path, Name: file.Path, Digest: file.Digest, Runtime: form.Runtime}
	if form.OneRange && isReadInPieces(file.File) && g.cache.Held(key) == nil {
		return rangeBody(file.File, file.open(pkgDir.path)), file.Path, nil
	}
	body, err := g.body(ctx, key, func() ([]byte, error) { return file.read(pkgDir.path) })
	if errors.Is(err, copies.ErrMismatch) {
		pkgDir.scanAfter(now)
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
func (g *Gate) pick(pkgDir *packageDir, found *scan, a Address, snapshot *approvals.Snapshot) (*scannedFile, error) {
	if pkgDir.judge(found, snapshot) != approvals.Approved || found.version.Hash != a.Hash {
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

// resolveStored is [widget.Resolve] for an upload. It reads the list of files only if it must.
func (g *Gate) resolveStored(ctx context.Context, upload *approvals.Package, path string) string {
	if !widget.MayDifferInForm(path) {
		return path
	}
	files, _ := g.storedFiles(ctx, upload) // reading the file reports the same failure
	return widget.Resolve(files, path)
}

// isReadInPieces reports whether a range of a file can be sent without reading
// the rest. A page may be rewritten, and so is always read whole.
func isReadInPieces(file widget.File) bool {
	return file.Pieces != "" && !file.IsSecret() && !filecache.IsPage(file.Path)
}

func rangeBody(file widget.File, content *copies.Reader) *filecache.Body {
	return filecache.NewRangeBody(file.Path, file.Digest, io.NewSectionReader(refusingReader{content}, 0, file.Size))
}

type refusingReader struct{ *copies.Reader }

func (r refusingReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.Reader.ReadAt(p, offset)
	return n, refusalFor(err)
}

// Parsed returns what a file of the version at an address loads. It is nil, with no error, if the version has no such file.
func (g *Gate) Parsed(ctx context.Context, version Address, name string) (*preload.File, error) {
	version.File = name
	body, _, err := g.File(context.WithoutCancel(ctx), version, Form{}) // other requests use the outcome too
	switch {
	case name == "" || errors.Is(err, ErrNotFound):
		return nil, nil //nolint:nilnil // as documented
	case err != nil:
		return nil, err
	}
	return g.cache.Parsed(body), nil
}
