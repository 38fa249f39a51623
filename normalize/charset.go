package normalize

import (
	"bytes"
	"io"
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
)

const (
	utf8Name = "utf-8"
	utf8BOM  = "\xef\xbb\xbf"

	// A <meta> counts anywhere in a page's first prescanLength bytes (HTML
	// §13.2.3.2), and in the first metaWindow bytes of its head.
	prescanLength = 1024
	metaWindow    = 4 << 10
)

// declaredOutside returns the encoding named by a byte order mark or by label,
// and the length of a UTF-8 mark.
func declaredOutside(in *input, label string) (name string, bomLen int) {
	switch {
	case in.hasPrefix(0, utf8BOM):
		return utf8Name, len(utf8BOM)
	case in.hasPrefix(0, "\xff\xfe"):
		return "utf-16le", 0
	case in.hasPrefix(0, "\xfe\xff"):
		return "utf-16be", 0
	case label != "":
		_, name = charset.Lookup(label)
	}
	return name, 0
}

func bomLength(in *input) int {
	if in.hasPrefix(0, utf8BOM) {
		return len(utf8BOM)
	}
	return 0
}

// isUTF16 picks out the only web encodings that do not write markup in ASCII.
func isUTF16(name string) bool {
	return strings.HasPrefix(name, "utf-16")
}

func decode(name string, src io.Reader) io.Reader {
	if name == "" || name == utf8Name {
		return src
	}
	encoding, _ := charset.Lookup(name)
	return encoding.NewDecoder().Reader(src)
}

// declaredInside returns the encoding that a <meta> after offset start declares,
// or else UTF-8. A live page is not read beyond its head; if a <meta> may yet
// follow, late yields the page from start on, in UTF-8.
func declaredInside(in *input, start int, live bool) (name string, late io.Reader) {
	for {
		found := findMeta(in.buf, start)
		switch {
		case found.name != "" && (!live || !found.inBody):
			return found.name, nil
		case found.final && found.name == "":
			return utf8Name, nil
		case live && found.inBody:
			return utf8Name, &lateMeta{in: in, start: start, sent: start}
		case !in.has(len(in.buf)):
			return utf8Name, nil
		}
	}
}

// lateMeta passes a page on as it arrives, and converts what follows a <meta>.
type lateMeta struct {
	in          *input
	start, sent int
	decided     io.Reader
}

func (l *lateMeta) Read(p []byte) (int, error) {
	if l.decided != nil {
		return l.decided.Read(p)
	}
	if !l.in.has(l.sent) {
		return 0, l.in.err
	}
	if found := findMeta(l.in.buf, l.start); found.final {
		end := max(found.end, l.sent)
		l.decided = io.MultiReader(bytes.NewReader(l.in.buf[l.sent:end]), decode(found.name, l.in.from(end)))
		return l.decided.Read(p)
	}
	n := copy(p, l.in.buf[l.sent:])
	l.sent += n
	return n, nil
}

// metaSearch is the outcome of looking through as much of a page as has arrived.
type metaSearch struct {
	name   string // the encoding declared, if any
	end    int    // the offset after that <meta>
	inBody bool   // the head ended first
	final  bool   // more input cannot change the outcome
}

// findMeta does what charset.DetermineEncoding cannot: tell a declared
// windows-1252 from none, and look beyond a long prologue.
func findMeta(page []byte, start int) metaSearch {
	var found metaSearch
	limit := start + metaWindow
	z := html.NewTokenizer(bytes.NewReader(page[start:min(len(page), limit)]))
	inElement := false
	for at := start; !found.inBody || at < prescanLength; {
		kind := z.Next()
		if kind == html.ErrorToken || z.Err() != nil && kind != html.TextToken {
			found.final = len(page) >= limit
			return found
		}
		raw := z.Raw()
		if z.Err() == nil { // else the text may end in half a tag
			at += len(raw)
		}
		switch kind {
		case html.TextToken:
			text := bytes.TrimLeft(raw, blanks)
			found.inBody = found.inBody || !inElement && len(text) > 0 && text[0] != '<' && text[0] != '&'
		case html.EndTagToken:
			name, _ := z.TagName()
			found.inBody = found.inBody || atom.Lookup(name) == atom.Head
			inElement = false
		case html.StartTagToken, html.SelfClosingTagToken:
			name, _ := z.TagName()
			switch atom.Lookup(name) {
			case atom.Meta:
				if found.name = metaCharset(z); found.name != "" {
					found.end, found.final = at, true
					return found
				}
			case atom.Title, atom.Script, atom.Style, atom.Noscript:
				inElement = true
			case atom.Base, atom.Link, atom.Html, atom.Head:
			default:
				found.inBody = true
			}
		}
	}
	found.final = true
	return found
}

var contentCharset = regexp.MustCompile(`(?i)charset\s*=\s*["']?([^\s"';]+)`)

// metaCharset returns the encoding declared by the <meta> that z has just read.
func metaCharset(z *html.Tokenizer) string {
	var label, content []byte
	isContentType := false
	for more := true; more; {
		var key, value []byte
		switch key, value, more = z.TagAttr(); string(key) {
		case "charset":
			label = value
		case "content":
			content = value
		case "http-equiv":
			isContentType = bytes.EqualFold(value, []byte("content-type"))
		}
	}
	if label == nil && isContentType {
		if match := contentCharset.FindSubmatch(content); match != nil {
			label = match[1]
		}
	}
	switch _, name := charset.Lookup(string(label)); {
	case isUTF16(name): // it was just read as ASCII, so it is mistaken
		return utf8Name
	case name == "x-user-defined":
		return "windows-1252"
	default:
		return name
	}
}
