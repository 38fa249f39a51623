package devserver

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/caddywidgets/caddy-widgets/web"
)

// withProbe adds the script that tells the page what the browser has refused or failed to run.
// It adds no line and no doctype, so line numbers and layout stay as in production.
func withProbe(page []byte) []byte {
	if bytes.HasPrefix(page, []byte{0xff, 0xfe}) || bytes.HasPrefix(page, []byte{0xfe, 0xff}) { // UTF-16
		return page
	}
	at := contentStart(page)
	return slices.Concat(page[:at], []byte("<script>"+web.DevProbe+"</script>"), page[at:])
}

// contentStart returns the offset of the first thing in a page that may load, run or forbid
// something. A <meta charset> before it stays within the bytes where browsers look for one.
func contentStart(page []byte) int {
	rest := bytes.TrimPrefix(page, []byte("\ufeff"))
	offset := len(page) - len(rest)
	start, inTitle := offset, false
	for z := html.NewTokenizer(bytes.NewReader(rest)); ; {
		kind := z.Next()
		offset += len(z.Raw())
		token := z.Token()
		switch {
		case kind == html.ErrorToken:
			return start
		case token.DataAtom == atom.Title:
			inTitle = kind != html.EndTagToken
		case inTitle, kind == html.DoctypeToken, kind == html.CommentToken:
		case kind == html.TextToken && strings.Trim(token.Data, " \t\n\f\r") == "":
		case kind != html.EndTagToken && (token.DataAtom == atom.Html || token.DataAtom == atom.Head):
		case token.DataAtom == atom.Meta && !slices.ContainsFunc(token.Attr, isPolicy):
		default:
			return start
		}
		if !inTitle {
			start = offset
		}
	}
}

func isPolicy(attr html.Attribute) bool {
	return attr.Key == "http-equiv" && strings.EqualFold(attr.Val, "Content-Security-Policy")
}
