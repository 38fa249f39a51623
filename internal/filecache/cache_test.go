package filecache

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/caddywidgets/caddy-widgets/normalize"
)

func newTestCache(t *testing.T, size uint64) *Cache {
	t.Helper()
	c := New(size, func(r *http.Request, _ []string) []string { return r.Header["Accept-Encoding"] })
	t.Cleanup(c.Close)
	return c
}

func mustLoad(t *testing.T, c *Cache, key Key, content string) *Body {
	t.Helper()
	body, err := c.File(t.Context(), key, func() ([]byte, error) { return []byte(content), nil })
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func TestSimultaneousFirstRequestsReadOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newTestCache(t, 1<<20)
		var reads, served atomic.Int32
		release := make(chan struct{})
		for range 200 {
			go func() {
				body, err := c.File(t.Context(), Key{Name: "a.txt"}, func() ([]byte, error) {
					reads.Add(1)
					<-release
					return []byte("a"), nil
				})
				if err == nil && string(body.bytes) == "a" {
					served.Add(1)
				}
			}()
		}
		synctest.Wait()
		close(release)
		synctest.Wait()
		if reads.Load() != 1 || served.Load() != 200 {
			t.Errorf("%d reads served %d requests, want 1 and 200", reads.Load(), served.Load())
		}
	})
}

func TestMemoryStaysWithinTheSize(t *testing.T) {
	const size = 4 << 20
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // pools empty in two steps
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for fileSize, count := range map[int]int{0: 100_000, 64 << 10: 1000} {
		before := live()
		c := newTestCache(t, size)
		for i := range count {
			mustLoad(t, c, Key{Name: strconv.Itoa(i)}, strings.Repeat("x", fileSize))
		}
		c.bodies.CleanUp()
		if held := live() - before; held > size*3/2 || held < size/2 {
			t.Errorf("files of %d bytes hold %d, want about %d", fileSize, held, size)
		}
		runtime.KeepAlive(c)
	}
}

func TestNoFileMayCrowdOutTheOthers(t *testing.T) {
	c := newTestCache(t, 800)
	if !c.Fits(100) || c.Fits(101) {
		t.Error("want room for an eighth of the cache, and no more")
	}
	if c.Resize(1 << 40); !c.Fits(largestFile) || c.Fits(largestFile+1) {
		t.Error("want room for the largest file, and no more")
	}
}

func TestBodyTooLargeToKeepIsSharedWhileInUse(t *testing.T) {
	c := newTestCache(t, 1000)
	held := mustLoad(t, c, Key{Name: "a"}, strings.Repeat("x", 5000))
	c.bodies.CleanUp()
	if c.bodies.EstimatedSize() != 0 || mustLoad(t, c, Key{Name: "a"}, "read again") != held {
		t.Error("want the body out of the cache, yet shared")
	}
}

func TestFailedReadIsNotRemembered(t *testing.T) {
	c, failure := newTestCache(t, 1<<20), errors.New("unreadable")
	if _, err := c.File(t.Context(), Key{Name: "a"}, func() ([]byte, error) { return nil, failure }); !errors.Is(err, failure) {
		t.Errorf("got %v, want the read's error", err)
	}
	if body := mustLoad(t, c, Key{Name: "a"}, "a"); string(body.bytes) != "a" {
		t.Errorf("got %q", body.bytes)
	}
}

func TestEachRuntimeGetsItsOwnPage(t *testing.T) {
	c := newTestCache(t, 1<<20)
	for _, url := range []string{"/a.js", "/b.js"} {
		if body := mustLoad(t, c, Key{Name: "a.html", Runtime: new(normalize.RuntimeAt(url))}, "<p>"); !bytes.Contains(body.bytes, []byte(url)) {
			t.Errorf("got %q, want %s in it", body.bytes, url)
		}
	}
	if body := mustLoad(t, c, Key{Name: "a.html"}, "<p>"); string(body.bytes) != "<p>" {
		t.Errorf("with no runtime, got %q", body.bytes)
	}
}

func TestContentIsCompressedOnceAndLargeFilesAvoidBrotli(t *testing.T) {
	c := newTestCache(t, 64<<20)
	for size, best := range map[int]string{largestForBrotli: "br", largestForBrotli + 1: "zstd"} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		one, copied := mustLoad(t, c, Key{Dir: best, Name: "a.js"}, strings.Repeat("x", size)), mustLoad(t, c, Key{Dir: best, Name: "b.js"}, strings.Repeat("x", size))
		r.Header["Accept-Encoding"] = one.codings
		first, coding, err := c.choose(r, one)
		if second, _, _ := c.choose(r, copied); err != nil || coding != best || first != second {
			t.Errorf("%d bytes: %q (%v), shared: %t; want one body in %s", size, coding, err, first == second, best)
		}
	}
}
