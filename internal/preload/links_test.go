package preload

import (
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const pageType = "text/html; charset=utf-8"

// files are contents by their URL's path.
type files map[string]string

func (fs files) open(name string) *File {
	content, ok := fs[name]
	if !ok {
		return nil
	}
	return Parse(mime.TypeByExtension(path.Ext(name)), []byte(content))
}

func (fs files) at(page string) Site { return Site{Place: Place{Page: page}, Open: fs.open} }

func linksOf(page *File, site Site, agent string) (links, version string) {
	h := http.Header{}
	version = page.AddLinks(h, &http.Request{Header: http.Header{"User-Agent": {agent}}}, site)
	return h.Get("Link"), version
}

// brief writes a header as the tables do.
var brief = strings.NewReplacer("<", "", ">;rel=modulepreload", "", ">;rel=preload;as=", ":", ";crossorigin", "+cors", ",", " ").Replace

var app = files{
	"/w/a.js":        `import b from "./b.js"; export * from './lib/c.js'; import("./lazy.js")`,
	"/w/b.js":        `import "./a.js"`,
	"/w/lib/c.js":    `export { d } from "../d.js?v=1"`,
	"/w/d.js":        ``,
	"/w/lazy.js":     ``,
	"/w/bare.js":     `import "dep"; import "pkg/c.js"`,
	"/w/typed.js":    `import j from "./d.json" with { type: "json" }; import "./d.js"`,
	"/w/d.json":      `{}`,
	"/w/maps.js":     `script.type = "importmap"`,
	"/w/a.css":       "\ufeff@charset 'utf-8'; /**/ @layer x, y; @IMPORT url( 'b.css' ) layer(x); @import 'p.css' print; p {} @import 'late.css';",
	"/w/b.css":       `@import url(lib/c.css)`,
	"/w/lib/c.css":   ``,
	"/w/p.css":       `@import "late.css";`,
	"/w/late.css":    ``,
	"/w/é (1).js":    ``,
	"/w/a,b.js":      ``,
	"/w/a>;x.js":     ``,
	"/w/a:b.js":      ``,
	"/w/main.tsx":    ``,
	"/rc-runtime.js": ``,
	"/top.js":        ``,
	"//evil/top.js":  ``,
}

func TestWhatIsNamed(t *testing.T) {
	module := func(src string) string { return `<script type=module src="` + src + `"></script>` }
	importMap := func(text string) string { return `<script type=importmap>` + text + `</script>` }
	for _, c := range []struct{ name, page, want string }{
		{"imports at any depth, and no lazy one", module("a.js"), "a.js b.js lib/c.js d.js?v=1"},
		{"an inline module", `<SCRIPT TYPE=" Module ">import "./lib/c.js"</SCRIPT>`, "lib/c.js d.js?v=1"},
		{"a classic script has no imports", `<script src=a.js></script><script crossorigin src=d.js></script>`, "a.js:script d.js:script+cors"},
		{"styles", `<link rel=StyleSheet crossorigin href=a.css>`, "a.css:style+cors b.css:style lib/c.css:style"},
		{"an inline style", `<style>@import "b.css";</style>`, "b.css:style lib/c.css:style"},
		{"styles that may not be needed", `<link rel=stylesheet media=print href=b.css><link rel="alternate stylesheet" href=p.css>`, ""},
		{"scripts that do not run", `<script nomodule src=d.js></script><script type=text/babel src=d.js></script><!--` + module("d.js") +
			`--><template>` + module("d.js") + `</template><noscript>` + module("d.js") + `</noscript><textarea>` + module("d.js"), ""},
		{"missing, foreign and mistyped files", module("no.js") + module("//cdn.test/top.js") + module("https://cdn.test/top.js") + module("main.tsx"), ""},
		{"above the page", module("../top.js") + module("/w/d.js"), "../top.js /w/d.js"},
		{"a base", module("d.js") + `<base href=lib/><base href=/>` + module("c.js"), "/w/d.js /w/lib/c.js /w/d.js?v=1"},
		{"a base on another origin", `<base href="https://cdn.test/w/">` + module("d.js") + module("/top.js"), ""},
		{"integrity", `<script type=module integrity=sha256-x src=lib/c.js></script>`, "d.js?v=1"},
		{"integrity in a hint", `<link rel=modulepreload integrity=sha256-x href="d.js?v=1">` + module("lib/c.js"), "lib/c.js"},
		{"integrity in a map", importMap(`{"integrity": {"./d.js?v=1": "sha256-x"}}`) + module("lib/c.js"), "lib/c.js:script+cors"},
		{"the runtime", `<script src="/rc-runtime.js?build=a"></script>`, ""},
		{"a hint alone", `<link rel=modulepreload href=lazy.js>`, ""},
		{"credentials", `<script type=module crossorigin=use-credentials src=a.js></script>`, ""},
		{"one file in two ways", `<script src=d.js></script>` + module("d.js"), ""},
		{"a JSON module", module("typed.js"), "typed.js d.js"},
		{"an import map", importMap(`{"imports": {"dep": "./d.js", "pkg/": "./lib/", "./d.js?v=1": "/top.js"}}`) + module("bare.js"),
			"bare.js:script+cors d.js:script+cors lib/c.js:script+cors /top.js:script+cors"},
		{"a map's scopes", importMap(`{"imports": {"dep": "./a.js", "pkg/c.js": null}, "scopes": {"/w/": {"dep": "./d.js"}}}`) + module("bare.js"),
			"bare.js:script+cors d.js:script+cors"},
		{"a map that cannot be read", importMap(`{`) + module("a.js"), "a.js:script+cors"},
		{"a map that a script may add", `<script src=maps.js></script>` + module("d.js"), "maps.js:script d.js:script+cors"},
		{"a specifier that needs a map", module("bare.js"), "bare.js:script+cors"},
		{"a policy with a nonce", `<meta http-equiv=Content-Security-Policy content="script-src 'nonce-a'">` + module("a.js"), ""},
		{"names as a browser spells them", module(" é (1).js\n") + module(`.\d.js`) + module("./a:b.js"), "%C3%A9%20(1).js d.js ./a:b.js"},
		{"names that are syntax in a header", module("a,b.js") + module("a>;x.js") + module("d.js?>,<x") + module("d.js#x") + module("/.//evil/top.js"), ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got, _ := linksOf(Parse(pageType, []byte(c.page)), app.at("/w/page.html"), ""); brief(got) != c.want {
				t.Errorf("got %q, want %q", brief(got), c.want)
			}
		})
	}
}

