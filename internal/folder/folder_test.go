//go:build unix

package folder

import (
	"context"
	"errors"
	"flag"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
)

// TestMain fixes rapid's seed. Pass -rapid.seed=0 for a random one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// mixedFolder has public files among secrets and links to them.
func mixedFolder(t *testing.T) Folder {
	t.Helper()
	parent := t.TempDir()
	for name, content := range map[string]string{
		"a": "secret", "site2/a": "secret", "site/.dot/a": "secret", "site/hidden/a": "secret", "site/Caddyfile": "secret",
		"site/a": "public", "site/index.html": "public", "site/sub/a": "public",
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(parent, name)), 0o750))
		must(t, os.WriteFile(filepath.Join(parent, name), []byte(content), 0o600))
	}
	dir := filepath.Join(parent, "site")
	for name, target := range map[string]string{"up": "..", "self": ".", "out": "../site2", "abs": parent, "dot": ".dot", "alias": "hidden"} {
		must(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	return Folder{Dir: dir, Hidden: []string{filepath.Join(dir, "hidden")}}
}

func newTestCache(t *testing.T) *filecache.Cache {
	t.Helper()
	cache := filecache.New(1<<20, nil)
	t.Cleanup(cache.Close)
	return cache
}

func fetch(f Folder, cache *filecache.Cache, path string) (string, error) {
	file, err := f.Find(context.Background(), path, cache, nil, false)
	if err != nil {
		return "", err
	}
	out := httptest.NewRecorder()
	err = cache.Send(out, httptest.NewRequest(http.MethodGet, "/", nil), file.Body, "")
	return out.Body.String(), err
}

func TestNoPathLeadsToASecret(t *testing.T) {
	f, cache := mixedFolder(t), newTestCache(t)
	check := func(t rapid.TB, path string) {
		if content, err := fetch(f, cache, path); content != "public" && !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("%q gives %q (%v)", path, content, err)
		}
	}
	for _, path := range []string{"up/a", "out/a", "abs/a", "dot/a", "alias/a", "hidden/a", "self/Caddyfile"} {
		if content, _ := os.ReadFile(filepath.Join(f.Dir, path)); string(content) != "secret" {
			t.Errorf("%s is no way to a secret", path)
		}
		check(t, path)
	}
	if content, err := fetch(f, cache, "/self/sub/a"); content != "public" {
		t.Errorf("a link inside the folder gives %q (%v)", content, err)
	}

	names := rapid.SampledFrom(strings.Split("a,a,sub,up,self,out,abs,dot,.dot,alias,hidden,site,site2,Caddyfile,..,.,,\x00,..\\a", ","))
	rapid.Check(t, func(t *rapid.T) { check(t, strings.Join(rapid.SliceOfN(names, 0, 4).Draw(t, "path"), "/")) })
}

func TestWhatIsHiddenUnderAnotherNameStaysHidden(t *testing.T) {
	f := mixedFolder(t)
	for _, name := range []string{"alias", "self/hidden", "abs/site/alias", "alias/a"} {
		for _, dir := range []string{f.Dir, filepath.Join(f.Dir, "self")} {
			if content, err := fetch(Folder{Dir: dir}, newTestCache(t), "hidden/a"); content != "secret" {
				t.Fatalf("with nothing hidden, got %q (%v)", content, err)
			}
			hiding := Folder{Dir: dir, Hidden: []string{filepath.Join(f.Dir, name)}}
			if content, err := fetch(hiding, newTestCache(t), "hidden/a"); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("with %s hidden in %s, got %q (%v)", name, dir, content, err)
			}
		}
	}
}

func TestFolderSwappedForALinkLeaksNothing(t *testing.T) {
	f := mixedFolder(t)
	at := func(name string) string { return filepath.Join(f.Dir, name) }
	var done atomic.Bool
	var swapper sync.WaitGroup
	defer swapper.Wait()
	defer done.Store(true)
	swapper.Go(func() {
		for !done.Load() {
			for _, name := range []string{"sub", "out"} {
				_ = os.Rename(at(name), at("swapped"))
				_ = os.Rename(at("swapped"), at(name))
			}
		}
	})
	for opened, deadline := 0, time.Now().Add(5*time.Second); opened < 300 && (opened == 0 || time.Now().Before(deadline)); {
		if file, err := f.Open("swapped/a"); err == nil {
			content, _ := io.ReadAll(file)
			must(t, file.Close())
			if opened++; string(content) != "public" {
				t.Fatalf("read %q", content)
			}
		}
	}
}

func TestEditsInQuickSuccessionAllShow(t *testing.T) {
	f, cache := Folder{Dir: t.TempDir()}, newTestCache(t)
	for i := 100; i < 600; i++ {
		must(t, os.WriteFile(filepath.Join(f.Dir, "a"), []byte(strconv.Itoa(i)), 0o600))
		if content, err := fetch(f, cache, "/a"); content != strconv.Itoa(i) {
			t.Fatalf("got %q (%v) after writing %d", content, err, i)
		}
	}
}

func TestIndexFindsNewFoldersAndListsOnlyAfterAChange(t *testing.T) {
	dir, derived := t.TempDir(), 0
	index := NewIndex(dir, func(name string) (string, string) {
		derived++
		return "key of " + name, name
	})
	for i := range 50 {
		name := strconv.Itoa(i)
		_, before := index.Lookup("key of " + name)
		must(t, os.Mkdir(filepath.Join(dir, name), 0o750))
		if found, _ := index.Lookup("key of " + name); before || found != name {
			t.Fatalf("folder %s: found early: %t; then found %q", name, before, found)
		}
	}
	for !index.latest.Load().settled {
		time.Sleep(10 * time.Millisecond)
		index.Lookup("unknown")
	}
	derived = 0
	for i := range 100 {
		index.Lookup("key of " + strconv.Itoa(i))
	}
	if derived != 0 {
		t.Errorf("look-ups in an unchanged directory derived %d keys", derived)
	}
}
