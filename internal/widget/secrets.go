package widget

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// ErrPrivateName matches the refusal of files that may hold secrets, going by their names.
var ErrPrivateName = errors.New("may hold secrets, and every file of a package is published")

// CheckSecrets refuses the files that the format allows, but nobody means to
// publish. It is the one check for every way in which a package is signed,
// packed, uploaded or approved. The files are sorted by path.
func CheckSecrets(files []File) error {
	paths := make([]string, len(files))
	for i, file := range files {
		if file.IsKey {
			return fmt.Errorf("%q is a private signing key, and every file of a package is published; move it out", file.Path)
		}
		paths[i] = file.Path
	}
	if private := NamesIn(paths, PrivateIn); private != "" {
		return fmt.Errorf("%s %w; move that out, or keep the widget's files in a folder of their own", private, ErrPrivateName)
	}
	return nil
}

// IsSecret reports whether [CheckSecrets] refuses f.
func (f File) IsSecret() bool { return f.IsKey || PrivateIn(f.Path) != "" }

// seedField finds the secret in a key file that was edited, or pasted into other text.
var seedField = regexp.MustCompile(`(?i)\bseed\W+[a-z0-9+/]{43}=`)

// IsKeyFile reports whether a file holds a private signing key, even one that
// [ReadKey] would refuse. A file over [MaxKeyFileBytes] is never one.
func IsKeyFile(content []byte) bool {
	if len(content) > MaxKeyFileBytes {
		return false
	}
	if text := bytes.ToLower(Text(content)); bytes.Contains(text, []byte(algorithm)) && seedField.Match(text) {
		return true
	}
	_, err := ReadKey(bytes.NewReader(content)) // JSON's escapes can hide a seed from the pattern
	return err == nil
}

// NamesIn lists the first few names that find returns for the sorted paths.
func NamesIn(paths []string, find func(path string) string) string {
	const few = 5
	var names []string
	for _, path := range paths {
		if name := find(path); name != "" {
			names = append(names, name)
		}
	}
	if names = slices.Compact(names); len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}
