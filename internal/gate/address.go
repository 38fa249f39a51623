package gate

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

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

// ClimbsOut reports a path that enters a version's folder and leaves it again.
// Written with %2F, a browser takes that for a file of the widget, and lets the
// widget load it, while a server that cleans the path sends something else.
func ClimbsOut(path string) bool {
	return strings.Contains(path, "..") && hasVersion(path) &&
		slices.Contains(strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' || r == ';' }), "..")
}

func hasVersion(path string) bool {
	previous := ""
	for name := range strings.SplitSeq(path, "/") {
		if len(name) == 2*sha256.Size {
			if _, err := approvals.ParseVersion(previous, name, ""); err == nil {
				return true
			}
		}
		previous = name
	}
	return false
}

func addressOf(v approvals.Version, snapshot *approvals.Snapshot) Address {
	return Address{ID: v.ID, Hash: v.Hash, Key: snapshot.Key(v.ID, v.Hash)}
}
