// Package catalog builds and reads signed lists of widgets, in the format that AgentMux
// defined. A catalog is static files: an index, its signature, and a zip per widget.
package catalog

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// The files at the top of a catalog.
const (
	IndexName     = "index.json"
	SignatureName = IndexName + ".sig"
)

// MaxIndexBytes is the size of the largest index.
const MaxIndexBytes = 8 << 20

// An index from further ahead would make every later one look older.
const maxClockSkew = 24 * time.Hour

// ErrUntrusted matches every failure to get from a catalog what its key has signed.
var ErrUntrusted = errors.New("the catalog cannot be used")

func untrusted(format string, args ...any) error {
	return fmt.Errorf("%w: "+format, append([]any{ErrUntrusted}, args...)...)
}

// Index is the content of index.json.
type Index struct {
	CatalogVersion int       `json:"catalogVersion"`
	Generated      time.Time `json:"generated"` // lets a reader refuse an older index
	Widgets        []Entry   `json:"widgets"`
}

// Entry is one widget of an index.
type Entry struct {
	ID           approvals.ID        `json:"id"`
	Name         string              `json:"name"`
	Version      string              `json:"version"`
	Description  string              `json:"description,omitempty"`
	Author       string              `json:"author,omitempty"`
	Permissions  []widget.Permission `json:"permissions"`
	Hash         approvals.Hash      `json:"hash"`
	PublisherKey ed25519.PublicKey   `json:"publisherKey"`
	Zip          string              `json:"zip"` // a URL, which may be relative to the index
	ZipSHA256    string              `json:"zipSha256"`
}

// ParseIndex reads an index only if one of the keys has signed its exact bytes.
func ParseIndex(data, signature []byte, keys []ed25519.PublicKey, now time.Time) (*Index, error) {
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(string(widget.Text(signature))))
	if err != nil || !slices.ContainsFunc(keys, func(key ed25519.PublicKey) bool { return ed25519.Verify(key, data, decoded) }) {
		return nil, untrusted("its index is not signed by a configured key; check the key in the Caddyfile, and that the index was not edited or its line ends converted")
	}
	var index Index
	switch err := json.Unmarshal(widget.Text(data), &index); {
	case err != nil:
		return nil, untrusted("its index is malformed: %v; have its publisher build it again", err)
	case index.CatalogVersion != 1:
		return nil, untrusted("its index has catalogVersion %d, and this build reads 1", index.CatalogVersion)
	case index.Generated.IsZero() || index.Generated.After(now.Add(maxClockSkew)):
		return nil, untrusted("its index has no date, or one in the future; check the clocks, and have its publisher build it again")
	}
	listed := map[approvals.ID]bool{}
	for _, entry := range index.Widgets {
		if listed[entry.ID] {
			return nil, untrusted("its index lists %.80q twice; have its publisher build it again", entry.ID)
		}
		listed[entry.ID] = true
	}
	return &index, nil
}

// Check refuses a package that is not the one that the entry describes.
func (e Entry) Check(pkg *widget.Package) error {
	var fault string
	switch m := pkg.Manifest; {
	case !strings.EqualFold(string(pkg.Hash), string(e.Hash)):
		fault = "its files do not have the hash that the catalog lists"
	case m.ID != e.ID || m.Version != e.Version:
		fault = fmt.Sprintf("it is %s %s, and the catalog lists %.80q", m.ID, m.Version, string(e.ID)+" "+e.Version)
	case m.Kind != widget.KindSandboxed:
		fault = "it asks for full access, and a catalog offers only sandboxed widgets"
	case pkg.Signer == nil || !pkg.Signer.Equal(e.PublisherKey):
		fault = "it is not signed by the key that the catalog lists"
	case e.omits(m.Permissions...):
		fault = "it asks for a permission that the catalog does not list"
	default:
		return nil
	}
	return fmt.Errorf("%s; tell the catalog's publisher", fault)
}

// omits compares meanings, since an origin has several spellings.
func (e Entry) omits(asked ...widget.Permission) bool {
	listed := map[string]bool{}
	for _, permission := range e.Permissions {
		listed[permission.Text()] = true
	}
	return slices.ContainsFunc(asked, func(permission widget.Permission) bool { return !listed[permission.Text()] })
}
