package widget

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestLinkIsRefusedEvenInsideThePackage(t *testing.T) {
	for _, target := range []string{"index.html", "js", "..", "missing"} {
		dir, fsys := onDisk(t, notes())
		mustRead(t, fsys)
		if err := os.Symlink(target, filepath.Join(dir, "shortcut")); err != nil {
			t.Skip("this system cannot make links:", err)
		}
		_, err := List(fsys)
		wantError(t, err, `"shortcut" is a link`)
	}
}

func TestSpecialFileIsRefused(t *testing.T) {
	for _, mode := range []fs.FileMode{fs.ModeNamedPipe, fs.ModeSocket, fs.ModeDevice, fs.ModeIrregular} {
		fsys := notes("odd", "")
		mustRead(t, fsys)
		fsys["odd"].Mode = mode
		_, err := List(fsys)
		wantError(t, err, `"odd" is not a regular file`)
	}
}

func TestPathRules(t *testing.T) {
	for _, path := range []string{"a..b", "..a", "with space", "日本語", "100%", strings.Repeat("a", MaxPathBytes), strings.Repeat("a/", MaxDepth-1) + "a"} {
		mustRead(t, notes(path, ""))
	}
	for path, want := range map[string]string{
		"a\nb":                               "control character",
		"a\x00b":                             "control character",
		"Icon\r":                             "control character",
		"a\u009bb":                           "control character",
		`a\b`:                                "backslash",
		"caf\xe9":                            "not UTF-8",
		strings.Repeat("a", MaxPathBytes+1):  "1024 bytes",
		strings.Repeat("a/", MaxDepth) + "a": "32 levels",
	} {
		_, err := List(notes(path, ""))
		wantError(t, err, want)
	}
}

func withFiles(count int) fstest.MapFS {
	fsys := notes()
	for i := len(fsys); i < count; i++ {
		fsys[fmt.Sprint("file", i)] = &fstest.MapFile{}
	}
	return fsys
}

func TestFileLimitIsExactAndCountsTheSignature(t *testing.T) {
	mustRead(t, signed(t, withFiles(MaxFiles-1)))
	_, err := List(withFiles(MaxFiles + 1))
	wantError(t, err, "more than 2000 files")
	_, _, err = Sign(withFiles(MaxFiles), testKey)
	wantError(t, err, "no room for widget.sig")
}

func TestSizeLimitIsExact(t *testing.T) {
	dir, fsys := onDisk(t, fstest.MapFS{"a": {Data: []byte("a")}, "big": {}})
	must(t, os.Truncate(filepath.Join(dir, "big"), MaxBytes-1))
	_, err := List(fsys)
	must(t, err)
	must(t, os.Truncate(filepath.Join(dir, "big"), MaxBytes))
	if _, err = List(fsys); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

// endlessFS has a top folder that never runs out of one entry.
type endlessFS struct {
	fs.File
	entry fs.DirEntry
}

func (e endlessFS) Open(string) (fs.File, error) { return e, nil }
func (endlessFS) Close() error                   { return nil }

func (e endlessFS) ReadDir(n int) ([]fs.DirEntry, error) {
	if n <= 0 {
		return nil, errors.New("asked for every entry at once")
	}
	return []fs.DirEntry{e.entry}, nil
}

func TestListingStopsAtALimit(t *testing.T) {
	for name, want := range map[string]string{"index.html": "2000 files", "js": "4000 folders"} {
		info, err := fs.Stat(notes(), name)
		must(t, err)
		_, err = List(endlessFS{entry: fs.FileInfoToDirEntry(info)})
		wantError(t, err, want)
	}
}
