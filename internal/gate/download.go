package gate

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/klauspost/compress/zip"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/copies"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// Zip is a version of a widget that can be written as a zip.
type Zip struct {
	*approvals.Package
	files []widget.File // with the signature
	open  func(widget.File) *copies.Reader
}

// Zip finds the first version in a widget's [History] that matches.
func (g *Gate) Zip(ctx context.Context, id approvals.ID, named Named) (*Zip, error) {
	s, kept, err := g.currentAndKept(ctx, id)
	if err != nil {
		return nil, err
	}
	packages := s.withKept(kept)
	i := slices.IndexFunc(packages, named.matches)
	if i < 0 {
		return nil, approvals.Refusal(approvals.ErrUnknown, "%s has no such version; only the one that waits and the last %d approved ones are kept", id, approvals.KeptVersions)
	}

	z := &Zip{Package: packages[i]}
	if z.Copy == "" {
		z.files = s.found.listing
		z.open = func(f widget.File) *copies.Reader { return s.found.files[f.Path].open(s.pkgDir.path) }
	} else {
		z.files, err = copies.List(ctx, g.store, z.Package)
		z.open = func(f widget.File) *copies.Reader { return copies.Open(ctx, g.store, f) }
	}
	if g.copyWasDeleted(ctx, s.snapshot, err) {
		return g.Zip(ctx, id, named)
	} else if err != nil {
		return nil, err
	}
	// Without those files the zip would have another hash.
	if err := widget.CheckSecrets(z.files); err != nil {
		return nil, approvals.Refusal(approvals.ErrConflict, "this version of %s is never sent whole: %v", id, err)
	}
	return z, nil
}

// Write checks each piece as it reads it. After an error, discard what was written.
func (z *Zip) Write(w io.Writer) error {
	archive, now := zip.NewWriter(w), time.Now()
	for _, file := range z.files {
		header := &zip.FileHeader{Name: string(z.ID) + "/" + file.Path, Method: zip.Deflate, Modified: now}
		header.SetMode(0o644)
		entry, err := archive.CreateHeader(header)
		if err == nil {
			_, err = io.Copy(entry, io.NewSectionReader(z.open(file), 0, file.Size))
		}
		if errors.Is(err, copies.ErrMismatch) && z.Copy == "" {
			return approvals.Refusal(approvals.ErrConflict, "%s changed while it was being read; look at it again", z.ID)
		} else if err != nil {
			return err
		}
	}
	return archive.Close()
}
