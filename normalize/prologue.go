package normalize

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

const doctype = "<!doctype html>"

// span is a range of source offsets.
type span struct{ start, end int }

// prologue walks the tokens that a browser reads before it creates <head>: the
// insertion modes from "initial" to "before head" (HTML §13.2.6.4.1-3).
type prologue struct {
	in        *input
	at        int // the end of the last token accepted
	tokenizer *html.Tokenizer
	tokenized int // how far the tokenizer has come
}

// rewritePrologue returns what replaces the source up to offset end.
func rewritePrologue(in *input, bomLen int, opts Options) (out []byte, end int, err error) {
	p := prologue{in: in, at: bomLen, tokenized: bomLen, tokenizer: html.NewTokenizer(&cursor{in, bomLen})}
	declared := p.findDoctype()
	p.enterHead()
	if p.at > MaxPrologue || p.tokenized >= maxHeld {
		return nil, 0, ErrPrologueTooLong
	}
	runtime := p.findRuntime(opts.Runtime)

	out = make([]byte, 0, len(in.buf)+len(opts.Runtime.source)+256)
	out = append(out, in.buf[:declared.start]...)
	if theirs := in.buf[declared.start:declared.end]; bytes.EqualFold(theirs, []byte(doctype)) {
		out = append(out, theirs...)
	} else {
		out = append(out, doctype...)
	}
	out = append(out, in.buf[declared.end:runtime.start]...)
	return opts.Runtime.appendTag(out, opts.Nonce), runtime.end, nil
}

// findDoctype returns the doctype that sets the page's mode, or the place for one.
func (p *prologue) findDoctype() span {
	first := p.at
	for p.skipBlanks(); p.atDeclaration(); p.skipBlanks() {
		start := p.at
		kind, whole := p.next()
		if !whole {
			break
		}
		if kind == html.DoctypeToken {
			return span{start, p.at}
		}
	}
	return span{first, first}
}

// enterHead stops after <head>, or before the first thing that implies it.
func (p *prologue) enterHead() {
	for {
		p.skipBlanks()
		if p.in.hasTag(p.at, "<head") {
			p.next()
			return
		}
		if !p.atDeclaration() && !p.in.hasTag(p.at, "<html") && !p.atIgnoredEndTag() {
			return
		}
		if _, whole := p.next(); !whole {
			return
		}
	}
}

// findRuntime returns the runtime's tag if it already leads the head, or else the place for it.
func (p *prologue) findRuntime(r Runtime) span {
	place := span{p.at, p.at}
	if r == (Runtime{}) {
		return place
	}
	for p.skipBlanks(); p.atDeclaration(); p.skipBlanks() {
		if _, whole := p.next(); !whole {
			return place
		}
	}
	start := p.at
	if !p.in.hasTag(start, "<script") {
		return place
	}
	if _, whole := p.next(); !whole || !r.opens(p.tokenizer) ||
		!p.in.hasPrefix(p.at, r.source) || !p.in.hasPrefix(p.at+len(r.source), scriptEnd) {
		return place
	}
	return span{start, p.at + len(r.source) + len(scriptEnd)}
}

// next accepts the token at p.at, unless the input ends inside it: a script
// placed after an unclosed comment would be part of the comment.
func (p *prologue) next() (kind html.TokenType, whole bool) {
	for p.tokenized <= p.at && p.tokenizer.Err() == nil { // blanks before it are a token too
		kind = p.tokenizer.Next()
		p.tokenized += len(p.tokenizer.Raw())
	}
	if p.tokenizer.Err() != nil {
		return kind, false
	}
	p.at = p.tokenized
	return kind, true
}

// atDeclaration reports a comment, a doctype or an XML declaration.
func (p *prologue) atDeclaration() bool {
	return p.in.hasPrefix(p.at, "<!") || p.in.hasPrefix(p.at, "<?")
}

func (p *prologue) atIgnoredEndTag() bool {
	return p.in.hasPrefix(p.at, "</") &&
		!slices.ContainsFunc([]string{"</head", "</body", "</html", "</br"}, func(tag string) bool {
			return p.in.hasTag(p.at, tag)
		})
}

// skipBlanks is done by hand because the tokenizer would hold all of a page's
// opening text before saying whether it is blank.
func (p *prologue) skipBlanks() {
	for p.in.has(p.at) {
		n := 1
		if !isBlank(p.in.buf[p.at]) {
			if n = p.blankReference(); n == 0 {
				return
			}
		}
		p.at += n
	}
}

// blankReference returns the length of a reference such as "&#13;", which XML
// tools write for line ends, or 0.
func (p *prologue) blankReference() int {
	const longest = 16
	if p.in.buf[p.at] != '&' {
		return 0
	}
	end := p.at + 1
	for end-p.at < longest && p.in.has(end) && isReferenceByte(p.in.buf[end]) {
		end++
	}
	if p.in.hasPrefix(end, ";") {
		end++
	}
	if strings.Trim(html.UnescapeString(string(p.in.buf[p.at:end])), blanks) != "" || end-p.at >= longest {
		return 0
	}
	return end - p.at
}

func isReferenceByte(c byte) bool {
	c = lower(c)
	return c == '#' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z'
}
