package widget

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits of a package. The signature counts as a file.
const (
	MaxFiles          = 2000
	MaxBytes          = 50 << 20 // all files together, unpacked
	MaxFolders        = 4000
	MaxDepth          = 32 // names in one path
	MaxPathBytes      = 1024
	MaxManifestBytes  = 256 << 10
	MaxSignatureBytes = 4 << 10
	MaxKeyFileBytes   = 4 << 10
	MaxZipBytes       = 64 << 20 // room for MaxBytes that do not compress, and their headers
)

// ErrTooLarge matches, by [errors.Is], a refusal for size or number of files.
var ErrTooLarge = errors.New("the package is too large")

type tooLargeError struct{ error }

func (tooLargeError) Is(target error) bool { return target == ErrTooLarge }

func tooLarge(format string, args ...any) error {
	return tooLargeError{fmt.Errorf(format, args...)}
}

// tally counts a package as it is read, so that reading can stop at a limit.
type tally struct {
	files, folders int
	bytes          int64
}

func (t *tally) addFile(path string, size int64) error {
	if t.files++; t.files > MaxFiles {
		return tooLarge("the package has more than %d files; remove or bundle some", MaxFiles)
	}
	if size < 0 || size > MaxBytes-t.bytes {
		return tooLarge("%.200q takes the package over %d MiB unpacked; remove or shrink some files", path, MaxBytes>>20)
	}
	t.bytes += size
	return nil
}

func (t *tally) addFolder() error {
	if t.folders++; t.folders > MaxFolders {
		return tooLarge("the package has more than %d folders; remove some", MaxFolders)
	}
	return nil
}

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
		return fmt.Errorf("the name %q has a backslash; rename the file, or zip its folder with `caddy widgets pack`", path)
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

func errChanged(path string) error {
	return fmt.Errorf("%q changed while it was being read; try again when nothing is writing to it", path)
}