func TestAPageIsReadInItsEncoding(t *testing.T) {
	page := Parse("text/html; charset=windows-1252", []byte("<script type=module src='\xe9 (1).js'></script>"))
	if got, _ := linksOf(page, app.at("/w/"), ""); brief(got) != "%C3%A9%20(1).js" {
		t.Errorf("got %q", got)
	}
}

func TestEachBrowserGetsWhatItUses(t *testing.T) {
	page := Parse(pageType, []byte(`<link rel=stylesheet href=late.css><script type=module src=d.js></script>`))
	for _, c := range []struct{ agent, want string }{
		{"AppleWebKit/537.36 Chrome/140 Safari/537.36", "late.css:style d.js"},
		{"Gecko/20100101 Firefox/140", "d.js"},
		{"AppleWebKit/605.1.15 Safari/605.1.15", ""},
	} {
		if got, _ := linksOf(page, app.at("/w/"), c.agent); brief(got) != c.want {
			t.Errorf("%s: got %q, want %q", c.agent, brief(got), c.want)
		}
	}
}

func TestAListIsKeptForASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs, opened := files{"/a.js": `import "./b.js"`, "/b.js": ""}, 0
		page := Parse(pageType, []byte(`<script type=module src=/a.js></script>`))
		ask := func(path string) (string, string) {
			return linksOf(page, Site{Place: Place{Page: path}, Open: func(name string) *File { opened++; return fs.open(name) }}, "")
		}
		_, before := ask("/")
		fs["/a.js"] = ""
		if got, _ := ask("/orders/5"); brief(got) != "/a.js /b.js" || opened != 2 {
			t.Errorf("got %q after %d files were opened", got, opened)
		}
		time.Sleep(walkAgainAfter)
		if got, after := ask("/"); brief(got) != "/a.js" || after == before {
			t.Errorf("after the edit: %q, with the version %q as before %q", got, after, before)
		}
	})
}

