package widget

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"net/url"
	"strings"
	"testing"
	"testing/fstest"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// refused reports whether there is an error, which must be fit for a line of a log.
func refused(t *testing.T, err error) bool {
	t.Helper()
	if err != nil && strings.ContainsFunc(err.Error(), unicode.IsControl) {
		t.Fatalf("the error has a control character: %q", err)
	}
	return err != nil
}

// Whatever is accepted, a reader as lax as encoding/json sees the same grants in it,
// and a host that is sent the checked manifest could check it again.
func FuzzManifest(f *testing.F) {
	for _, text := range savedForms(f, notesManifest) {
		f.Add([]byte(text))
	}
	f.Add([]byte(fullManifest))
	for _, member := range []string{`"Permissions": ["files"]`, `"permi\u017f\u0073ions": []`, `"kind": "trusted", "entry": "./js/app.js"`, `"id": null`} {
		f.Add([]byte(strings.Replace(notesManifest, "{", "{"+member+",", 1)))
	}
	files := mustRead(f, notes()).Files
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := parseManifest(data, files)
		if refused(t, err) {
			return
		}
		var lax Manifest
		must(t, json.Unmarshal(Text(data), &lax))
		permissions, err := parsePermissions(lax.Permissions)
		must(t, err)
		if lax.ID != got.ID || (lax.Kind == KindTrusted) != (got.Kind == KindTrusted) || !cmp.Equal(permissions, got.Permissions) {
			t.Fatalf("read %+v, but encoding/json reads %+v", got, lax)
		}
		for _, pane := range got.Contributes.Panes {
			if !contains(files, pane.Entry) {
				t.Fatalf("the pane %+v has no file", pane)
			}
		}
		sent, err := json.Marshal(got)
		must(t, err)
		again, err := parseManifest(sent, files)
		must(t, err)
		if diff := cmp.Diff(got, again, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Pane{}, "DefaultMeta")); diff != "" {
			t.Fatal(diff)
		}
	})
}

// What an approver is shown is ASCII, stays as it is when read again, and is one origin to net/url.
func FuzzPermission(f *testing.F) {
	for _, seed := range []string{"storage", "net:HTTPS://*.Example.co.uk:443", "net:http://[2001:DB8:0::1]:8080", "net:http://192.0.2.1", "net:https://bücher。example"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		got, err := parsePermission(Permission(written))
		if refused(t, err) {
			return
		}
		if again, err := parsePermission(got); again != got || strings.ContainsFunc(got.Text(), func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Fatalf("%q became %q, shown as %q, and then %q, %v", written, got, got.Text(), again, err)
		}
		if origin, isNet := strings.CutPrefix(string(got), netPrefix); isNet {
			if u, err := url.Parse(origin); err != nil || u.Scheme+"://"+u.Host != origin || !strings.Contains(got.Text(), origin) {
				t.Fatalf("%q grants %q, shown as %q: %v", written, origin, got.Text(), err)
			}
		}
	})
}

// Only the test's key has signed, so any other signer is a forgery.
func FuzzSignature(f *testing.F) {
	for _, text := range savedForms(f, string(signed(f, notes())[SignatureName].Data)) {
		f.Add([]byte(text))
	}
	f.Add(keylessSignature(f))
	pkg := mustRead(f, notes())
	f.Fuzz(func(t *testing.T, signature []byte) {
		signer, err := pkg.verifySignature(signature)
		if refused(t, err) {
			return
		}
		var lax struct{ PublicKey string }
		must(t, json.Unmarshal(Text(signature), &lax))
		named, _ := base64.StdEncoding.DecodeString(strings.TrimSpace(lax.PublicKey))
		if !signer.Equal(testKey.Public()) || !bytes.Equal(named, signer) {
			t.Fatalf("accepted with signer %x, and encoding/json reads %x", signer, named)
		}
	})
}

// A damaged key file never gives another key, and its refusal does not show the seed.
func FuzzKeyFile(f *testing.F) {
	for _, text := range savedForms(f, testKeyFile) {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		key, err := ReadKey(bytes.NewReader(data))
		if refused(t, err) {
			if strings.Contains(err.Error(), testSeed) {
				t.Fatalf("the seed is in %q", err)
			}
		} else if !key.Equal(testKey) {
			t.Fatalf("read the key %x", key)
		}
	})
}

