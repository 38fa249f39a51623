package normalize_test

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/caddywidgets/caddy-widgets/normalize"
)

const (
	doctype    = "<!doctype html>"
	runtimeURL = "/rc-runtime.js"
	tag        = `<script src="` + runtimeURL + `"></script>`
	bom        = "\xef\xbb\xbf"
)

var (
	byURL = normalize.Options{Runtime: normalize.RuntimeAt(runtimeURL)}
	live  = normalize.Options{Runtime: byURL.Runtime, Live: true}
)

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

type result struct{ page, charset string }

func read(t tester, src io.Reader, opts normalize.Options) result {
	t.Helper()
	page, err := normalize.Open(src, opts)
	if err != nil {
		t.Fatalf("Open: %v", err)
	}
	var out strings.Builder
	if n, err := page.WriteTo(&out); err != nil || n != int64(out.Len()) {
		t.Fatalf("WriteTo = %d, %v; it wrote %d bytes", n, err, out.Len())
	}
	return result{out.String(), page.Charset}
}

func normalized(t tester, src string, opts normalize.Options) result {
	t.Helper()
	return read(t, strings.NewReader(src), opts)
}

// text is what a browser reads, given the charset in the Content-Type.
func (r result) text(t tester) string {
	t.Helper()
	encoding, _ := charset.Lookup(r.charset)
	if encoding == nil {
		t.Fatalf("unknown charset %q", r.charset)
	}
	text, err := encoding.NewDecoder().String(r.page)
	if err != nil {
		t.Fatalf("decoding %s: %v", r.charset, err)
	}
	return text
}

func oneByteAtATime(src string) io.Reader {
	return iotest.OneByteReader(strings.NewReader(src))
}

func cutAt(src string, offset int) io.Reader {
	return io.MultiReader(strings.NewReader(src[:offset]), strings.NewReader(src[offset:]))
}

func checkChunking(t tester, src string, opts normalize.Options, offsets ...int) {
	t.Helper()
	want := normalized(t, src, opts)
	for _, reader := range []io.Reader{oneByteAtATime(src), iotest.DataErrReader(strings.NewReader(src))} {
		if got := read(t, reader, opts); got != want {
			t.Fatalf("through %T: got %q, want %q", reader, got, want)
		}
	}
	for _, offset := range offsets {
		if got := read(t, cutAt(src, offset), opts); got != want {
			t.Fatalf("cut at %d: got %q, want %q", offset, got, want)
		}
		checkPeek(t, src, offset, opts, want)
	}
	checkPeek(t, src, len(src), opts, want)
}

// checkPeek holds Peek, if the page up to offset is enough for it, to what Open gave.
func checkPeek(t tester, src string, offset int, opts normalize.Options, want result) {
	t.Helper()
	if edit, ok := normalize.Peek([]byte(src[:offset]), offset == len(src), opts); ok {
		if got := (result{string(edit.Prologue) + src[edit.Replaced:], edit.Charset}); got != want {
			t.Fatalf("peeking at %d bytes: got %q, want %q", offset, got, want)
		}
	}
}

func everyOffset(src string) []int {
	offsets := make([]int, len(src))
	for i := range offsets {
		offsets[i] = i
	}
	return offsets
}

func checkIdempotent(t tester, src string, opts normalize.Options) {
	t.Helper()
	once := normalized(t, src, opts)
	if opts.Live { // it may have been converted part way, which only its header says
		opts.Charset = once.charset
	}
	if twice := normalized(t, once.page, opts); twice != once {
		t.Fatalf("once: %q\ntwice: %q", once, twice)
	}
}

// checkDOM holds the normalized form of UTF-8 text to what html.Parse makes of
// the source in standards mode.
func checkDOM(t tester, src string) {
	t.Helper()
	wantDoc, err := html.Parse(strings.NewReader(doctype + src))
	if err != nil {
		return // nested too deeply for the oracle
	}
	page := strings.TrimPrefix(normalized(t, bom+src, byURL).page, bom)
	gotDoc, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatalf("parsing %q: %v", page, err)
	}
	if mode := child(gotDoc, html.DoctypeNode, ""); mode == nil || mode.Data != "html" || len(mode.Attr) > 0 {
		t.Fatalf("not in standards mode: %q", page)
	}
	if !removeRuntime(gotDoc) {
		t.Fatalf("the runtime is not first in <head>: %q", page)
	}
	if strings.Contains(src, runtimeURL) { // the author's own copy may be the one that leads
		for removed := true; removed; {
			removed = removeRuntime(gotDoc) || removeRuntime(wantDoc)
		}
	}
	if diff := cmp.Diff(shape(wantDoc), shape(gotDoc)); diff != "" {
		t.Fatalf("%q became %q, with another DOM (-want +got):\n%s", src, page, diff)
	}
}

// child returns the first child of a kind, with the given name unless that is empty.
func child(parent *html.Node, kind html.NodeType, name string) *html.Node {
	for node := range parent.ChildNodes() {
		if node.Type == kind && (name == "" || node.Data == name) {
			return node
		}
	}
	return nil
}

func headOf(doc *html.Node) *html.Node {
	return child(child(doc, html.ElementNode, "html"), html.ElementNode, "head")
}

func removeRuntime(doc *html.Node) bool {
	first := child(headOf(doc), html.ElementNode, "")
	if first == nil || first.Data != "script" || !slices.Contains(first.Attr, html.Attribute{Key: "src", Val: runtimeURL}) {
		return false
	}
	first.Parent.RemoveChild(first)
	return true
}

// shape writes out a document's root, without the comments and blanks that
// opening <head> early may move into it.
func shape(doc *html.Node) string {
	var out bytes.Buffer
	head := headOf(doc)
	var write func(*html.Node)
	write = func(node *html.Node) {
		out.WriteString("(" + node.Data)
		for _, attr := range node.Attr {
			out.WriteString(" " + attr.Key + "=" + attr.Val)
		}
		for inner := range node.ChildNodes() {
			if inner.Type == html.ElementNode || node != head && (node != head.Parent || inner.Type != html.CommentNode) {
				write(inner)
			}
		}
		out.WriteString(")")
	}
	write(head.Parent)
	return out.String()
}
