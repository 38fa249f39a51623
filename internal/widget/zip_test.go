package widget

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

type zipEntry struct {
	zip.FileHeader
	data string
	raw  bool // the header is written as it is, true or not
}

func unixEntry(name, data string, mode fs.FileMode) zipEntry {
	entry := zipEntry{FileHeader: zip.FileHeader{Name: name, Method: zip.Deflate}, data: data}
	entry.SetMode(mode)
	return entry
}

func fileEntry(name, data string) zipEntry { return unixEntry(name, data, 0o644) }
func folderEntry(name string) zipEntry     { return unixEntry(name, "", fs.ModeDir|0o755) }

func rawEntry(header zip.FileHeader, data string) zipEntry { return zipEntry{header, data, true} }

func zipOf(t failer, entries ...zipEntry) []byte {
	t.Helper()
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, entry := range entries {
		create := archive.CreateHeader
		if entry.raw {
			create = archive.CreateRaw
		}
		w, err := create(&entry.FileHeader)
		must(t, err)
		_, err = io.WriteString(w, entry.data)
		must(t, err)
	}
	must(t, archive.Close())
	return out.Bytes()
}

func openZip(data []byte) (fs.FS, error) { return OpenZip(bytes.NewReader(data), int64(len(data))) }

func readZip(data []byte) (*Package, error) {
	fsys, err := openZip(data)
	if err != nil {
		return nil, err
	}
	return Read(fsys)
}

// asInfoZip lists a package as `zip -r` does: Unix modes, and an entry for each folder.
func asInfoZip(fsys fstest.MapFS, top string) []zipEntry {
	entries := []zipEntry{folderEntry(top + "js/")}
	if top != "" {
		entries = append(entries, folderEntry(top))
	}
	for _, path := range slices.Sorted(maps.Keys(fsys)) {
		entries = append(entries, fileEntry(top+path, string(fsys[path].Data)))
	}
	return entries
}

// asFinder adds resource forks, and writes UTF-8 names without saying so.
func asFinder(fsys fstest.MapFS, top string) []zipEntry {
	entries := []zipEntry{folderEntry("__MACOSX/")}
	for _, entry := range asInfoZip(fsys, top) {
		entry.NonUTF8 = true
		folder, name := path.Split(strings.TrimSuffix(entry.Name, "/"))
		entries = append(entries, entry, fileEntry(path.Join("__MACOSX", folder, "._"+name), "\x00\x05\x16\x07"))
	}
	return entries
}

// asExplorer has MS-DOS attributes, and no entries for folders that hold files.
func asExplorer(fsys fstest.MapFS, top string) []zipEntry {
	const folder, archive = 0x10, 0x20
	entries := []zipEntry{{FileHeader: zip.FileHeader{Name: top + "empty/", ExternalAttrs: folder}}}
	for path, file := range fsys {
		header := zip.FileHeader{Name: top + path, Method: zip.Deflate, ExternalAttrs: archive}
		entries = append(entries, zipEntry{FileHeader: header, data: string(file.Data)})
	}
	return entries
}