// checkZip returns the package in a zip, if there is one. That is a sound file system, and packs to the same hash.
func checkZip(t *testing.T, data []byte) *Package {
	fsys, err := openZip(data)
	if refused(t, err) {
		return nil
	}
	_, err = List(fsys)
	must(t, err)
	pkg, err := Read(fsys)
	if refused(t, err) {
		return nil
	}
	unpacked := fstest.MapFS{}
	for _, file := range pkg.Files {
		content, err := fs.ReadFile(fsys, file.Path)
		must(t, err)
		unpacked[file.Path] = &fstest.MapFile{Data: content}
	}
	again, err := readZip(packed(t, unpacked))
	must(t, err)
	if again.Hash != pkg.Hash {
		t.Fatalf("packing changed %v to %v", pkg.Files, again.Files)
	}
	return pkg
}

// storedEntry has no checksum, which archive/zip then does not check. So its bytes can change and still be read.
func storedEntry(name, data string) zipEntry {
	return rawEntry(zip.FileHeader{Name: name, CompressedSize64: uint64(len(data)), UncompressedSize64: uint64(len(data))}, data)
}

func FuzzZip(f *testing.F) {
	for _, seed := range [][]byte{
		zipOf(f, asFinder(notes(), "top/")...),
		zipOf(f, asInfoZip(signed(f, notes()), "")...),
		zipOf(f, storedEntry(ManifestName, notesManifest), storedEntry("index.html", "<p>"), storedEntry("a/b", ""), storedEntry("a/c", "c")),
	} {
		_, err := readZip(seed)
		must(f, err)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkZip(t, data) })
}

// FuzzZipNames writes well-formed zips, with an entry for each line. In one that is accepted,
// no file but Finder's own is lost, renamed, or given another's bytes.
func FuzzZipNames(f *testing.F) {
	f.Add("", "js/\njs/app.js\n__MACOSX/js/._app.js")
	f.Add("./", "./\n./a/b/c\n./é")
	f.Add("top/", "top/\ntop/a\ntop/A\ntop/b/widget.json")
	f.Add("top/", "top/a\ntop/a/b\ntop/../c\nC:/d\ntop\\e")
	f.Fuzz(func(t *testing.T, top, lines string) {
		if len(top)+len(lines) > 4<<10 {
			t.Skip()
		}
		entries := []zipEntry{storedEntry(top+ManifestName, notesManifest), storedEntry(top+"index.html", "<p>")}
		for name := range strings.SplitSeq(lines, "\n") {
			if strings.HasSuffix(name, "/") {
				entries = append(entries, folderEntry(name))
			} else {
				entries = append(entries, storedEntry(name, name))
			}
		}
		if strings.HasSuffix(top, "/") || top == "" {
			checkEntries(t, checkZip(t, zipOf(t, entries...)), strings.TrimPrefix(strings.ReplaceAll(top, `\`, "/"), "./"), entries)
		}
	})
}

func checkEntries(t *testing.T, pkg *Package, top string, entries []zipEntry) {
	if pkg == nil {
		return
	}
	want := fstest.MapFS{}
	for _, entry := range entries {
		entry.Name = strings.ReplaceAll(entry.Name, `\`, "/")
		name := strings.TrimPrefix(entry.Name, "./")
		if strings.HasSuffix(entry.Name, "/") || strings.HasPrefix(name, "__MACOSX/") {
			continue
		}
		path, inside := strings.CutPrefix(name, top)
		if !inside || want[path] != nil || !fs.ValidPath(path) {
			t.Fatalf("%q was accepted under %q", entry.Name, top)
		}
		want[path] = &fstest.MapFile{Data: []byte(entry.data)}
	}
	if folder := mustRead(t, want); folder.Hash != pkg.Hash {
		t.Fatalf("the zip holds %v, and its folder %v", pkg.Files, folder.Files)
	}
}
