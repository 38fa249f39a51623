package rewrite

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/caddywidgets/caddy-widgets/normalize"
)

// TestMain fixes rapid's seed. Pass -rapid.seed=0 for a random one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

const runtimeTag = `<script src="/r.js"></script>`

var (
	testOptions = Options{Runtime: normalize.RuntimeAt("/r.js"), Version: "v1"}
	allCodings  = []string{"identity", "gzip", "deflate", "br", "zstd"}
)

func compress(coding string, content []byte) []byte {
	var out bytes.Buffer
	var encoder io.WriteCloser
	switch coding {
	case "gzip":
		encoder = gzip.NewWriter(&out)
	case "deflate":
		encoder = zlib.NewWriter(&out)
	case "br":
		encoder = brotli.NewWriterLevel(&out, 1)
	case "zstd":
		encoder, _ = zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	default:
		return content
	}
	_, _ = encoder.Write(content)
	_ = encoder.Close()
	return out.Bytes()
}

// rewriteChunks sends a page to out as a proxy would: it flushes after each
// chunk, and panics if a write fails.
func rewriteChunks(out http.ResponseWriter, coding string, withLength bool, chunks ...[]byte) error {
	w := NewWriter(out, httptest.NewRequest(http.MethodGet, "/", nil), testOptions)
	return w.Run(func() error {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Content-Encoding", coding)
		if withLength {
			w.Header().Set("Content-Length", strconv.Itoa(len(slices.Concat(chunks...))))
		}
		w.WriteHeader(http.StatusOK)
		for _, chunk := range chunks {
			if n, err := w.Write(chunk); err != nil || n != len(chunk) || w.FlushError() != nil {
				panic(http.ErrAbortHandler)
			}
		}
		return nil
	})
}

func checkCutsChangeNothing(t rapid.TB, coding string, withLength bool, page string, cutsOf func(source []byte) [][][]byte) {
	source := compress(coding, []byte(page))
	want := httptest.NewRecorder()
	if err := rewriteChunks(want, "identity", withLength, []byte(page)); err != nil || strings.Count(want.Body.String(), runtimeTag) != 1 {
		t.Fatalf("%q gives %q (%v), want one runtime", page, want.Body, err)
	}
	for _, chunks := range cutsOf(source) {
		got := httptest.NewRecorder()
		err := rewriteChunks(got, coding, withLength, chunks...)
		sent := got.Result().Header
		if err != nil || got.Body.String() != want.Body.String() || sent.Get("Content-Type") != want.Header().Get("Content-Type") {
			t.Fatalf("%q in %s gives %q, %v (%v), want %q, %v", chunks, coding, got.Body, sent, err, want.Body, want.Header())
		}
		if length := sent.Get("Content-Length"); length != "" && length != strconv.Itoa(got.Body.Len()) {
			t.Fatalf("%q: Content-Length %s for %d bytes", chunks, length, got.Body.Len())
		}
	}
}

func TestPageCutAtEveryOffsetGivesTheSameOutput(t *testing.T) {
	everyOffset := func(source []byte) (cuts [][][]byte) {
		for i := range len(source) + 1 {
			cuts = append(cuts, [][]byte{source[:i], source[i:]})
		}
		return append(cuts, slices.Collect(slices.Chunk(source, 1)))
	}
	for _, page := range []string{
		"", "<header>x</header>", "\xff\xfe<\x00p\x00>\x00\xe9\x00",
		"\ufeff<!-- <head> --><!doctype html><HEAD title=\"a>b\"></head>😀",
		"<head><meta charset=windows-1251></head>\xe4\xe0", "<body><meta charset=windows-1251>\xe4\xe0",
	} {
		for _, coding := range allCodings {
			checkCutsChangeNothing(t, coding, false, page, everyOffset)
			checkCutsChangeNothing(t, coding, true, page, everyOffset)
		}
	}
}

func TestAnyPageCutAnywhereGivesTheSameOutput(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"<!doctype html>", "<html a=b>", "<head>", "</head>", "<body>", "<!-- <head> -->", "<meta charset=latin1>",
		"<title>t</title>", "é", " ", strings.Repeat("x", 3000), strings.Repeat(" ", 3000),
	})
	rapid.Check(t, func(t *rapid.T) {
		page := strings.Join(rapid.SliceOfN(pieces, 0, 10).Draw(t, "page"), "")
		checkCutsChangeNothing(t, rapid.SampledFrom(allCodings).Draw(t, "coding"), rapid.Bool().Draw(t, "length"), page, func(source []byte) [][][]byte {
			return [][][]byte{slices.Collect(slices.Chunk(source, rapid.IntRange(1, 5000).Draw(t, "chunk")))}
		})
	})
}

func TestCompressedPageThatEndsEarlyIsAnError(t *testing.T) {
	for _, coding := range allCodings[1:] {
		source := compress(coding, []byte("<p>"+strings.Repeat("words ", 2000)))
		for end := 1; end < len(source); end++ {
			out := httptest.NewRecorder()
			failure, failed := errors.AsType[*PageError](rewriteChunks(out, coding, false, source[:end]))
			if !failed || failure.Sent != (out.Body.Len() > 0) {
				t.Fatalf("%d of %d bytes of %s: %+v after %d bytes, want a PageError that says if any were sent", end, len(source), coding, failure, out.Body.Len())
			}
		}
	}
}

