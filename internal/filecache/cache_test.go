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

// get sends body to a request with the given headers.
func get(t *testing.T, c *Cache, body *Body, header http.Header) *httptest.ResponseRecorder {
	t.Helper()
	r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	r.Header = header
	if err := c.Send(w, r, body, "v"); err != nil {
		t.Error(err)
	}
	return w
}

var acceptsGzip = http.Header{"Accept-Encoding": {"gzip"}}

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
				if err == nil && string(body.plain.bytes) == "a" {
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

func TestLiveMemoryStaysWithinHalfTheSize(t *testing.T) {
	const size = 4 << 20
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // pools empty in two steps
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for fileSize, count := range map[int]int{0: 30_000, 64 << 10: 1000} {
		before := live()
		c := newTestCache(t, size)
		for i := range count {
			for range 2 { // so that a full cache takes it
				mustLoad(t, c, Key{Name: strconv.Itoa(i)}, strings.Repeat("x", fileSize))
			}
		}
		c.bodies.CleanUp()
		if held := live() - before; held > size/2 || held < size/4 {
			t.Errorf("files of %d bytes hold %d, want about %.0f", fileSize, held, size/memoryPerByte)
		}
		runtime.KeepAlive(c)
	}
}

func TestNoFileMayCrowdOutTheOthers(t *testing.T) {
	c := newTestCache(t, 800)
	if !c.Fits(100) || c.Fits(101) {
		t.Error("want room for an eighth of the cache, and no more")
	}
	if c.Resize(1 << 40); !c.Fits(maxFileBytes) || c.Fits(maxFileBytes+1) {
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

func TestLargeBodyThatAFullCacheTurnsAwayIsSharedWhileInUse(t *testing.T) {
	c := newTestCache(t, 64<<20)
	c.full.Store(true)
	held := mustLoad(t, c, Key{Name: "a"}, strings.Repeat("x", minSharedBytes))
	clear(c.recentMisses.seen)
	if c.Held(Key{Name: "a"}) != nil || mustLoad(t, c, Key{Name: "a"}, "read again") != held {
		t.Error("want the body out of the cache, yet shared")
	}
}

func TestFailedReadIsNotRemembered(t *testing.T) {
	c, failure := newTestCache(t, 1<<20), errors.New("unreadable")
	if _, err := c.File(t.Context(), Key{Name: "a"}, func() ([]byte, error) { return nil, failure }); !errors.Is(err, failure) {
		t.Errorf("got %v, want the read's error", err)
	}
	if body := mustLoad(t, c, Key{Name: "a"}, "a"); string(body.plain.bytes) != "a" {
		t.Errorf("got %q", body.plain.bytes)
	}
}

func TestEachRuntimeGetsItsOwnPage(t *testing.T) {
	c := newTestCache(t, 1<<20)
	for _, url := range []string{"/a.js", "/b.js"} {
		if body := mustLoad(t, c, Key{Name: "a.html", Runtime: new(normalize.RuntimeAt(url))}, "<p>"); !bytes.Contains(body.plain.bytes, []byte(url)) {
			t.Errorf("got %q, want %s in it", body.plain.bytes, url)
		}
	}
	if body := mustLoad(t, c, Key{Name: "a.html"}, "<p>"); string(body.plain.bytes) != "<p>" {
		t.Errorf("with no runtime, got %q", body.plain.bytes)
	}
}

func TestLargeFilesAvoidBrotli(t *testing.T) {
	c := newTestCache(t, 64<<20)
	for size, best := range map[int]string{maxBrotliBytes: "br", maxBrotliBytes + 1: "zstd"} {
		body := mustLoad(t, c, Key{Dir: best, Name: "a.js"}, strings.Repeat("x", size))
		if coding := get(t, c, body, http.Header{"Accept-Encoding": body.encodings.names[:]}).Header().Get("Content-Encoding"); coding != best {
			t.Errorf("%d bytes: got %q, want %s", size, coding, best)
		}
	}
}

func TestCompressedFormIsMadeOnceOnDemandAndCounts(t *testing.T) {
	c := newTestCache(t, 1<<20)
	body := mustLoad(t, c, Key{Name: "a.js"}, strings.Repeat("x", 5000))
	c.bodies.CleanUp()
	before := c.Stats()
	revalidation := http.Header{"Accept-Encoding": {"gzip"}, "If-None-Match": {body.etag("gzip", "v")}}
	if res := get(t, c, body, revalidation); res.Code != http.StatusNotModified || c.Stats().Misses != before.Misses {
		t.Errorf("status %d with %+v, want a 304 with nothing compressed", res.Code, c.Stats())
	}

	sent := get(t, c, body, acceptsGzip).Body.Len()
	get(t, c, body, acceptsGzip)
	c.bodies.CleanUp()
	if after := c.Stats(); after.Misses != before.Misses+1 || after.Bytes < before.Bytes+uint64(2*sent) {
		t.Errorf("from %+v to %+v, want one more miss, and %d more bytes charged", before, after, sent)
	}
}

func TestFullCacheKeepsAFileOnlyWhenItIsAskedForAgain(t *testing.T) {
	c, content := newTestCache(t, 1<<20), strings.Repeat("x", 50_000)
	for i := 0; !c.full.Load(); i++ {
		if key := (Key{Name: strconv.Itoa(i) + ".js"}); mustLoad(t, c, key, content).encodings == fastEncodings && i < 5 {
			t.Fatal("a cache with room turned a file away")
		}
		c.bodies.CleanUp()
	}
	key := Key{Name: "new.js"}
	unkept := get(t, c, mustLoad(t, c, key, content), acceptsGzip).Header().Get("Etag")
	if c.Held(key) != nil {
		t.Error("a file was kept at its first request")
	}
	kept := mustLoad(t, c, key, content)
	if etag := get(t, c, kept, acceptsGzip).Header().Get("Etag"); kept.key == nil || unkept != "W/"+etag {
		t.Errorf("ETags %s, then %s; want a weak one, and the strong one of a kept file", unkept, etag)
	}
	if res := get(t, c, kept, http.Header{"Accept-Encoding": {"gzip"}, "If-None-Match": {unkept}}); res.Code != http.StatusNotModified {
		t.Errorf("the first copy gets %d, want 304", res.Code)
	}
}
