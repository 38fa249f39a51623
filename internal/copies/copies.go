// Package copies turns a package into blobs for the store, and reads it back.
//
// Each file is one blob, or if it is large several, so a file that many versions
// share is stored once. One more blob lists the files, and its digest names the
// copy. A decision records that name, so every byte read back can be checked
// against what was decided.
package copies

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// ErrMismatch reports bytes that are not the ones that were hashed.
var ErrMismatch = errors.New("the file is not the one that was hashed")

// listedFile is a widget.File as it is stored.
type listedFile struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	Digest []byte `json:"sha256"`
	Pieces []byte `json:"pieces,omitempty"`
	IsKey  bool   `json:"is_key,omitempty"`
}

// Of returns the name and the content of a copy of these files, which include the
// signature. The content is read from fsys, and fails with [ErrMismatch] if that has changed.
func Of(fsys fs.FS, files []widget.File) (name string, content approvals.Content) {
	listed := make([]listedFile, len(files))
	for i, f := range files {
		listed[i] = listedFile{f.Path, f.Size, f.Digest[:], []byte(f.Pieces), f.IsKey}
	}
	slices.SortFunc(listed, func(a, b listedFile) int { return strings.Compare(a.Path, b.Path) })
	list, _ := json.Marshal(listed) // strings, numbers and bytes cannot fail
	digest := sha256.Sum256(list)

	return hex.EncodeToString(digest[:]), func(yield func(approvals.Blob, error) bool) {
		for _, f := range files {
			if !yieldPieces(fsys, f, yield) {
				return
			}
		}
		yield(approvals.Blob{Digest: digest, Data: list}, nil)
	}
}

func yieldPieces(fsys fs.FS, f widget.File, yield func(approvals.Blob, error) bool) bool {
	fail := func(err error) bool {
		yield(approvals.Blob{}, fmt.Errorf("%q: %w", f.Path, errors.Join(ErrMismatch, err)))
		return false
	}
	source, err := fsys.Open(f.Path)
	if err != nil {
		return fail(err)
	}
	defer source.Close()
	for offset := int64(0); offset < f.Size; {
		piece := f.PieceAt(offset)
		data := make([]byte, piece.Size)
		if _, err := io.ReadFull(source, data); err != nil || sha256.Sum256(data) != piece.Digest {
			return fail(err)
		}
		if !yield(approvals.Blob{Digest: piece.Digest, Data: data}, nil) {
			return false
		}
		offset += piece.Size
	}
	return true
}

// Blobs is where copies are stored. What it returns is not trusted.
type Blobs interface {
	Blob(ctx context.Context, digest [sha256.Size]byte) ([]byte, error)
}

// List returns the files of a package's copy, the signature included, sorted by path.
func List(ctx context.Context, blobs Blobs, p *approvals.Package) ([]widget.File, error) {
	damaged := fmt.Errorf("%w: the stored list of the files of %s is damaged; restore a backup, or remove the widget and upload it again", ErrMismatch, p.ID)
	digest, err := hex.DecodeString(p.Copy)
	if err != nil || len(digest) != sha256.Size {
		return nil, damaged
	}
	list, err := blobs.Blob(ctx, [sha256.Size]byte(digest))
	if err != nil {
		return nil, err
	}
	var listed []listedFile
	if sha256.Sum256(list) != [sha256.Size]byte(digest) || json.Unmarshal(list, &listed) != nil {
		return nil, damaged
	}
	files := make([]widget.File, len(listed))
	for i, f := range listed {
		files[i] = widget.File{Path: f.Path, Size: f.Size, IsKey: f.IsKey, Pieces: string(f.Pieces)}
		copy(files[i].Digest[:], f.Digest)
		pieces := (f.Size + widget.PieceBytes - 1) / widget.PieceBytes
		if f.Size < 0 || f.Size > widget.MaxBytes || len(f.Pieces) > 0 && int64(len(f.Pieces)) != pieces*sha256.Size {
			return nil, damaged
		}
	}
	if widget.ContentHash(files) != p.Hash {
		return nil, damaged
	}
	return files, nil
}
