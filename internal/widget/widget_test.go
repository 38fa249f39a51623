package widget

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func drawPackage(t *rapid.T) fstest.MapFS {
	fsys := notes()
	paths := rapid.StringMatching(`(_[a-cé -]{0,2}/){0,3}[.A-Ca-c日][a-c-]{1,3}`)
	for path, data := range rapid.MapOfN(paths, rapid.SliceOf(rapid.Byte()), 0, 8).Draw(t, "files") {
		fsys[path] = &fstest.MapFile{Data: data}
	}
	return fsys
}

func TestHashIgnoresOrderButNoPathOrByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pkg := mustRead(t, drawPackage(t))
		files := rapid.Permutation(pkg.Files).Draw(t, "order")
		if got := ContentHash(files); got != pkg.Hash {
			t.Fatalf("order changed the hash to %s", got)
		}
		renamed, edited := slices.Clone(files), slices.Clone(files)
		renamed[0].Path += "x"
		edited[0].Digest[0]++
		for _, changed := range [][]File{renamed, edited, files[1:]} {
			if ContentHash(changed) == pkg.Hash {
				t.Fatalf("same hash for %v", changed)
			}
		}
	})
}

func TestVerifyParsesOnlyBytesThatWereHashed(t *testing.T) {
	found, err := scan(signed(t, notes()))
	must(t, err)
	_, err = found.verify()
	must(t, err)

	_, err = Verify(found.files, []byte(strings.Replace(notesManifest, "storage", "files", 1)), found.signature)
	wantError(t, err, `"widget.json" changed`)
	_, err = Verify(found.files, found.manifest, nil)
	wantError(t, err, `"widget.sig" changed`)
}

func TestVerifyHoldsTheCallersListToTheRules(t *testing.T) {
	files := mustRead(t, notes()).Files
	verifyWith := func(extra File) error {
		_, err := Verify(append(slices.Clone(files), extra), []byte(notesManifest), nil)
		return err
	}
	must(t, verifyWith(File{Path: "a..b"}))
	wantError(t, verifyWith(File{Path: "../b"}), "not a plain path")
	wantError(t, verifyWith(File{Path: "index.html"}), "twice")
	wantError(t, verifyWith(File{Path: "a", Size: -1}), "50 MiB")
	wantError(t, verifyWith(File{Path: SignatureName, Size: MaxSignatureBytes + 1}), "widget.sig is over 4 KiB")
}

func TestManifestLimitIsExact(t *testing.T) {
	full := notesManifest + strings.Repeat(" ", MaxManifestBytes-len(notesManifest))
	mustRead(t, notes(ManifestName, full))
	_, err := Read(notes(ManifestName, full+" "))
	wantError(t, err, "widget.json is over 256 KiB")
	if !errors.Is(err, ErrTooLarge) {
		t.Error("the error is not ErrTooLarge")
	}
}

func TestMissingManifestIsNamed(t *testing.T) {
	_, err := Read(fstest.MapFS{"Widget.JSON": {Data: []byte(notesManifest)}})
	wantError(t, err, "there is no widget.json", "lower case")
}

// swappingFS gives a file new contents once it has been opened some number of times.
type swappingFS struct {
	fstest.MapFS
	path, next string
	opens      int
}

func (s *swappingFS) Open(name string) (fs.File, error) {
	if name == s.path {
		if s.opens--; s.opens < 0 {
			s.MapFS[name] = &fstest.MapFile{Data: []byte(s.next)}
		}
	}
	return s.MapFS.Open(name)
}

func TestManifestSwappedAfterHashingIsNotTheOneParsed(t *testing.T) {
	swapped := strings.Replace(notesManifest, `"storage"`, `"files"  `, 1)
	for opens, want := range map[int]struct {
		manifest   string
		permission Permission
	}{0: {swapped, Files}, 1: {notesManifest, Storage}} {
		pkg := mustRead(t, &swappingFS{notes(), ManifestName, swapped, opens})
		file, _ := Find(pkg.Files, ManifestName)
		if file.Digest != sha256.Sum256([]byte(want.manifest)) || pkg.Manifest.Permissions[0] != want.permission {
			t.Errorf("swapped after %d opens: got %v with digest %x", opens, pkg.Manifest.Permissions, file.Digest)
		}
	}
}

func TestFileThatGrowsAfterListingIsRefused(t *testing.T) {
	mustRead(t, &swappingFS{notes(), "js/app.js", "again()", 0})
	_, err := Read(&swappingFS{notes(), "js/app.js", "start(); more()", 0})
	wantError(t, err, `"js/app.js" changed`)
}

func TestFilesAreSortedByPathBytesNotByFolder(t *testing.T) {
	_, fsys := onDisk(t, notes("js.txt", "", "js-old/a", "", "Z", "", "é", "", ".hidden", "", SignatureName, ""))
	entries, err := List(fsys)
	must(t, err)
	var got []string
	for _, entry := range entries {
		got = append(got, fmt.Sprint(entry.Path, " ", entry.Info.Size()))
	}
	want := []string{".hidden 0", "Z 0", "index.html 14", "js-old/a 0", "js.txt 0", "js/app.js 7",
		fmt.Sprint("widget.json ", len(notesManifest)), "widget.sig 0", "é 0"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
