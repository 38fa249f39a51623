package normalize

import (
	"bytes"
	"io"
	"regexp"

	"golang.org/x/net/html"
)

// charset.DetermineEncoding is of no use here: it cannot tell a declared
// windows-1252 from none, nor look beyond a long prologue.

// These count from the end of the prologue, so that adding the runtime moves nothing.
const (
	// headWindow is how much of the head is searched.
	headWindow = 256 << 10

	// A <meta> counts outside the head too if it starts within prescanLength
	// bytes (HTML §13.2.3.2) and ends within prescanWindow.
	prescanLength = 1024
	prescanWindow = 2 * prescanLength
)

// metaInHead returns the encoding that the head at offset start declares, if
// any. It waits for nothing beyond the head.
func metaInHead(s *scanner, start int) string {
	s.seek(start)
	s.limit = start + headWindow
	for whole := true; whole; {
		switch s.skipBlanks(); {
		case s.atTag("<meta"):
			if whole = s.skip(); whole {
				if name := metaCharset(s.tokenizer); name != "" {
					return name
				}
			}
		case s.atTag("<title", "<script", "<style", "<noscript", "<noframes"):
			whole = s.skip() && skipRawText(s)
		default:
			whole = (s.atTag("<link", "<base", "<basefont", "<bgsound", "<head") || s.atFiller()) && s.skip()
		}
	}
	return ""
}

// skipRawText accepts the text of an element, if it has any, and its end tag.
func skipRawText(s *scanner) (whole bool) {
	kind, whole := s.next()
	return whole && (kind != html.TextToken || s.skip())
}

// prescan looks for a <meta> in as much as has arrived of what follows the
// prologue. It returns the encoding declared, if any, and the end of that tag.
func prescan(content []byte) (name string, end int) {
	z := newTokenizer(bytes.NewReader(content[:min(len(content), prescanWindow)]))
	defer z.release()
	for end < prescanLength {
		kind := z.Next()
		if kind == html.ErrorToken {
			break
		}
		end += len(z.Raw())
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
			continue
		}
		if tag, _ := z.TagName(); string(tag) == "meta" {
			if name := metaCharset(z); name != "" {
				return name, end
			}
		}
	}
	return "", 0
}

// lateMeta passes a page on as it arrives, and converts what follows a <meta>.
type lateMeta struct {
	in          *input
	start, sent int
	decided     io.Reader
}

func (l *lateMeta) Read(p []byte) (int, error) {
	if l.decided == nil {
		l.decided = l.decide()
	}
	if l.decided != nil {
		return l.decided.Read(p)
	}
	n := copy(p, l.in.buf[l.sent:])
	l.sent += n
	return n, nil
}

// decide waits for something to send. It returns the remainder of the page, or
// nil while a <meta> may yet follow.
func (l *lateMeta) decide() io.Reader {
	if !l.in.has(l.sent) {
		return l.in.from(l.sent)
	}
	if tagMayHaveEnded := bytes.IndexByte(l.in.buf[l.sent:], '>') >= 0; tagMayHaveEnded {
		if name, end := prescan(l.in.buf[l.start:]); name != "" {
			end += l.start
			return io.MultiReader(bytes.NewReader(l.in.buf[l.sent:end]), decode(name, l.in.from(end)))
		}
	}
	if len(l.in.buf) >= l.start+prescanWindow {
		return l.in.from(l.sent)
	}
	return nil
}

var contentCharset = regexp.MustCompile(`(?i)charset\s*=\s*["']?([^\s"';]+)`)

// metaCharset returns the encoding declared by the <meta> that z has just read, if any.
func metaCharset(z *tokenizer) string {
	var name string
	var content []byte
	isContentType := false
	for more := true; more; {
		var key, value []byte
		switch key, value, more = z.TagAttr(); string(key) {
		case "charset":
			name = encodingName(string(value))
		case "content":
			content = value
		case "http-equiv":
			isContentType = bytes.EqualFold(value, []byte("content-type"))
		}
	}
	if name == "" && isContentType {
		if match := contentCharset.FindSubmatch(content); match != nil {
			name = encodingName(string(match[1]))
		}
	}
	switch {
	case isUTF16(name): // it was just read as ASCII, so it is mistaken
		return utf8Name
	case name == "x-user-defined":
		return "windows-1252"
	default:
		return name
	}
}
