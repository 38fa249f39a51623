package preload

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

func problemsOf(fs files, hasOwnOrigin bool) (texts []string) {
	p := Package{Open: fs.open, BuiltIn: files{"/_widgets/sdk.js": ""}.open, HasOwnOrigin: hasOwnOrigin}
	for _, problem := range p.Check("index.html") {
		texts = append(texts, problem.Text)
	}
	return texts
}

func TestProblemsNameTheFile(t *testing.T) {
	const module = `<script type=module src=a.js></script>`
	vite := files{
		"index.html":   `<script type="module" crossorigin src="/assets/a.js"></script><link rel="stylesheet" crossorigin href="/assets/a.css">`,
		"assets/a.js":  `import "./b.js"; import "/_widgets/sdk.js"`,
		"assets/b.js":  "",
		"assets/a.css": "",
	}
	for _, c := range []struct {
		name         string
		files        files
		hasOwnOrigin bool
		want         string
	}{
		{"Vite's default build", vite, false, `"index.html" loads files by absolute path ("/assets/a.js", "/assets/a.css"), which works only under own_origins.`},
		{"the same on its own origin", vite, true, ""},
		{"the SDK", files{"index.html": module, "a.js": `import "../../../_widgets/sdk.js"; import "data:text/javascript,"; import("./lazy.js")`}, false, ""},
		{"the SDK at a wrong depth", files{"index.html": module, "a.js": `import "../_widgets/sdk.js"`}, false, "is not in the package"},
		{"a base that the policy forbids", files{"index.html": `<base href=/app/>` + module, "a.js": ""}, false, ""},
		{"a base that it allows", files{"index.html": `<base href=/app/>` + module, "a.js": ""}, true, `loads "a.js", which is not in the package`},
		{"a missing import", files{"index.html": module, "a.js": `import "./B.js"`, "b.js": ""}, false, `"a.js" loads "./B.js", which is not in the package`},
		{"a CDN", files{"index.html": `<style>@import "//cdn.test/a.css";</style>`}, true, `"//cdn.test/a.css", which is on another origin`},
		{"a bare import", files{"index.html": module, "a.js": `import "react"`}, false, `"react", which is no address`},
		{"a source", files{"index.html": `<script type=module src=main.tsx></script>`, "main.tsx": ""}, false, "is not served as a script"},
		{"a syntax error", files{"index.html": module, "a.js": "/a'/.test(1 / 2)\r\n\r\nlet a = ;"}, false, `"a.js" has a syntax error on line 3: unexpected ;`},
		{"an inline one", files{"index.html": "<p>\r\n<script\r>\n\nif (a {}</script>"}, false, `"index.html" has a syntax error on line 5`},
		{"an unclosed string", files{"index.html": "<script>\na = 'b\nc</script>"}, false, `on line 2: unterminated string`},
		{"an unclosed block", files{"index.html": "<script>{\n(]</script>"}, false, `on line 2`},
		{"an import in a classic script", files{"index.html": `<script src=a.js></script>`, "a.js": "\nimport a from './a.js'"}, false, `line 2: import and export need <script type="module">`},
		{"data and templates", files{"index.html": `<script type=application/json>{a b}</script><script type=text/x-template><p></script>`}, false, ""},
		{"a BOM, a shebang and attributes", files{"index.html": module + `<script src=b.js></script>`, "d.json": "",
			"a.js": "#!/bin/node\nimport d from './d.json' with { type: 'json' }\nawait using(d)", "b.js": "\xff\xfea\x00=\x001\x00"}, false, ""},
		{"what only the parser refuses", files{"index.html": `<script>f = (a, { b } = { b: void 0 }) => {}</script><script>let e; { function e() {} }</script>`}, false, ""},
		{"control characters", files{"index.html": "<script src='\u202e\x1b[2J.js'></script>"}, false, `"\u202e\x1b[2J.js"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := problemsOf(c.files, c.hasOwnOrigin)
			if c.want == "" && len(got) > 0 || c.want != "" && (len(got) != 1 || !strings.Contains(got[0], c.want)) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestNoScriptCostsTheParserMuch(t *testing.T) {
	var names strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&names, "a%d,", i)
	}
	for name, code := range map[string]string{
		"patterns": "var " + strings.Repeat("[", maxCheckedBytes-10),
		"blocks":   strings.Repeat("{", 900) + names.String() + "0" + strings.Repeat("}", 900),
		"arrows":   strings.Repeat("a=>", 400) + "[" + names.String() + "]",
		"loops":    strings.Repeat("for(;;)", 900) + names.String() + "0",
		"hidden":   "a={}/function(){" + strings.Repeat("{", 900) + names.String() + "0" + strings.Repeat("}", 900) + "}/1",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		checkSyntax([]byte(code), module)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc + after.StackSys - min(before.StackSys, after.StackSys); used > 32<<20 {
			t.Errorf("%s took %d MiB", name, used>>20)
		}
	}
}

// parsedImports is the oracle for scriptImports.
func parsedImports(code []byte) (specifiers []string, ok bool) {
	tree, err := js.Parse(parse.NewInputBytes(slices.Clip(code)), js.Options{})
	if err != nil {
		return nil, false
	}
	for _, statement := range tree.List {
		var quoted []byte
		switch s := statement.(type) {
		case *js.ImportStmt:
			quoted = s.Module
		case *js.ExportStmt:
			quoted = s.Module
		}
		if quoted != nil && !bytes.Contains(quoted, []byte(`\`)) {
			specifiers = append(specifiers, string(quoted[1:len(quoted)-1]))
		}
	}
	return specifiers, true
}

func scannedImports(code []byte) (specifiers []string) {
	for _, ref := range scriptImports(code) {
		specifiers = append(specifiers, ref.address)
	}
	return specifiers
}

var trickyScripts = []string{
	`import a, * as b from "1"; import {c as d, "e" as f} from '2'; export * as g from "3"; export {h} from "4"; import "5"`,
	`/import "no"/.test('import "no"'); /* import "no" */ import "1" // import "no"`,
	"`import 'no' ${{a: `${import('no')}`}} import 'no'`; import '1'",
	`if (a) /'/.test(b); c = (d) / 2; e = '/'; f++ / 2; g.return / 2; h = [] / 2; import "1"`,
	`function a() { return /["']/ } /'/.test(a); a.import; import.meta.url; a?.from; import "1"`,
}

func TestTheScannerAgreesWithTheParser(t *testing.T) {
	for _, code := range trickyScripts {
		want, ok := parsedImports([]byte(code))
		if got := scannedImports([]byte(code)); !ok || len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
		if fault, _ := checkSyntax([]byte(code), module); fault != nil {
			t.Errorf("%s: %v", code, fault)
		}
	}
}

func FuzzProblemsAreOneLineOfText(f *testing.F) {
	for _, code := range trickyScripts {
		f.Add(`<script type=module src=a.js></script><script>`+code+`</script>`, code)
	}
	f.Fuzz(func(t *testing.T, page, script string) {
		for _, text := range problemsOf(files{"index.html": page, "a.js": script}, len(page)%2 == 0) {
			if len(text) > 10_000 || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '\u202e' }) {
				t.Fatalf("%q", text)
			}
		}
	})
}
