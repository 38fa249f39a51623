package widget

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var driveLetter = regexp.MustCompile(`^[A-Za-z]:`)

// checkPath holds a path to the format. With no NUL or newline in a path, no two
// lists of files give the content hash the same input.
func checkPath(path string) error {
	switch {
	case len(path) > MaxPathBytes:
		return fmt.Errorf("the path %.80q... is over %d bytes long; shorten it", path, MaxPathBytes)
	case !utf8.ValidString(path):
		return fmt.Errorf("the name %q is not UTF-8; rename the file, or zip its folder with `caddy widgets pack`", path)
	case strings.ContainsFunc(path, unicode.IsControl):
		return fmt.Errorf("the name %q has a control character; rename or remove the file", path)
	case strings.Contains(path, `\`):
		return fmt.Errorf("the name %q has a backslash; rename the file", path)
	case !fs.ValidPath(path) || path == "." || driveLetter.MatchString(path):
		return fmt.Errorf("the path %q is not a plain path inside the package; write it from the package's top, with no drive, leading /, . or .. in it", path)
	case strings.Count(path, "/") >= MaxDepth:
		return fmt.Errorf("the path %q is more than %d levels deep; move it up", path, MaxDepth)
	}
	return nil
}

// checkMode admits regular files and folders.
func checkMode(path string, mode fs.FileMode) error {
	switch mode.Type() {
	case 0, fs.ModeDir:
		return nil
	case fs.ModeSymlink:
		return fmt.Errorf("%q is a link; put a copy of what it points to in its place", path)
	}
	return fmt.Errorf("%q is not a regular file; remove it", path)
}

func errDuplicate(path string) error {
	return fmt.Errorf("%q is in the package twice; keep one", path)
}
