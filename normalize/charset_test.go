package normalize_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/caddywidgets/caddy-widgets/normalize"
)

const (
	latinMeta = "<meta charset=windows-1252>"
	latinCafe = "caf\xe9"
	jisMeta   = "<meta charset=iso-2022-jp>"
	jisAZo    = "\x1b$B$\"$>\x1b(B" // あぞ, whose bytes include a quote and a bracket
)

func inUTF16(order binary.AppendByteOrder, text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func letters(n int) string { return strings.Repeat("a", n) }

// A live page gives the same text, but maybe in UTF-8.
var encodings = []struct{ name, header, src, charset, text string }{
	{"undeclared", "", "<p>café", "utf-8", "café"},
	{"undeclared, emoji after 2 KB", "", "<p>" + letters(2048) + "😀", "utf-8", "😀"},
	{"meta", "", latinMeta + latinCafe, "windows-1252", "café"},
	{"meta with an alias", "", "<META CHARSET=' Latin1 '/>" + latinCafe, "windows-1252", "café"},
	{"http-equiv", "", `<meta http-equiv=Content-Type content="text/html; charset=Shift_JIS">` + "\x93\xfa\x96\x7b", "shift_jis", "日本"},
	{"http-equiv reversed and quoted", "", `<meta content="text/html;CHARSET = 'koi8-r'" http-equiv="content-type">` + "\xc4\xc1", "koi8-r", "да"},
	{"http-equiv beside an unknown charset", "", `<meta charset=x http-equiv=content-type content="charset=latin1">` + latinCafe, "windows-1252", "café"},
	{"content without http-equiv", "", `<meta name=a content="charset=koi8-r">café`, "utf-8", "café"},
	{"first meta wins", "", latinMeta + "<meta charset=koi8-r>" + latinCafe, "windows-1252", "café"},
	{"unknown label is passed over", "", "<meta charset=x>" + latinMeta + latinCafe, "windows-1252", "café"},
	{"meta after the title", "", "<title>" + latinCafe + "</title>" + latinMeta, "windows-1252", "café"},
	{"meta after empty elements", "", "<script></script><style></style><link></link><base>&#13;<title>" + latinCafe + "</title>" + latinMeta, "windows-1252", "café"},
	{"meta in a comment", "", "<head><!--" + latinMeta + "-->café", "utf-8", "café"},
	{"meta in a script", "", "<script>'" + latinMeta + "'</script>café", "utf-8", "café"},
	{"meta in a textarea", "", "<textarea>" + latinMeta + "</textarea>café", "utf-8", "café"},
	{"meta that the runtime pushes past 1024", "", "<head><title>" + letters(970) + "</title>" + latinMeta + latinCafe, "windows-1252", "café"},
	{"meta after a long prologue", "", "<!--" + letters(9000) + "--><head>" + latinMeta + latinCafe, "windows-1252", "café"},
	{"meta after a long comment in the head", "", "<head><!--" + letters(9000) + "-->" + latinMeta + latinCafe, "windows-1252", "café"},
	{"meta after a long script", "", "<script a='" + letters(5000) + "'>'<meta charset=koi8-r>'</script>" + latinMeta + latinCafe, "windows-1252", "café"},
	{"meta in the body", "", "<body><p>a" + latinMeta + latinCafe, "windows-1252", "café"},
	{"meta that starts at byte 1023 of the body", "", letters(1023) + latinMeta + latinCafe, "windows-1252", "café"},
	{"meta that starts at byte 1024 of the body", "", letters(1024) + latinMeta + "café", "utf-8", "café"},
	{"meta that claims UTF-16", "", "<meta charset=utf-16>café", "utf-8", "café"},
	{"meta that claims x-user-defined", "", "<meta charset=x-user-defined>" + latinCafe, "windows-1252", "café"},
	{"header", "ISO-8859-1", latinCafe, "windows-1252", "café"},
	{"header beats meta", "utf-8", latinMeta + "café", "utf-8", "café"},
	{"unknown header", "x", latinMeta + latinCafe, "windows-1252", "café"},
	{"BOM beats header and meta", "koi8-r", bom + latinMeta + "café", "utf-8", "café"},
	{"UTF-16LE", "", inUTF16(binary.LittleEndian, "\ufeff<head id=é>😀"), "utf-8", "<head id=é>" + tag + "😀"},
	{"UTF-16BE beats header and meta", "koi8-r", inUTF16(binary.BigEndian, "\ufeff"+latinMeta+"é😀"), "utf-8", "é😀"},
	{"UTF-16 by header", "utf-16", inUTF16(binary.LittleEndian, "<head>é"), "utf-8", "<head>" + tag + "é"},
	{"UTF-16 cut inside a character", "", inUTF16(binary.LittleEndian, "\ufeffé") + "a", "utf-8", "é\ufffd"},
	{"UTF-16 that shrinks", "", inUTF16(binary.LittleEndian, "\ufeff<!doctype "+strings.Repeat("日", 200)+">é"), "utf-8", doctype + tag + "é"},
	{"ISO-2022-JP", "", jisMeta + jisAZo, "utf-8", "あぞ"},
	{"ISO-2022-JP by header", "iso-2022-jp", `<head title="` + jisAZo + `">`, "utf-8", `<head title="あぞ">` + tag},
	{"encoding that browsers refuse", "iso-2022-kr", "<p>a", "utf-8", tag + "\ufffd"},
}

func TestTextReadsAsItsAuthorMeant(t *testing.T) {
	for _, tc := range encodings {
		t.Run(tc.name, func(t *testing.T) {
			opts := normalize.Options{Runtime: byURL.Runtime, Charset: tc.header}
			page, charset, err := normalize.Bytes([]byte(tc.src), opts)
			if err != nil || charset != tc.charset {
				t.Fatalf("got charset %q and error %v, want %q", charset, err, tc.charset)
			}
			text := result{string(page), charset}.text(t)
			if !strings.Contains(text, tc.text) {
				t.Errorf("%q lacks %q", text, tc.text)
			}
			opts.Live = true
			if liveText := normalized(t, tc.src, opts).text(t); liveText != text {
				t.Errorf("live: got %q, want %q", liveText, text)
			}
		})
	}
}

func TestBytesThatOnlyLookLikeMarkupDoNotEndATag(t *testing.T) {
	got := normalized(t, `<head title="`+jisAZo+`">`+jisMeta, byURL).page
	if want := bom + doctype + `<head title="あぞ">` + tag + jisMeta; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestVerbatimPagesHaveAKnownLength(t *testing.T) {
	for _, tc := range encodings {
		t.Run(tc.name, func(t *testing.T) {
			opts := normalize.Options{Runtime: byURL.Runtime, Charset: tc.header}
			src := strings.NewReader(tc.src)
			page, err := normalize.Open(src, opts)
			if err != nil {
				t.Fatal(err)
			}
			converted := strings.HasPrefix(string(page.Start), bom) && !strings.HasPrefix(tc.src, bom)
			if page.Verbatim == converted {
				t.Fatalf("Verbatim = %t for a page with converted = %t", page.Verbatim, converted)
			}
			if page.Verbatim && (page.Rest != src || len(page.Start)+src.Len() != len(tc.src)+page.Growth) {
				t.Errorf("Growth = %d and Rest is a %T, but %d bytes became %d+%d", page.Growth, page.Rest, len(tc.src), len(page.Start), src.Len())
			}
		})
	}
}
