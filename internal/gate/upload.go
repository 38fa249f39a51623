package gate

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/folder"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
	"github.com/caddywidgets/caddy-widgets/normalize"
)

// archive is a copy from storage that has been found to be the package that its record names.
type archive struct {
	fsys  fs.FS
	files []widget.File // sorted by path
	size  int

	manifest widget.Manifest
}

// newArchiveCache keeps a zip at hand while a widget's first visitors ask for its files.
func newArchiveCache() *otter.Cache[string, *archive] {
	const perFile = 512
	return otter.Must(&otter.Options[string, *archive]{
		MaximumWeight:    widget.MaxZipBytes + (widget.MaxFiles+1)*perFile,
		Weigher:          func(_ string, a *archive) uint32 { return uint32(a.size + len(a.files)*perFile) },
		ExpiryCalculator: otter.ExpiryAccessing[string, *archive](time.Minute),
		Logger:           &otter.NoopLogger{},
	})
}

// newManifestCache lets a session open without its widget's whole zip.
func newManifestCache() *otter.Cache[approvals.Hash, *widget.Manifest] {
	return otter.Must(&otter.Options[approvals.Hash, *widget.Manifest]{MaximumSize: 256, Logger: &otter.NoopLogger{}})
}

func loader[K comparable, V any](load func(context.Context, K) (V, error)) otter.LoaderFunc[K, V] {
	return load
}

func (g *Gate) open(ctx context.Context, p *approvals.Package) (*archive, error) {
	return g.archives.Get(ctx, p.Copy, loader(func(ctx context.Context, _ string) (*archive, error) {
		return g.readCopy(context.WithoutCancel(ctx), p) // others may be waiting for it too
	}))
}

func (g *Gate) readCopy(ctx context.Context, p *approvals.Package) (*archive, error) {
	zip, err := g.ledger.Copy(ctx, p)
	if err != nil {
		return nil, err
	}
	fsys, err := widget.OpenZip(bytes.NewReader(zip), int64(len(zip)))
	if err == nil {
		var pkg *widget.Package
		if pkg, err = widget.ReadAllowingSecrets(fsys); err == nil && pkg.Version() == p.Version {
			return &archive{fsys, pkg.Files, len(zip), pkg.Manifest}, nil
		}
	}
	return nil, fmt.Errorf("%w: the stored copy %s of %s is damaged; restore it, or remove the widget and upload it again", errMismatch, p.Copy, p.ID)
}

// overtaken reports whether err is that of a copy which a decision after the
// snapshot, on any node, may have deleted. The request then starts again.
func (g *Gate) overtaken(ctx context.Context, snapshot *approvals.Snapshot, err error) bool {
	if !errors.Is(err, approvals.ErrStorage) || !errors.Is(err, fs.ErrNotExist) || g.ledger.Sync(ctx) != nil {
		return false
	}
	latest, err := g.ledger.Snapshot()
	return err == nil && latest.Seq() != snapshot.Seq()
}

// read returns a file's bytes only if they have the digest that was approved.
func (a *archive) read(path string) ([]byte, error) {
	i, ok := slices.BinarySearchFunc(a.files, path, func(f widget.File, path string) int { return strings.Compare(f.Path, path) })
	if !ok {
		return nil, ErrNotFound
	}
	file, err := a.fsys.Open(path)
	if err != nil {
		return nil, errors.Join(errMismatch, err)
	}
	defer file.Close()
	return readExactly(file, a.files[i])
}

func readExactly(file fs.File, want widget.File) ([]byte, error) {
	content, err := folder.ReadUpTo(file, want.Size)
	if err != nil || sha256.Sum256(content) != want.Digest {
		return nil, errors.Join(errMismatch, err)
	}
	return content, nil
}

func (g *Gate) uploadedFile(ctx context.Context, a Address, snapshot *approvals.Snapshot, runtime *normalize.Runtime) (*filecache.Body, string, error) {
	upload, _ := snapshot.Uploads(a.ID)
	if upload == nil || upload.Hash != a.Hash {
		return nil, "", ErrChanged
	}
	// No folder is named like a hash, and the hash settles every file's bytes.
	key := filecache.Key{Dir: string(upload.Hash), Name: cmp.Or(a.File, upload.About.Entry), Runtime: runtime}
	body, err := g.body(ctx, key, func() ([]byte, error) {
		opened, err := g.open(ctx, upload)
		if err != nil {
			return nil, err
		}
		return opened.read(key.Name)
	})
	switch {
	case errors.Is(err, errMismatch):
		err = errors.Join(ErrChanged, err)
	case errors.Is(err, approvals.ErrStorage):
		err = errors.Join(ErrStale, err)
	}
	return body, key.Name, err
}
