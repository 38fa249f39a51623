package normalize_test

import (
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/caddywidgets/caddy-widgets/normalize"
)

// forEachPage runs check on every page of the tables, whole and live.
func forEachPage(t *testing.T, check func(t *testing.T, src string, opts normalize.Options)) {
	run := func(name, src, header string) {
		t.Run(name, func(t *testing.T) {
			for _, opts := range []normalize.Options{byURL, live} {
				opts.Charset = header
				check(t, src, opts)
			}
		})
	}
	for _, tc := range prologues {
		run(tc.name, tc.src, "")
	}
	for _, tc := range encodings {
		run(tc.name, tc.src, tc.header)
	}
}

func TestChunkingNeverChangesTheResult(t *testing.T) {
	forEachPage(t, func(t *testing.T, src string, opts normalize.Options) {
		offsets := everyOffset(src)
		const edge = 100 // between its edges, a long page is padding
		if len(offsets) > 2*edge {
			offsets = append(offsets[:edge], offsets[len(offsets)-edge:]...)
		}
		checkChunking(t, src, opts, offsets...)
	})
}

// A long comment makes the tokenizer's buffer large enough to reach past the part of the head that is searched.
func TestALongPrologueDoesNotWidenTheSearch(t *testing.T) {
	for style, want := range map[int]string{250 << 10: "koi8-r", 260 << 10: "utf-8"} {
		src := "<!--" + letters(600<<10) + "--><head><style>" + letters(style) + "</style><meta charset=koi8-r>"
		if edit, ok := normalize.Peek([]byte(src), true, byURL); !ok || edit.Charset != want {
			t.Errorf("with a style of %d bytes, Peek gives %q, %v; want %s", style, edit.Charset, ok, want)
		}
		// Reading this much a byte at a time would take a minute under the race detector.
		if read(t, cutAt(src, 700<<10), byURL) != normalized(t, src, byURL) {
			t.Errorf("with a style of %d bytes, a cut changes the result", style)
		}
	}
}

func TestPeekSettlesAUsualPageAndNoOther(t *testing.T) {
	for beginning, want := range map[string]bool{
		"<head><meta charset=utf-8>": true, "<p>" + strings.Repeat("a", 3000): true,
		"<head><title>": false, "<p>a": false, jisMeta + "<p>": false, "\xff\xfe<\x00": false,
	} {
		if _, ok := normalize.Peek([]byte(beginning), false, byURL); ok != want {
			t.Errorf("%.30q: got %t, want %t", beginning, ok, want)
		}
	}
}

func TestNormalizingTwiceChangesNothing(t *testing.T) {
	forEachPage(t, func(t *testing.T, src string, opts normalize.Options) {
		checkIdempotent(t, src, opts)
	})
}

var errSilence = errors.New("the upstream has gone silent")

func TestALivePageIsNotWaitedOnBeyondItsHead(t *testing.T) {
	for _, tc := range []struct{ name, header, src, sent string }{
		{"closed head", "", "<html><head><title>a</title></head>", "</title></head>"},
		{"empty head", "", "<head></head>", "</head>"},
		{"open body", "", "<title>a</title><body>", "<body>"},
		{"half a tag", "", `<div class="a`, `<div class="a`},
		{"text", "", "é", "é"},
		{"text after the title", "", "<title>a</title> b", "</title> b"},
		{"reference", "", "&lt;", "&lt;"},
		{"bracket as text", "", "< 3", "< 3"},
		{"unclosed script in the body", "", "<body><script>a(", "<script>a("},
		{"meta in an open head", "", "<head>" + latinMeta, latinMeta},
		{"meta in the body", "", "<p>" + latinMeta + latinCafe, "café"},
		{"header and an open head", "utf-8", "<head><title>a", "<title>a"},
		{"BOM and an open head", "", bom + "<head><title>a", "<title>a"},
		{"UTF-16", "", inUTF16(binary.BigEndian, "\ufeff<head><title>é"), "<title>é"},
		{"ISO-2022-JP", "", jisMeta + jisAZo, "あぞ"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			opts := live
			opts.Charset = tc.header
			for _, written := range []io.Reader{strings.NewReader(tc.src), oneByteAtATime(tc.src)} {
				var out strings.Builder
				var beforeSilence string
				page, err := normalize.Open(io.MultiReader(written, readerFunc(func([]byte) (int, error) {
					beforeSilence = out.String()
					return 0, errSilence
				})), opts)
				if err != nil {
					t.Fatalf("Open: %v", err)
				}
				if _, err := page.WriteTo(&out); !errors.Is(err, errSilence) {
					t.Fatalf("WriteTo: got %v, want %v", err, errSilence)
				}
				if !strings.Contains(beforeSilence, tag) || !strings.HasSuffix(beforeSilence, tc.sent) {
					t.Errorf("sent %q before waiting, want the runtime and all up to %q", beforeSilence, tc.sent)
				}
			}
		})
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestAFailedReadIsNeverTakenForTheEnd(t *testing.T) {
	for _, src := range []string{
		"<!doctype html><head>" + latinMeta + "</head>" + latinCafe,
		"<p>" + latinMeta + latinCafe,
		jisMeta + jisAZo,
		inUTF16(binary.LittleEndian, "\ufeff<p>é"),
	} {
		for _, opts := range []normalize.Options{byURL, live} {
			for _, end := range everyOffset(src) {
				for _, chunks := range []io.Reader{strings.NewReader(src[:end]), oneByteAtATime(src[:end])} {
					page, err := normalize.Open(failingOnce(chunks), opts)
					if err == nil {
						_, err = page.WriteTo(io.Discard)
					}
					if !errors.Is(err, io.ErrUnexpectedEOF) {
						t.Fatalf("%q through %T, Live=%t: got %v, want %v", src[:end], chunks, opts.Live, err, io.ErrUnexpectedEOF)
					}
				}
			}
		}
	}
}

// failingOnce reports an error along with the last bytes of src, and then EOF.
func failingOnce(src io.Reader) io.Reader {
	src, failed := iotest.DataErrReader(src), false
	return readerFunc(func(p []byte) (int, error) {
		n, err := src.Read(p)
		if err != nil && !failed {
			failed, err = true, io.ErrUnexpectedEOF
		}
		return n, err
	})
}

func TestWriteToReportsAFailedWrite(t *testing.T) {
	page, err := normalize.Open(strings.NewReader("<p>"), byURL)
	if err != nil {
		t.Fatal(err)
	}
	r, w := io.Pipe()
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	if n, err := page.WriteTo(w); n != 0 || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %d, %v; want 0, %v", n, err, io.ErrClosedPipe)
	}
}

