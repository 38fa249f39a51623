package normalize

import (
	"bytes"

	"golang.org/x/net/html"
)

const doctype = "<!doctype html>"

// span is a range of source offsets.
type span struct{ start, end int }

// rewritePrologue returns what replaces the source up to offset end. It walks
// the tokens that a browser reads before it creates <head>: the insertion modes
// from "initial" to "before head" (HTML §13.2.6.4.1-3).
func rewritePrologue(s *scanner, opts Options) (out []byte, end int, err error) {
	s.limit = MaxPrologue + 1
	declared := findDoctype(s)
	enterHead(s)
	if s.at > MaxPrologue || s.hitLimit {
		return nil, 0, ErrPrologueTooLong
	}
	s.limit = s.at + headWindow
	runtime := findRuntime(s, opts.Runtime)

	const roomForTags = 96
	in := s.in
	out = make([]byte, 0, runtime.start+len(opts.Runtime.source)+roomForTags)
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
func findDoctype(s *scanner) span {
	place := span{s.at, s.at}
	for s.skipBlanks(); s.atDeclaration(); s.skipBlanks() {
		start := s.at
		kind, whole := s.next()
		if !whole {
			break
		}
		if kind == html.DoctypeToken {
			return span{start, s.at}
		}
	}
	return place
}

// enterHead stops after <head>, or before the first thing that implies it.
func enterHead(s *scanner) {
	for s.skipBlanks(); s.atFiller(); s.skipBlanks() {
		if !s.skip() {
			return
		}
	}
	if s.atTag("<head") {
		s.skip()
	}
}

// findRuntime returns the runtime's tag if it already leads the head, or else the place for it.
func findRuntime(s *scanner, r Runtime) span {
	place := span{s.at, s.at}
	if r == (Runtime{}) {
		return place
	}
	for s.skipBlanks(); s.atDeclaration(); s.skipBlanks() {
		if !s.skip() {
			return place
		}
	}
	start := s.at
	if s.atTag("<script") && s.skip() && r.opens(s.tokenizer) &&
		s.in.hasPrefix(s.at, r.source) && s.in.hasPrefix(s.at+len(r.source), scriptEnd) {
		return span{start, s.at + len(r.source) + len(scriptEnd)}
	}
	return place
}
