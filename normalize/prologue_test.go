package normalize_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/normalize"
)

// In want, ① stands for the doctype and ② for the runtime's tag.
var prologues = []struct{ name, src, want string }{
	{"empty file", "", "①②"},
	{"only blanks", " \r\n\t\f", "① \r\n\t\f②"},
	{"plain text", "hello", "①②hello"},
	{"whole page", "<!DOCTYPE html>\n<html lang=en>\n<head>\n<title>a</title></head><body>b", "<!DOCTYPE html>\n<html lang=en>\n<head>②\n<title>a</title></head><body>b"},
	{"head in a comment", "<!-- <head></head> --><!doctype html><head>", "<!-- <head></head> -->①<head>②"},
	{"head in a script", `<script>s="<head>"</script><head>`, `①②<script>s="<head>"</script><head>`},
	{"head in an attribute", `<html title="<head>"><head>`, `①<html title="<head>"><head>②`},
	{"bracket in an attribute", `<head title="a>b" id='c>d'>x`, `①<head title="a>b" id='c>d'>②x`},
	{"fragment that builds a page", `<style>a{}</style><script>w("<html><head></head>")</script>`, `①②<style>a{}</style><script>w("<html><head></head>")</script>`},
	{"header element", "<header>x</header>", "①②<header>x</header>"},
	{"custom elements", "<html-card><head-line>", "①②<html-card><head-line>"},
	{"upper case", "<HTML><HEAD id=a>", "①<HTML><HEAD id=a>②"},
	{"self-closing head", "<html/><head/><p>", "①<html/><head/>②<p>"},
	{"line break in the tag", "<head\r\nid=a\r\n>", "①<head\r\nid=a\r\n>②"},
	{"script before head", "<html><script>1</script><head id=a>", "①<html>②<script>1</script><head id=a>"},
	{"meta before html", "<meta charset=utf-8><html lang=de><head>", "①②<meta charset=utf-8><html lang=de><head>"},
	{"no head", "<html a=b>\n<body c=d>", "①<html a=b>\n②<body c=d>"},
	{"html twice", "<html a=1><html b=2><head c=3>", "①<html a=1><html b=2><head c=3>②"},
	{"head twice", "<head a=1><head b=2>", "①<head a=1>②<head b=2>"},
	{"frameset", "<html><frameset rows=*><frame src=a></frameset>", "①<html>②<frameset rows=*><frame src=a></frameset>"},
	{"stray end tags", "</p></div a='>'></><head id=a>", "①</p></div a='>'></><head id=a>②"},
	{"end of head first", "</head><head id=a>", "①②</head><head id=a>"},
	{"end of body first", "</BODY><head id=a>", "①②</BODY><head id=a>"},
	{"end of html first", "</html ><head id=a>", "①②</html ><head id=a>"},
	{"end of br first", "</br><head id=a>", "①②</br><head id=a>"},

	{"BOM, comment, doctype", bom + "<!-- a --><!doctype html><p>", bom + "<!-- a -->①②<p>"},
	{"BOM and no doctype", bom + "<p>", bom + "①②<p>"},
	{"second BOM is text", bom + bom + "<head>", bom + "①②" + bom + "<head>"},
	{"XML prolog", `<?xml version="1.0"?>` + "\n" + `<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Transitional//EN" "x.dtd"><html>`, `<?xml version="1.0"?>` + "\n①<html>②"},
	{"HTML 4 doctype", `<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN"><p><table>`, "①②<p><table>"},
	{"nameless doctype", "<!DOCTYPE><p>", "①②<p>"},
	{"doctype twice", "<!doctype a><!doctype b><head id=a>", "①<!doctype b><head id=a>②"},
	{"doctype after html", "<html><!doctype a><head id=a>", "①<html><!doctype a><head id=a>②"},
	{"doctype after text", "Warning<!doctype html><head>", "①②Warning<!doctype html><head>"},
	{"conditional html", "<!--[if IE]><html class=ie><![endif]--><!--[if !IE]><!--><html id=a><!--<![endif]--><head id=b>", "①<!--[if IE]><html class=ie><![endif]--><!--[if !IE]><!--><html id=a><!--<![endif]--><head id=b>②"},
	{"revealed conditional", "<![if !IE]><html><![endif]><head id=a>", "①<![if !IE]><html><![endif]><head id=a>②"},
	{"odd comments", "<!><!--><!---><!--a--!></ b><head id=a>", "①<!><!--><!---><!--a--!></ b><head id=a>②"},
	{"Word export", "<html xmlns:o=\"urn:o\"\r\nxmlns:w=\"urn:w\">\r\n\r\n<head>\r\n<!--[if gte mso 9]><xml><o:a/></xml><![endif]-->", "①<html xmlns:o=\"urn:o\"\r\nxmlns:w=\"urn:w\">\r\n\r\n<head>②\r\n<!--[if gte mso 9]><xml><o:a/></xml><![endif]-->"},
	{"blank references", "<html>&#13;&#xA;&Tab;&#32<head id=a>", "①<html>&#13;&#xA;&Tab;&#32<head id=a>②"},
	{"other references", "&nbsp;<head id=a>", "①②&nbsp;<head id=a>"},
	{"overlong reference", "&#00000000000000320;<head>", "①②&#00000000000000320;<head>"},
	{"vertical tab is text", "\v<head id=a>", "①②\v<head id=a>"},
	{"NUL before html", "\x00<html>", "①②\x00<html>"},
	{"NUL in a name", "<head\x00>", "①②<head\x00>"},
	{"NUL in a comment", "<!--\x00--><head a=\x00>", "①<!--\x00--><head a=\x00>②"},

	{"unclosed comment", "<html><!-- a > b", "①<html>②<!-- a > b"},
	{"nearly closed comment", "<!-- a --", "①②<!-- a --"},
	{"unclosed doctype", "<!doctype html", "①②<!doctype html"},
	{"unclosed XML prolog", "<?xml ", "①②<?xml "},
	{"unclosed declaration", " <!", "① ②<!"},
	{"unclosed end tag", "</", "①②</"},
	{"unclosed bogus end tag", "</ a", "①②</ a"},
	{"unclosed attribute", `<html><head a=">`, `①<html>②<head a=">`},

	{"own runtime first", "<head>\n<!-- a -->\n<script src=/rc-runtime.js></script>", "①<head>\n<!-- a -->\n②"},
	{"own runtime later", "<head><title>a</title>" + tag, "①<head>②<title>a</title>②"},
	{"own runtime in a comment", "<head><!--" + tag + "-->", "①<head>②<!--②-->"},
	{"own runtime deferred", "<script defer src=/rc-runtime.js></script>", "①②<script defer src=/rc-runtime.js></script>"},
	{"own runtime unclosed", "<script src=/rc-runtime.js>", "①②<script src=/rc-runtime.js>"},
	{"another script", "<script src=/rc-runtime.js.bak></script>", "①②<script src=/rc-runtime.js.bak></script>"},
}

