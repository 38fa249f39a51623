// Package normalize turns any HTML into a remote component: a document in
// standards mode whose <head> starts with the runtime's script.
//
// The page is someone else's, so it is never parsed and written out again.
// Only its prologue (comments, doctype, <html> and <head>) is edited; the rest
// is passed on as a stream. The result does not depend on how the input was
// cut into reads, and normalizing it again changes nothing.
package normalize

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
)

// MaxPrologue is the most bytes that may come before a page's content.
const MaxPrologue = 1 << 20

// ErrPrologueTooLong is returned for a page that exceeds [MaxPrologue].
var ErrPrologueTooLong = errors.New("the page has over 1 MiB of comments, blanks and opening tags before its content; shorten them")

// Options say what to add to a page, and what is known about it from outside.
type Options struct {
	// Runtime is the script to put first in <head>.
	Runtime Runtime

	// Nonce is the script nonce of the page's own Content-Security-Policy, if any.
	Nonce string

	// Charset is the encoding that the page's Content-Type declares, if any.
	// A byte order mark beats it, and it beats a <meta>.
	Charset string

	// Live says that the page may still be being written. Then [Open] waits for
	// no more than the head. Should a <meta> in the body go on to declare an
	// encoding, the text after it is converted to UTF-8.
	Live bool
}

// Page is a normalized page: Start, followed by Rest.
type Page struct {
	// Charset is the encoding of the result. Send it in the Content-Type: the
	// runtime may push a <meta> beyond where browsers look for it. It is
	// the page's own, except that UTF-16 and ISO-2022-JP become UTF-8.
	Charset string

	// Start is ready to send. If Verbatim, it stands in for all that [Open] read.
	Start []byte

	// Rest yields the remainder.
	Rest io.Reader

	// Verbatim reports that Rest is the source itself, with nothing to convert.
	// The result is then Growth bytes longer than the source.
	Verbatim bool
	Growth   int
}

// Open reads the beginning of the page in src and normalizes it.
func Open(src io.Reader, opts Options) (*Page, error) {
	in := &input{src: src}
	e, err := findEdit(in, opts)
	switch {
	case err != nil:
		return nil, err
	case hidesMarkup(e.Charset):
		return openConverted(decode(e.Charset, in.from(e.Replaced)), opts)
	case e.Charset == "":
		return &Page{Charset: utf8Name, Start: e.Prologue, Rest: &lateMeta{in: in, start: e.Replaced, sent: e.Replaced}}, nil
	}
	start := slices.Concat(e.Prologue, in.buf[e.Replaced:])
	return &Page{Charset: e.Charset, Start: start, Rest: src, Verbatim: true, Growth: len(start) - len(in.buf)}, nil
}

// Edit normalizes a page: Prologue takes the place of its first Replaced bytes.
type Edit struct {
	Prologue []byte
	Replaced int

	// Charset is as in [Page].
	Charset string
}

var errNeedsMore = errors.New("more of the page is needed")

// Peek is a short cut for a page whose beginning, or whole, is in memory. It
// copies nothing but the prologue. If it reports false, the beginning does not
// settle the matter or the page needs more than an edit: use [Open].
func Peek(beginning []byte, isWhole bool, opts Options) (Edit, bool) {
	in := &input{buf: slices.Clip(beginning), src: errorReader{errNeedsMore}}
	if isWhole {
		in.err = io.EOF
	}
	e, err := findEdit(in, opts)
	return e, err == nil && e.Charset != "" && !hidesMarkup(e.Charset)
}

// findEdit leaves Charset empty while a live page may yet declare one. In an
// encoding that hides markup, the edit only takes off a byte order mark.
func findEdit(in *input, opts Options) (e Edit, err error) {
	if e.Charset, e.Replaced = declaredOutside(in, opts.Charset); hidesMarkup(e.Charset) {
		return e, nil
	}
	s := &scanner{in: in, at: e.Replaced}
	defer s.release()
	if e.Prologue, e.Replaced, err = rewritePrologue(s, opts); err != nil {
		return e, err
	}
	if e.Charset == "" {
		e.Charset = metaInHead(s, e.Replaced)
	}
	if e.Charset == "" && !opts.Live {
		in.has(e.Replaced + prescanWindow - 1)
		declared, _ := prescan(in.buf[e.Replaced:])
		e.Charset = cmp.Or(declared, utf8Name)
	}
	if hidesMarkup(e.Charset) {
		e = Edit{Charset: e.Charset}
	}
	return e, in.failure()
}

// openConverted opens a page that was decoded to UTF-8. A byte order mark
// overrules the declarations in it, which are no longer true.
func openConverted(text io.Reader, opts Options) (*Page, error) {
	page, err := Open(io.MultiReader(strings.NewReader(utf8BOM), text), opts)
	if err != nil {
		return nil, err
	}
	page.Verbatim, page.Growth = false, 0
	return page, nil
}

// Bytes normalizes a whole page, and returns it with its encoding.
func Bytes(src []byte, opts Options) (page []byte, charset string, err error) {
	if e, ok := Peek(src, true, opts); ok {
		return slices.Concat(e.Prologue, src[e.Replaced:]), e.Charset, nil
	}
	p, err := Open(bytes.NewReader(src), opts)
	if err != nil {
		return nil, "", err
	}
	var out bytes.Buffer
	_, err = p.WriteTo(&out)
	return out.Bytes(), p.Charset, err
}

// WriteTo writes the whole page to w.
func (p *Page) WriteTo(w io.Writer) (int64, error) {
	n, err := w.Write(p.Start)
	if err != nil {
		return int64(n), err
	}
	rest, err := io.Copy(w, p.Rest)
	return int64(n) + rest, err
}
