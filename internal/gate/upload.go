package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/copies"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// newListCache keeps the list of a stored package's files while its first visitors ask for them.
func newListCache() *otter.Cache[string, []widget.File] {
	const size, perFile = 16 << 20, 128
	return otter.Must(&otter.Options[string, []widget.File]{
		MaximumWeight: size,
		Weigher: func(_ string, files []widget.File) (weight uint32) {
			for _, f := range files {
				weight += uint32(perFile + len(f.Path) + len(f.Pieces))
			}
			return weight
		},
		ExpiryCalculator: otter.ExpiryAccessing[string, []widget.File](time.Minute),
		Logger:           &otter.NoopLogger{},
	})
}

// newManifestCache lets a session open without reading the store.
func newManifestCache() *otter.Cache[approvals.Hash, *widget.Manifest] {
	return otter.Must(&otter.Options[approvals.Hash, *widget.Manifest]{MaximumSize: 256, Logger: &otter.NoopLogger{}})
}

// loader lets the compiler infer the types of a cache's loading function.
func loader[K comparable, V any](load func(context.Context, K) (V, error)) otter.LoaderFunc[K, V] {
	return load
}

// storedFiles returns the files of a package's copy, without its signature.
func (g *Gate) storedFiles(ctx context.Context, p *approvals.Package) ([]widget.File, error) {
	return g.lists.Get(ctx, p.Copy, loader(func(ctx context.Context, _ string) ([]widget.File, error) {
		files, err := copies.List(context.WithoutCancel(ctx), g.store, p) // others may be waiting for it too
		return widget.WithoutSignature(files), err
	}))
}

// readStored returns a file's bytes only if they have the digest that was approved.
func (g *Gate) readStored(ctx context.Context, p *approvals.Package, path string) ([]byte, error) {
	files, err := g.storedFiles(ctx, p)
	if err != nil {
		return nil, err
	}
	file, ok := widget.Find(files, path)
	if !ok {
		return nil, ErrNotFound
	}
	content, err := copies.Open(context.WithoutCancel(ctx), g.store, file).ReadAll()
	if errors.Is(err, copies.ErrMismatch) {
		err = fmt.Errorf("the stored copy of %s is damaged; restore a backup, or remove the widget and upload it again: %w", p.ID, err)
	}
	return content, err
}

// copyWasDeleted reports whether err is that of a copy which a decision after the
// snapshot, on any node, may have deleted. The request then starts again.
func (g *Gate) copyWasDeleted(ctx context.Context, snapshot *approvals.Snapshot, err error) bool {
	if !errors.Is(err, approvals.ErrStorage) || !errors.Is(err, fs.ErrNotExist) || g.ledger.Sync(ctx) != nil {
		return false
	}
	latest, err := g.ledger.Snapshot()
	return err == nil && latest.Seq() != snapshot.Seq()
}

// uploadWith returns the upload with this hash, if it runs or its sessions are finishing.
func uploadWith(id approvals.ID, hash approvals.Hash, snapshot *approvals.Snapshot) (upload *approvals.Package, isReplaced bool) {
	running, _ := snapshot.Uploads(id)
	if running == nil {
		return nil, false
	}
	if running.Hash == hash {
		return running, false
	}
	for p := range snapshot.Finishing(id) {
		if p.Hash == hash {
			return p, true
		}
	}
	return nil, false
}

// mayRun reports whether the decisions let a version run, if its files are there.
func mayRun(id approvals.ID, hash approvals.Hash, snapshot *approvals.Snapshot) bool {
	if snapshot.Record(id).Disabled {
		return false
	}
	if snapshot.Covers(id, hash) {
		return true
	}
	_, isReplaced := uploadWith(id, hash, snapshot)
	return isReplaced
}

func (g *Gate) uploadedFile(ctx context.Context, a Address, snapshot *approvals.Snapshot, form Form) (*filecache.Body, string, error) {
	upload, _ := uploadWith(a.ID, a.Hash, snapshot)
	if upload == nil {
		return nil, "", ErrChanged
	}
	if widget.CheckDeclared(g.Declared, upload.About.Permissions) != nil {
		return nil, "", ErrUndeclared
	}
	// No folder is named like a hash, and the hash settles every file's bytes.
	key := filecache.Key{Dir: string(upload.Hash), Name: g.resolveStored(ctx, upload, cmp.Or(a.File, upload.About.Entry)), Runtime: form.Runtime}
	if form.OneRange && upload.About.Bytes > widget.LargestWhole && g.cache.Held(key) == nil {
		files, err := g.storedFiles(ctx, upload)
		if err != nil {
			return nil, "", refusalFor(err)
		}
		if file, _ := widget.Find(files, key.Name); isReadInPieces(file) {
			return rangeBody(file, copies.Open(ctx, g.store, file)), key.Name, nil
		}
	}
	body, err := g.body(ctx, key, func() ([]byte, error) { return g.readStored(ctx, upload, key.Name) })
	return body, key.Name, refusalFor(err)
}

// refusalFor adds what a client is told to the failure of a read.
func refusalFor(err error) error {
	switch {
	case errors.Is(err, copies.ErrMismatch):
		return errors.Join(ErrChanged, err)
	case errors.Is(err, approvals.ErrStorage), errors.Is(err, approvals.ErrUnreadable):
		return errors.Join(ErrStale, err)
	}
	return err
}