func TestRelativeFilesMoveWithThePage(t *testing.T) {
	page := Parse(pageType, []byte(`<script type=module src=d.js></script>`))
	for _, c := range [][2]string{{"/w/", "d.js"}, {"/w/orders/5", ""}, {"/w/orders", "d.js"}} {
		if got, _ := linksOf(page, app.at(c[0]), ""); brief(got) != c[1] {
			t.Errorf("at %s: got %q, want %q", c[0], got, c[1])
		}
	}
}

func TestALongListKeepsWhatThePageDoesNotName(t *testing.T) {
	fs, page := files{"/deep.js": ""}, ""
	for i := range 2 * maxReferences {
		fs[fmt.Sprintf("/%d.js", i)] = `import "./deep.js"`
		page += fmt.Sprintf(`<script type=module src=%d.js></script>`, i%200)
	}
	for policyBytes, most := range map[int]int{0: maxHeaderBytes, maxWithPolicy - 100: 100} {
		site := fs.at("/")
		site.PolicyBytes = policyBytes
		if got, _ := linksOf(Parse(pageType, []byte(page)), site, ""); len(got) > most || len(got) < most-30 || !strings.Contains(got, "<deep.js>") {
			t.Errorf("for at most %d bytes, got %d: %s", most, len(got), got)
		}
	}
}

func BenchmarkAddLinks(b *testing.B) {
	page, site := Parse(pageType, []byte(`<script type=module src=a.js></script>`)), app.at("/w/")
	h, r := http.Header{}, &http.Request{Header: http.Header{"User-Agent": {"Mozilla/5.0 AppleWebKit/537.36 Chrome/140 Safari/537.36"}}}
	for b.Loop() {
		clear(h)
		page.AddLinks(h, r, site)
	}
}

var wellFormedLink = regexp.MustCompile(`^<([!-~]+)>;rel=(modulepreload|preload;as=(script|style)(;crossorigin)?)$`)

func FuzzOnlyFilesOfTheSiteAreNamed(f *testing.F) {
	f.Add("/w/", `<base href=lib/><script type=module src=../x.js></script><link rel=stylesheet href=/w/x.css>`, `import "./a.js"`, `@import url(a.css);`)
	f.Add("//w/", `<script type=importmap>{"imports":{"a/":"/w/"},"scopes":{"/":{"b":"./b.js"}}}</script><script type=module>import "a/x.js"</script>`, "import 'b';`${/}/}`", ``)
	f.Fuzz(func(t *testing.T, pagePath, page, script, sheet string) {
		fs := files{"/w/x.js": script, "/w/x.css": sheet}
		for name, content := range app {
			fs[name] = content
		}
		pageURL := &url.URL{Scheme: "https", Host: "own.test", Path: pagePath}
		links, _ := linksOf(Parse(pageType, []byte(page)), fs.at(pageURL.EscapedPath()), "")
		for link := range strings.FieldsFuncSeq(links, func(r rune) bool { return r == ',' }) {
			parts := wellFormedLink.FindStringSubmatch(link)
			if parts == nil || strings.ContainsAny(parts[1], `<>;"\`) {
				t.Fatalf("malformed: %q", link)
			}
			target, err := pageURL.Parse(parts[1])
			if err != nil || target.Host != "own.test" || fs.open(target.Path) == nil {
				t.Fatalf("%q leads to %v (%v)", link, target, err)
			}
		}
	})
}
