package normalize

import (
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// scanner steps through the tokens of an input. It looks at how a token opens
// before it reads the whole of it, so it never waits for one that it will not use.
type scanner struct {
	in    *input
	at    int // the end of the last token accepted
	limit int // no token may end beyond this

	hitLimit bool // the limit cut a token short

	tokenizer *tokenizer
	source    cursor // what the tokenizer reads
	tokenized int    // how far it has come
}

// next accepts the token at s.at, unless the input ends inside it: a script
// placed after an unclosed comment would be part of the comment.
func (s *scanner) next() (kind html.TokenType, whole bool) {
	if s.tokenizer == nil {
		s.source = cursor{scanner: s, at: s.at}
		s.tokenizer, s.tokenized = newTokenizer(&s.source), s.at
	}
	for s.tokenized <= s.at { // blanks before it are a token too
		kind = s.tokenizer.Next()
		// The tokenizer itself reports an unclosed comment or doctype as a whole one.
		if s.source.ranOut {
			s.release()
			return kind, false
		}
		s.tokenized += len(s.tokenizer.Raw())
	}
	s.at = s.tokenized
	return kind, true
}

// seek goes on from an offset. The tokenizer is kept if its last token ended there.
func (s *scanner) seek(at int) {
	s.at = at
	if s.tokenized != at {
		s.release()
	}
}

// release lets go of the tokenizer. The scanner takes another if it needs one.
func (s *scanner) release() {
	if s.tokenizer != nil {
		s.tokenizer.release()
		s.tokenizer = nil
	}
}

// skip accepts the token at s.at, and reports whether it is whole.
func (s *scanner) skip() bool {
	_, whole := s.next()
	return whole
}

// skipBlanks is done by hand because the tokenizer would hold all of a page's
// opening text before saying whether it is blank.
func (s *scanner) skipBlanks() {
	for s.at < s.limit && s.in.has(s.at) {
		n := 1
		if !isBlank(s.in.buf[s.at]) {
			if n = s.blankReference(); n == 0 {
				return
			}
		}
		s.at += n
	}
}

// blankReference returns the length of a reference such as "&#13;", which XML
// tools write for line ends, or 0.
func (s *scanner) blankReference() int {
	const longest = 16
	if s.in.buf[s.at] != '&' {
		return 0
	}
	end := s.at + 1
	for end-s.at < longest && s.in.has(end) && isReferenceByte(s.in.buf[end]) {
		end++
	}
	if end-s.at == longest {
		return 0
	}
	if s.in.hasPrefix(end, ";") {
		end++
	}
	if strings.Trim(html.UnescapeString(string(s.in.buf[s.at:end])), blanks) != "" {
		return 0
	}
	return end - s.at
}

// atTag reports whether the next token has one of the openings, such as "<head",
// in any case.
func (s *scanner) atTag(openings ...string) bool {
	return slices.ContainsFunc(openings, func(opening string) bool {
		for i := range len(opening) {
			if !s.in.has(s.at+i) || lower(s.in.buf[s.at+i]) != opening[i] {
				return false
			}
		}
		end := s.at + len(opening)
		return s.in.has(end) && (isBlank(s.in.buf[end]) || s.in.buf[end] == '>' || s.in.buf[end] == '/')
	})
}

// atDeclaration reports a comment, a doctype or an XML declaration.
func (s *scanner) atDeclaration() bool {
	return s.in.hasPrefix(s.at, "<!") || s.in.hasPrefix(s.at, "<?")
}

// atFiller reports a token that neither starts nor ends the head.
func (s *scanner) atFiller() bool {
	return s.atDeclaration() || s.atTag("<html") ||
		s.in.hasPrefix(s.at, "</") && !s.atTag("</head", "</body", "</html", "</br")
}

// cursor reads a scanner's input, up to its limit, without consuming it.
type cursor struct {
	scanner *scanner
	at      int
	ranOut  bool
}

func (c *cursor) Read(p []byte) (int, error) {
	s := c.scanner
	if c.at >= s.limit || !s.in.has(c.at) {
		c.ranOut, s.hitLimit = true, c.at >= s.limit
		return 0, io.EOF
	}
	// In short steps, so that the tokenizer never holds what is beyond a limit that is set later.
	n := copy(p, s.in.buf[c.at:min(len(s.in.buf), s.limit, c.at+readSize)])
	c.at += n
	return n, nil
}

const blanks = " \t\n\f\r"

func isBlank(c byte) bool {
	return c == ' ' || c == '\t' || c == '\n' || c == '\f' || c == '\r'
}

func isReferenceByte(c byte) bool {
	c = lower(c)
	return c == '#' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z'
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}