var expand = strings.NewReplacer("①", doctype, "②", tag).Replace

func TestOnlyTheDoctypeAndRuntimeAreAdded(t *testing.T) {
	for _, tc := range prologues {
		t.Run(tc.name, func(t *testing.T) {
			for _, opts := range []normalize.Options{byURL, live} {
				if got, want := normalized(t, tc.src, opts).page, expand(tc.want); got != want {
					t.Errorf("Live=%t\n got %q\nwant %q", opts.Live, got, want)
				}
			}
			checkDOM(t, strings.TrimPrefix(tc.src, bom))
		})
	}
}

func TestAPageCutShortAnywhereStillRunsTheRuntime(t *testing.T) {
	for _, tc := range prologues {
		t.Run(tc.name, func(t *testing.T) {
			for end := range len(tc.src) {
				checkDOM(t, tc.src[:end])
			}
		})
	}
}

func TestPrologueLimit(t *testing.T) {
	filled := func(before, fill, after string) func(int) string {
		return func(size int) string {
			return before + strings.Repeat(fill, size-len(before)-len(after)) + after
		}
	}
	for name, prologue := range map[string]func(size int) string{
		"blanks":           filled("", " ", "<head>"),
		"implied head":     filled("<html>", "\n", ""),
		"comment":          filled("<!--", "a", "--><head>"),
		"unclosed comment": filled("<!--", "a", "<p>"),
		"doctype":          filled("<!doctype ", "a", ">"),
		"head attribute":   filled(`<head a="`, "a", `">`),
	} {
		t.Run(name, func(t *testing.T) {
			if _, _, err := normalize.Bytes([]byte(prologue(normalize.MaxPrologue)), byURL); err != nil {
				t.Errorf("at the limit: %v", err)
			}
			if _, _, err := normalize.Bytes([]byte(prologue(normalize.MaxPrologue+1)), byURL); !errors.Is(err, normalize.ErrPrologueTooLong) {
				t.Errorf("over the limit: got %v, want ErrPrologueTooLong", err)
			}
		})
	}
}

func TestContentIsNotHeldToThePrologueLimit(t *testing.T) {
	long := strings.Repeat("a", normalize.MaxPrologue+1)
	for _, opening := range []string{"", `<img src="`, `<body a="`, "<script>", `<script src="`, "<head><!--", "<title>"} {
		got := normalized(t, opening+long, byURL).page
		if strings.Replace(got, tag, "", 1) != doctype+opening+long {
			t.Errorf("%q: got %d bytes that start %.100q", opening, len(got), got)
		}
	}
}
