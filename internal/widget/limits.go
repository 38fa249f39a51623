package widget

import (
	"errors"
	"fmt"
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
	t.files++
	if t.files > MaxFiles {
		return tooLarge("the package has more than %d files; remove or bundle some", MaxFiles)
	}
	if size < 0 || size > MaxBytes-t.bytes {
		return tooLarge("%.200q takes the package over %d MiB unpacked; remove or shrink some files", path, MaxBytes>>20)
	}
	t.bytes += size
	return nil
}

func (t *tally) addFolder() error {
	t.folders++
	if t.folders > MaxFolders {
		return tooLarge("the package has more than %d folders; remove some", MaxFolders)
	}
	return nil
}
