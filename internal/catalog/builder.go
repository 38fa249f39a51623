package catalog

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// File is a file to publish in the catalog's folder.
type File struct {
	Name string
	Data []byte
}

// Builder collects the widgets of a catalog.
type Builder struct {
	base    *url.URL
	entries map[approvals.ID]Entry
}

// NewBuilder starts a catalog whose folder will be served at folderURL. If that
// is empty, the addresses of zips are relative.
func NewBuilder(folderURL string) (*Builder, error) {
	base, err := url.Parse(folderURL)
	if err != nil || folderURL != "" && !isFolderURL(base) {
		return nil, fmt.Errorf("%.200q is not the address of a folder; write one such as https://widgets.example/catalog/, with no user, query or %s", folderURL, IndexName)
	}
	return &Builder{base: base, entries: map[approvals.ID]Entry{}}, nil
}

func isFolderURL(u *url.URL) bool {
	return (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" && u.User == nil &&
		u.RawQuery == "" && u.Fragment == "" && !strings.HasSuffix(u.Path, "/"+IndexName)
}

// Add lists a package and returns its zip and its manifest. The zip is named for its digest, so a
// new catalog never replaces a file that an older index refers to.
func (b *Builder) Add(fsys fs.FS) (File, widget.Manifest, error) {
	var zip bytes.Buffer
	pkg, err := widget.Pack(&zip, fsys)
	if err != nil {
		return File{}, widget.Manifest{}, err
	}
	m := pkg.Manifest
	switch _, listed := b.entries[m.ID]; {
	case listed:
		return File{}, m, fmt.Errorf("%s is given twice; a catalog lists one version of each widget", m.ID)
	case m.Kind != widget.KindSandboxed:
		return File{}, m, fmt.Errorf("%s is a %s widget, and a catalog lists only sandboxed ones; leave it out", m.ID, m.Kind)
	case pkg.Signer == nil:
		return File{}, m, fmt.Errorf("%s is unsigned; have its publisher run `caddy widgets sign`", m.ID)
	}

	digest := sha256.Sum256(zip.Bytes())
	name := fmt.Sprintf("%s-%x.zip", m.ID, digest[:8])
	b.entries[m.ID] = Entry{
		ID:           m.ID,
		Name:         m.Name,
		Version:      m.Version,
		Description:  m.Description,
		Author:       m.Author,
		Permissions:  m.Permissions,
		Hash:         pkg.Hash,
		PublisherKey: pkg.Signer,
		Zip:          b.base.JoinPath(name).String(),
		ZipSHA256:    fmt.Sprintf("%x", digest),
	}
	return File{name, zip.Bytes()}, m, nil
}

// Sign returns the index of what was added, and the signature of its exact bytes.
func (b *Builder) Sign(key ed25519.PrivateKey, now time.Time) (index, signature File, err error) {
	widgets := slices.AppendSeq([]Entry{}, maps.Values(b.entries))
	slices.SortFunc(widgets, func(a, b Entry) int { return cmp.Compare(a.ID, b.ID) })
	data, err := json.MarshalIndent(Index{CatalogVersion: 1, Generated: now.UTC().Truncate(time.Second), Widgets: widgets}, "", "  ")
	if err != nil {
		return File{}, File{}, err
	}
	if data = append(data, '\n'); len(data) > MaxIndexBytes {
		return File{}, File{}, fmt.Errorf("%s would be over %d MiB; split the catalog", IndexName, MaxIndexBytes>>20)
	}
	return File{IndexName, data}, File{SignatureName, base64.StdEncoding.AppendEncode(nil, ed25519.Sign(key, data))}, nil
}