func TestOnlyABoundedStartIsHeld(t *testing.T) {
	const kib = 1 << 10
	for _, tc := range []struct {
		opening, fill string
		most          int
		err           error
	}{
		{"<p>", "a", 8 * kib, nil},
		{"<head>" + latinMeta, "<link>", 8 * kib, nil},
		{"<head>", " ", 1024 * kib, nil},
		{"<head><!--", "a", 1024 * kib, nil},
		{"<head><script>", "a", 1024 * kib, nil},
		{"", " ", 3 * normalize.MaxPrologue, normalize.ErrPrologueTooLong},
		{"<!--", "a", 3 * normalize.MaxPrologue, normalize.ErrPrologueTooLong},
	} {
		page := tc.opening + strings.Repeat(tc.fill, 4*normalize.MaxPrologue/len(tc.fill))
		src := strings.NewReader(page)
		_, err := normalize.Open(src, byURL)
		if held := len(page) - src.Len(); held > tc.most || !errors.Is(err, tc.err) {
			t.Errorf("%q then %q: read %d bytes with error %v, want at most %d with %v", tc.opening, tc.fill, held, err, tc.most, tc.err)
		}
	}
}

func allocatedBy(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// Going back over the input takes a new tokenizer or a new copy, so it shows in
// the bytes allocated.
func TestWorkIsLinearInTheInput(t *testing.T) {
	const size, mostPerByte = 32 << 10, 64
	repeated := func(unit string) string { return strings.Repeat(unit, size/len(unit)) }
	var attributes strings.Builder
	for i := 0; attributes.Len() < size; i++ {
		attributes.WriteString(" a" + strconv.Itoa(i))
	}
	for name, src := range map[string]string{
		"blanks":           repeated(" "),
		"blank references": repeated("&#13;"),
		"comments":         repeated("<!---->"),
		"dashes":           "<!--" + repeated("-"),
		"html tags":        repeated("<html a>"),
		"end tags":         repeated("</a>"),
		"attributes":       "<html" + attributes.String() + ">",
		"comments in head": "<head>" + repeated("<!---->"),
		"metas":            repeated("<meta name=a>"),
		"scripts":          repeated("<script></script>"),
		"one script":       "<script>" + repeated("<!--<script>"),
		"body text":        "<p>" + repeated("a"),
		"UTF-16":           inUTF16(binary.LittleEndian, "\ufeff"+repeated(" ")),
	} {
		t.Run(name, func(t *testing.T) {
			for _, opts := range []normalize.Options{byURL, live} {
				for _, reader := range []io.Reader{strings.NewReader(src), oneByteAtATime(src)} {
					if got := allocatedBy(func() { read(t, reader, opts) }); got > mostPerByte*len(src) {
						t.Errorf("through %T, Live=%t: allocated %d bytes for each byte read", reader, opts.Live, got/len(src))
					}
				}
			}
		})
	}
}
