// Package compare tells an approver how two versions of a package differ.
//
// Whoever wrote the files may want a change overlooked, or the server kept busy.
// So guesses, such as which file was renamed to which, only ever shorten what is
// shown: the old file and its change always give the new file, or the change says
// that it was left out. Time is close to linear for any input.
package compare

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"
)

// How many bytes are shown.
const (
	mostPerFile = 1 << 20
	mostInAll   = 8 << 20 // also for a file that is asked for alone

	// mostForAllLines is the size of all changed files, old and new together, up to which each has a Diff beside its Pieces.
	mostForAllLines = 64 << 10
)

const (
	// mostLines bounds the memory for a unified diff, which is over 100 bytes for even an empty line.
	mostLines = 250_000

	// These bound the time: how many bytes, old and new together, are searched for edits.
	mostForEdits    = 16 << 20
	mostForAllEdits = 32 << 20

	// longLine is the length from which a line is too long to find a change in by eye.
	longLine = 1000
)

// File is one file of a version.
type File struct {
	Path   string
	Size   int64
	Digest [sha256.Size]byte
	Type   string // the media type that it is served as
	Secret bool   // it is never served, and never read here
}

// Version is one side of a comparison. If its bytes were not kept, Read is nil.
type Version struct {
	Files []File
	Read  func(path string) (string, error)
}

// Change is a file that was added, removed or edited.
type Change struct {
	Path    string `json:"path"`
	Status  string `json:"status"`
	OldSize int64  `json:"old_size"`
	NewSize int64  `json:"new_size"`

	// A renamed file is both removed and added, and each entry names the other.
	RenamedFrom string `json:"renamed_from,omitempty"`
	RenamedTo   string `json:"renamed_to,omitempty"`

	// Diff is in unified format.
	Diff string `json:"diff,omitempty"`

	// Omitted says why there is no Diff: "binary", "large" or "secret". With "unknown"
	// the old bytes were not kept or are secret, and Diff has the new file whole.
	Omitted string `json:"omitted,omitempty"`

	// Pieces is the whole change of a renamed or minified file, whose Diff is hard to read.
	Pieces *Pieces `json:"pieces,omitempty"`

	old, new *File // nil if there is none; a renamed file's added entry has both
}

// IsShown reports whether the change can be read, here or in the entry of its new name.
func (c Change) IsShown() bool {
	return c.Omitted == "" || c.Diff != "" || c.Pieces != nil || c.RenamedTo != ""
}

// Versions compares two versions. If only is not empty, it is the one file to list, which may then be larger.
func Versions(before, after Version, only string) (Addresses, []Change, error) {
	changes := ChangedFiles(before.Files, after.Files)
	addresses, err := newAddresses(before, after, changes)
	if err == nil {
		err = pairRenamed(before, after, changes)
	}
	if err != nil {
		return Addresses{}, nil, err
	}
	c := comparison{before: before, after: after, alone: only != "", left: mostInAll}
	if c.alone {
		changes = slices.DeleteFunc(changes, func(change Change) bool { return change.Path != only })
	}
	var size int64
	for _, change := range changes {
		size += change.OldSize + change.NewSize
	}
	c.allLines = c.alone || size <= mostForAllLines
	for i := range changes {
		if err := c.fill(&changes[i]); err != nil {
			return Addresses{}, nil, err
		}
	}
	return addresses, changes, nil
}