// countingWriter keeps nothing of a response.
type countingWriter struct {
	*httptest.ResponseRecorder
	written int
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.written += len(p)
	return len(p), nil
}

func TestMemoryDoesNotGrowWithThePage(t *testing.T) {
	megabyte := bytes.Repeat([]byte("<p>text "), 1<<17)
	for coding, limited := range map[string]bool{"identity": false, "gzip": true} {
		// Members of a gzip stream may follow one another.
		chunks := slices.Repeat([][]byte{compress(coding, megabyte)}, MaxDecoded>>20+1)
		out := &countingWriter{ResponseRecorder: httptest.NewRecorder()}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := rewriteChunks(out, coding, false, chunks...)
		runtime.ReadMemStats(&after)

		if errors.Is(err, errTooLarge) != limited || out.written < MaxDecoded-len(megabyte) {
			t.Errorf("%s: %v after %d bytes; want it to end at the limit: %t", coding, err, out.written, limited)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 8<<20 {
			t.Errorf("%s: allocated %d bytes", coding, allocated)
		}
	}
}

func TestSeveralRangesPassUnlessTheyAreOfAPage(t *testing.T) {
	content := strings.Repeat("0123456789", 2000)
	for name, wantErr := range map[string]error{"a.html": ErrNeedsWhole, "a.pdf": nil} {
		r := httptest.NewRequest(http.MethodGet, "/file", nil)
		r.Header.Set("Range", "bytes=0-1,10-9999")
		out := httptest.NewRecorder()
		w := NewWriter(out, r, testOptions)
		err := w.Run(func() error {
			http.ServeContent(w, r, name, time.Time{}, strings.NewReader(content))
			return nil
		})
		wantLength, _ := strconv.Atoi(out.Header().Get("Content-Length"))
		if !errors.Is(err, wantErr) || out.Body.Len() != wantLength || (err == nil) != strings.Contains(out.Body.String(), content[10:10000]) {
			t.Errorf("%s: %v with %d bytes of %d, want %v", name, err, out.Body.Len(), wantLength, wantErr)
		}
	}
}

func TestAnotherHandlersPanicIsNotSwallowed(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "theirs" {
			t.Errorf("recovered %v", cause)
		}
	}()
	w := NewWriter(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil), testOptions)
	_ = w.Run(func() error {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Content-Encoding", "unknown")
		fmt.Fprint(w, "x")
		panic("theirs")
	})
}

func TestNonceComesFromTheDirectiveThatGovernsScripts(t *testing.T) {
	for csp, want := range map[string]string{
		"script-src 'nonce-a'":                            "a",
		"default-src 'self' 'NONCE-a+/=='; img-src *":     "a+/==",
		"script-src 'nonce-a'; script-src-elem 'nonce-b'": "b",
		"default-src 'nonce-a'; script-src 'self'":        "",
		"style-src 'nonce-a'":                             "",
		"img-src *, script-src\t'nonce-b'":                "b",
		`script-src 'nonce-"><b>'`:                        "",
	} {
		if got := scriptNonce([]string{csp}); got != want {
			t.Errorf("%s: %q, want %q", csp, got, want)
		}
	}
}

// FuzzValidators holds that a client's copy is confirmed only under the version
// that it was given with, and that the request is left as it came.
func FuzzValidators(f *testing.F) {
	for _, tag := range []string{`"a"`, `W/"a"`, `"a,b"`, `""`, `a`, `*`, `"a~rc~v2"`, `"1~rcdp~v1"`, `"a"b"`, `" "`} {
		f.Add(tag, tag+`, "x~rcd~v1"`)
	}
	f.Fuzz(func(t *testing.T, sourceTag, offered string) {
		fetch := func(version, ifNoneMatch string) *httptest.ResponseRecorder {
			r, out := httptest.NewRequest(http.MethodGet, "/a.html", nil), httptest.NewRecorder()
			r.Header.Set("If-None-Match", ifNoneMatch)
			asked := r.Header.Clone()
			w := NewWriter(out, r, Options{Version: version})
			err := w.Run(func() error {
				w.Header().Set("Etag", sourceTag)
				http.ServeContent(w, r, "a.html", time.Unix(1e9, 0), strings.NewReader("<p>"))
				return nil
			})
			if diff := cmp.Diff(asked, r.Header); diff != "" || err != nil && !errors.Is(err, ErrNeedsWhole) {
				t.Fatalf("%v, and the request changed: %s", err, diff)
			}
			return out
		}
		given := fetch("v1", "").Header().Get("Etag")
		if got := fetch("v1", given); got.Code != http.StatusNotModified || got.Header().Get("Etag") != given {
			t.Errorf("%q under its own version: %d with %q", given, got.Code, got.Header().Get("Etag"))
		}
		if got := fetch("v2", given); got.Code != http.StatusOK {
			t.Errorf("%q under another version: %d", given, got.Code)
		}
		if got := fetch("v2", offered); got.Code != http.StatusOK && !strings.Contains(offered, `~v2"`) && !strings.Contains(offered, "*") {
			t.Errorf("%q names no copy of this version, but got %d", offered, got.Code)
		}
	})
}
