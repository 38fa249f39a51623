package integration_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestEditWithSameSizeAndMtimeIsRefusedOnTheNextRequest(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	s, root := serveApproved(t, notes)
	address, path, approved := s.addressOf(notes), filepath.Join(root, notes.id, "app.js"), notes.files["app.js"]
	original, err := os.Stat(path)
	must(t, err)
	write := func(content string) {
		must(t, os.WriteFile(path, []byte(content), 0o600))
		must(t, os.Chtimes(path, time.Time{}, original.ModTime()))
	}

	for round, header := range []string{"If-None-Match: " + s.get(address+"app.js").etag(), "Accept: */*", "Range: bytes=0-1", "If-None-Match: *"} {
		// A fresh file is always hashed again. Only an older one is trusted to its stat.
		if round%2 == 0 {
			time.Sleep(200 * time.Millisecond)
			s.wantState(notes.id, "approved")
		}
		write(strings.ToUpper(approved))
		s.get(address+"app.js", header).wantStatus(http.StatusConflict).wantGateHeaders(gateRefusalPolicy)
		s.get(address).wantStatus(http.StatusConflict)
		s.wantState(notes.id, "changed", `"app.js" was edited`)

		write(approved)
		s.awaitStatus(http.StatusOK, address+"app.js").wantBody(approved)
	}
}

func TestAddedOrRemovedFileStopsTheWholeWidget(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	s, root := serveApproved(t, notes)
	address, dir := s.addressOf(notes), filepath.Join(root, notes.id)

	writeFiles(t, dir, files{"lib/extra.js": "unapproved"})
	s.get(address + "lib/extra.js").wantNotInBody("unapproved")
	s.awaitStatus(http.StatusConflict, address)
	s.wantState(notes.id, "changed", `"lib/extra.js" was added`)
	must(t, os.RemoveAll(filepath.Join(dir, "lib")))
	s.awaitStatus(http.StatusOK, address)

	must(t, os.Remove(filepath.Join(dir, "app.js")))
	s.awaitStatus(http.StatusConflict, address)
	s.wantState(notes.id, "changed", `"app.js" was removed`)
	notes.writeTo(t, root)
	s.awaitStatus(http.StatusOK, address)
}

func TestFinderLitterIsNamedInTheReasonAlsoAfterARestart(t *testing.T) {
	t.Parallel()
	packages := []widgetPackage{newPackage("acme.bare"), newPackage("acme.signed").signedBy("ours")}
	s, root := serveApproved(t, packages...)
	addresses := map[string]string{}
	for _, p := range packages {
		addresses[p.id] = s.addressOf(p)
		p.with(files{".DS_Store": "Bud1"}).writeTo(t, root)
	}
	check := func() {
		for id, address := range addresses {
			s.wantState(id, "changed", `".DS_Store" was added`)
			s.get(address).wantStatus(http.StatusConflict)
		}
	}
	check()
	s.restart()
	check()
}

func TestEveryKindOfDeployIsNoticed(t *testing.T) {
	t.Parallel()
	for name, deploy := range map[string]func(t *testing.T, root string, p widgetPackage){
		"rsync": func(t *testing.T, root string, p widgetPackage) {
			for name, content := range p.files {
				must(t, replaceByRename(filepath.Join(root, p.id, name), content))
			}
		},
		"renaming a folder": func(t *testing.T, root string, p widgetPackage) {
			staged := p.writeTo(t, t.TempDir())
			must(t, os.Rename(filepath.Join(root, p.id), staged+".old"))
			must(t, os.Rename(staged, filepath.Join(root, p.id)))
		},
		"switching a symlinked root": func(t *testing.T, root string, p widgetPackage) {
			must(t, os.Symlink(packageRoot(t, p), root+".next"))
			must(t, os.Rename(root+".next", root))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first := newPackage("acme.notes")
			second, unapproved := first.with(files{"app.js": "second"}), first.with(files{"app.js": "unapproved"})
			root := filepath.Join(t.TempDir(), "current")
			must(t, os.Symlink(packageRoot(t, first), root))
			s := serve(t, gateBlock(root, first.approveLine(), second.approveLine(), "public"))
			address := s.addressOf(first)

			deploy(t, root, first)
			s.get(address + "app.js").wantBody(first.files["app.js"])

			deploy(t, root, unapproved)
			s.get(address + "app.js").wantStatus(http.StatusConflict)
			s.wantState(first.id, "changed", `"app.js" was edited`)

			deploy(t, root, second)
			s.get(s.awaitStatus(http.StatusFound, "/acme.notes/").Header.Get("Location") + "app.js").wantBody("second")
			s.get(address + "app.js").wantStatus(http.StatusConflict)

			deploy(t, root, first)
			s.awaitStatus(http.StatusOK, address+"app.js").wantBody(first.files["app.js"])
		})
	}
}

func overwriteInPlace(path, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(content)
	return err
}

// keepSwapping writes each content to path in turn, until the test ends.
func keepSwapping(t *testing.T, write func(path, content string) error, path string, contents ...string) {
	ctx, stop := context.WithCancel(context.Background())
	var writer sync.WaitGroup
	t.Cleanup(func() { stop(); writer.Wait() })
	writer.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			if err := write(path, contents[i%len(contents)]); err != nil {
				t.Error(err)
				return
			}
			time.Sleep(time.Duration(i%7) * 200 * time.Microsecond) // so that swaps fall at every point of a request
		}
	})
}

func TestNoUnapprovedByteIsSentWhileAWriterSwapsAFile(t *testing.T) {
	t.Parallel()
	approved, unapproved := strings.Repeat("good", 8<<10), strings.Repeat("EVIL", 8<<10)
	requests := map[string]string{
		"Accept-Encoding: identity": approved, "Accept-Encoding: gzip": approved, "Accept-Encoding: br": approved, "Accept-Encoding: zstd": approved,
		"Range: bytes=4-4003": approved[4:4004], "Range: bytes=-8": approved[:8],
	}
	for how, write := range map[string]func(path, content string) error{"in place": overwriteInPlace, "by rename": replaceByRename} {
		// With no room in the cache, the file is read again between its check and its sending.
		for _, cacheSize := range []string{"256MiB", "1KiB"} {
			t.Run(how+" with a cache of "+cacheSize, func(t *testing.T) {
				notes := newPackage("acme.notes").with(files{"app.js": approved})
				root := packageRoot(t, notes)
				s := serve(t, fmt.Sprintf("handle_path /unguarded/* {\nroot * %q\nfile_server\n}\nhandle {\nremote_components {\ncache_size %s\n}\n%s}",
					root, cacheSize, gateBlock(root, notes.approveLine())))
				target := s.addressOf(notes) + "app.js"
				keepSwapping(t, write, filepath.Join(root, notes.id, "app.js"), unapproved, approved)
				eventually(t, "file_server sends unapproved bytes", func() bool {
					return strings.Contains(s.get("/unguarded/acme.notes/app.js").body, "EVIL")
				})

				const enough = 10
				for header, want := range requests {
					var sent, refused int
					eventually(t, "the file is both sent and refused for "+header, func() bool {
						if res := s.get(target, header); res.StatusCode == http.StatusConflict {
							res.wantNotInBody("EVIL")
							refused++
						} else {
							res.wantOnceDecoded(want)
							sent++
						}
						return t.Failed() || sent >= enough && refused >= enough
					})
				}
			})
		}
	}
}