// ChangedFiles lists the files that differ, sorted by path, without their contents.
func ChangedFiles(before, after []File) []Change {
	changes := map[string]Change{}
	for _, file := range before {
		changes[file.Path] = Change{Path: file.Path, Status: "removed", OldSize: file.Size, old: &file}
	}
	for _, file := range after {
		switch old := changes[file.Path].old; {
		case old == nil:
			changes[file.Path] = Change{Path: file.Path, Status: "added", NewSize: file.Size, new: &file}
		case old.Digest != file.Digest:
			changes[file.Path] = Change{Path: file.Path, Status: "edited", OldSize: old.Size, NewSize: file.Size, old: old, new: &file}
		default:
			delete(changes, file.Path)
		}
	}
	sorted := slices.AppendSeq([]Change{}, maps.Values(changes))
	slices.SortFunc(sorted, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	return sorted
}

// comparison fills in changes until it has shown all that it may.
type comparison struct {
	before, after Version
	alone         bool
	allLines      bool  // also for files that have pieces
	left          int   // to show
	searched      int64 // for edits
}

func (c *comparison) limit() int {
	if c.alone {
		return mostInAll
	}
	return min(mostPerFile, c.left)
}

func (c *comparison) fill(change *Change) error {
	// A secret file is never sent, so no code can hide in one. What takes its place is shown.
	file, old := cmp.Or(change.new, change.old), change.old
	if file.Secret {
		change.Omitted = "secret"
		return nil
	}
	omitted := ""
	if old != nil && (c.before.Read == nil || old.Secret) {
		old, omitted = nil, "unknown"
	}
	// A unified diff goes by paths, so it has a renamed file whole, twice.
	size := int(change.OldSize + change.NewSize)
	wantsLines := size <= c.limit() && (c.allLines || change.RenamedFrom == "" && change.RenamedTo == "")
	wantsPieces := old != nil && change.new != nil && old.Size+change.NewSize <= min(mostForEdits, mostForAllEdits-c.searched)
	change.Omitted = "large"
	if !wantsLines && !wantsPieces {
		return nil
	}

	was, err := c.before.text(old)
	if err != nil {
		return err
	}
	is, err := c.after.text(change.new)
	if err != nil {
		return err
	}
	if isBinary(file, was) || isBinary(file, is) {
		change.Omitted = "binary"
		if was == is {
			change.Pieces = &Pieces{Edits: []Edit{}} // it has only been renamed
		}
		return nil
	}

	if wantsLines && strings.Count(was, "\n")+strings.Count(is, "\n") <= mostLines {
		change.Diff, change.Omitted = unified(change, was, is), omitted
	}
	if wantsPieces {
		change.Pieces = c.piecesIfPlainer(change, was, is)
	}
	switch {
	case change.Pieces != nil && !c.allLines:
		change.Diff, change.Omitted = "", "large"
		c.left -= change.Pieces.cost()
	case change.Diff != "":
		c.left -= size
	}
	return nil
}

// piecesIfPlainer returns nil if the change's lines are as easy to read, or if its pieces are too many.
func (c *comparison) piecesIfPlainer(change *Change, was, is string) *Pieces {
	limit := c.limit()
	if change.Diff != "" && change.RenamedFrom == "" {
		if !hasLongLine(change.Diff) {
			return nil
		}
		limit = min(limit, len(change.Diff)/2)
	}
	c.searched += int64(len(was) + len(is))
	if pieces := piecesBetween(was, is, strings.Contains(change.new.Type, "javascript")); pieces.cost() <= limit {
		return pieces
	}
	return nil
}

// text reads a file, or nothing if there is none.
func (v Version) text(file *File) (string, error) {
	if file == nil {
		return "", nil
	}
	return v.Read(file.Path)
}

// unified returns a diff that the patch command applies.
func unified(change *Change, was, is string) string {
	if change.RenamedFrom != "" {
		was = ""
	}
	// This is Go's own diff. It anchors on unique lines in O(n log n), so it never has to give up
	// on a file with many edits and bury them in one hunk. Its first line is a command's.
	_, lines, _ := strings.Cut(string(diff.Diff("a/"+change.Path, []byte(was), "b/"+change.Path, []byte(is))), "\n")
	return lines
}

func hasLongLine(text string) bool {
	for line := range strings.Lines(text) {
		if len(line) >= longLine {
			return true
		}
	}
	return false
}

// isBinary never reports what a browser would run: one stray byte in a script
// must not hide all of it from the approver.
func isBinary(file *File, content string) bool {
	return !strings.HasPrefix(file.Type, "text/") && !strings.Contains(file.Type, "xml") && !strings.Contains(file.Type, "json") &&
		(!utf8.ValidString(content) || strings.Contains(content, "\x00"))
}