// asPowerShell has backslashes, as Compress-Archive writes in Windows PowerShell, and no attributes.
func asPowerShell(fsys fstest.MapFS, top string) []zipEntry {
	entries := asExplorer(fsys, top)
	for i := range entries {
		entries[i].Name, entries[i].ExternalAttrs = strings.ReplaceAll(entries[i].Name, "/", `\`), 0
	}
	return entries
}

func TestEveryToolsZipIsTheSamePackageAsTheFolder(t *testing.T) {
	fsys := signed(t, notes(".well-known/x", "x", "img/café.svg", "<svg/>", "js/widget.json", "{}", "empty.txt", ""))
	_, folder := onDisk(t, fsys)
	want := mustRead(t, folder)
	for tool, list := range map[string]func(fstest.MapFS, string) []zipEntry{"zip -r": asInfoZip, "Finder": asFinder, "Explorer": asExplorer, "PowerShell": asPowerShell} {
		for _, top := range []string{"", "./", "acme.notes/", "Notes (copy)/"} {
			got, err := readZip(zipOf(t, list(fsys, top)...))
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%s, top %q: %v\n%s", tool, top, err, diff)
			}
		}
	}
}

func TestBadZipEntryIsRefusedByName(t *testing.T) {
	good := asInfoZip(notes(), "top/")
	_, err := readZip(zipOf(t, append(good, fileEntry("top/extra", "x"))...))
	must(t, err)

	for _, test := range []struct {
		entry zipEntry
		want  string
	}{
		{fileEntry("../extra", "x"), `"../extra" is not a plain path`},
		{fileEntry("top/../../extra", "x"), `"top/../../extra" is not a plain path`},
		{fileEntry("__MACOSX/../extra", "x"), `"__MACOSX/../extra" is not a plain path`},
		{folderEntry("../extra/"), `"../extra" is not a plain path`},
		{fileEntry("/extra", "x"), `"/extra" is not a plain path`},
		{fileEntry("C:/extra", "x"), `"C:/extra" is not a plain path`},
		{fileEntry("top/C:extra", "x"), `"C:extra" is not a plain path`},
		{fileEntry("top//extra", "x"), `"top//extra" is not a plain path`},
		{fileEntry("", "x"), `"" is not a plain path`},
		{fileEntry(`top\..\extra`, "x"), `"top/../extra" is not a plain path`},
		{fileEntry(`top\index.html`, "x"), `"index.html" is in the package twice`},
		{fileEntry("top/a\nb", "x"), `"top/a\nb" has a control character`},
		{fileEntry("top/caf\x82", "x"), `"top/caf\x82" is not UTF-8`},
		{unixEntry("top/extra", "index.html", fs.ModeSymlink|0o777), `"top/extra" is a link`},
		{unixEntry("top/extra", "x", fs.ModeNamedPipe), `"top/extra" is not a regular file`},
		{unixEntry("top/extra", "x", fs.ModeDir), `"top/extra" is both a folder and a file`},
		{fileEntry("top/widget.json", "x"), `"widget.json" is in the package twice`},
		{fileEntry("./top/index.html", "x"), `"index.html" is in the package twice`},
		{fileEntry("top/js", "x"), `"js" is in the package twice`},
		{fileEntry("top/index.html/extra", "x"), `"index.html" is in the package twice`},
		{fileEntry("other/extra", "x"), `"other/extra" is outside the zip's top folder`},
		{rawEntry(zip.FileHeader{Name: "top/extra", Flags: 1}, ""), `"top/extra" is encrypted`},
		{rawEntry(zip.FileHeader{Name: "top/extra", Method: 9}, ""), `"top/extra" is compressed by method 9`},
		{rawEntry(zip.FileHeader{Name: "top/extra", UncompressedSize64: MaxBytes}, ""), `"top/extra" takes the package over 50 MiB`},
		{rawEntry(zip.FileHeader{Name: "top/extra", UncompressedSize64: 1<<64 - 1}, ""), `"top/extra" takes the package over 50 MiB`},
		{rawEntry(zip.FileHeader{Name: "top/extra", CompressedSize64: 1 << 20}, ""), `"top/extra" claims more data`},
	} {
		_, err := openZip(zipOf(t, append(good, test.entry)...))
		wantError(t, err, test.want)
	}
}

func TestBombThatUnderstatesItsSizeIsCutOff(t *testing.T) {
	honest := zipOf(t, fileEntry("bomb", strings.Repeat("0", 1<<20)))
	archive, err := zip.NewReader(bytes.NewReader(honest), int64(len(honest)))
	must(t, err)
	raw, err := archive.File[0].OpenRaw()
	must(t, err)
	deflated, err := io.ReadAll(raw)
	must(t, err)

	bomb := rawEntry(archive.File[0].FileHeader, string(deflated))
	_, err = readZip(zipOf(t, append(asInfoZip(notes(), ""), bomb)...))
	must(t, err)
	bomb.UncompressedSize64 = 10
	_, err = readZip(zipOf(t, append(asInfoZip(notes(), ""), bomb)...))
	wantError(t, err, `cannot read "bomb"`)
}

func TestZipOverALimitIsTooLarge(t *testing.T) {
	with := func(format string, count int) []byte {
		entries := asInfoZip(notes(), "")
		for i := range count {
			entries = append(entries, rawEntry(zip.FileHeader{Name: fmt.Sprintf(format, i)}, ""))
		}
		return zipOf(t, entries...)
	}
	_, err := readZip(with("%d/a/b", 100))
	must(t, err)
	_, err = readZip(with("%d", MaxFiles-len(notes())))
	must(t, err)

	refusals := map[string]error{}
	_, refusals["2000 files"] = openZip(with("%d", MaxFiles))
	_, refusals["4000 folders"] = openZip(with("%d/a/b/c/d", 1001))
	_, refusals["list of files is over 4 MiB"] = openZip(with("__MACOSX/%d", 80_000))
	_, refusals["over 64 MiB"] = OpenZip(strings.NewReader(""), MaxZipBytes+1)
	for want, err := range refusals {
		wantError(t, err, want)
		if !errors.Is(err, ErrTooLarge) {
			t.Errorf("%v is not ErrTooLarge", err)
		}
	}
}

func TestZipThatIsNoPackageSaysWhy(t *testing.T) {
	whole := zipOf(t, asInfoZip(notes(), "")...)
	for _, data := range [][]byte{nil, []byte(notesManifest), whole[:len(whole)/2]} {
		_, err := openZip(data)
		wantError(t, err, "not a whole zip file")
	}
	_, err := openZip(zipOf(t, asInfoZip(notes(), "a/b/")...))
	wantError(t, err, "no widget.json at its top or in its top folder")
}

func packed(t failer, fsys fs.FS) []byte {
	t.Helper()
	var out bytes.Buffer
	_, err := Pack(&out, fsys)
	must(t, err)
	return out.Bytes()
}

func TestPackingKeepsThePackageAndIsReproducible(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fsys := signed(t, drawPackage(t))
		first := packed(t, fsys)
		got, err := readZip(first)
		must(t, err)
		if diff := cmp.Diff(mustRead(t, fsys), got); diff != "" {
			t.Fatal(diff)
		}
		for _, file := range fsys {
			file.ModTime, file.Mode = time.Unix(1e9, 0), 0o755
		}
		if !bytes.Equal(first, packed(t, fsys)) {
			t.Fatal("times or modes changed the zip")
		}
	})
}

func TestPackingKeepsPathsThatAZipCouldLose(t *testing.T) {
	fsys := notes("__MACOSX/a", "", strings.Repeat("a", MaxPathBytes), "", strings.Repeat("b/", MaxDepth-1)+"b", "")
	got, err := readZip(packed(t, fsys))
	must(t, err)
	if want := mustRead(t, fsys); got.Hash != want.Hash {
		t.Errorf("got files %v", got.Files)
	}
}

func TestFileEditedWhilePackingIsRefused(t *testing.T) {
	packed(t, &swappingFS{notes(), "js/app.js", "start()", 1})
	_, err := Pack(io.Discard, &swappingFS{notes(), "js/app.js", "other()", 1})
	wantError(t, err, `"js/app.js" changed`)
}

// Whatever OpenZip admits can be listed, and if it is valid, survives packing.
