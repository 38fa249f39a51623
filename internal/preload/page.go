package preload

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
)

// inlineScript is the text of a <script>, and the line of the page on which it starts.
type inlineScript struct {
	code []byte
	kind kind
	line int
}

// classicType matches the types of a script that is run, and is no module (HTML, "prepare the script element").
var classicType = regexp.MustCompile(`^$|^(text|application)/(x-)?(java|ecma)script$`)

// readPage finds the page's references. It gives its inline scripts to onScript, if there is one.
func (f *File) readPage(onScript func(inlineScript)) {
	text, err := charset.NewReader(bytes.NewReader(f.content), f.contentType)
	if err != nil {
		return
	}
	z := html.NewTokenizer(text)
	var open *tag // the <script> or <style> whose text comes next
	line, templates := 1, 0
	for {
		token, opened, startLine := z.Next(), open, line
		line += lineBreaks(z.Raw())
		open = nil
		switch token {
		case html.ErrorToken:
			return
		case html.TextToken:
			if opened != nil {
				f.readText(opened, z.Text(), startLine, onScript)
			}
		case html.EndTagToken:
			if name, _ := z.TagName(); atom.Lookup(name) == atom.Template && templates > 0 {
				templates--
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			name, _ := z.TagName()
			switch element := atom.Lookup(name); element {
			case atom.Template:
				templates++
			case atom.Script, atom.Style, atom.Link, atom.Base, atom.Meta:
				if templates == 0 {
					open = f.readTag(newTag(element, z))
				}
			}
		}
	}
}

func lineBreaks(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}

// tag is a start tag.
type tag struct {
	element    atom.Atom
	attributes map[string]string
}

func newTag(element atom.Atom, z *html.Tokenizer) *tag {
	t := &tag{element, map[string]string{}}
	for more := true; more; {
		var name, value []byte
		name, value, more = z.TagAttr()
		if !t.has(string(name)) {
			t.attributes[string(name)] = string(value)
		}
	}
	return t
}

func (t *tag) has(name string) bool {
	_, ok := t.attributes[name]
	return ok
}

// keyword returns an attribute whose case does not matter.
func (t *tag) keyword(name string) string {
	return strings.ToLower(strings.TrimSpace(t.attributes[name]))
}

// scriptKind reports false for a <script> that does not run.
func (t *tag) scriptKind() (kind, bool) {
	if t.keyword("type") == "module" {
		return module, true
	}
	return classic, classicType.MatchString(t.keyword("type")) && !t.has("nomodule")
}

// isConditional reports styles that a page may not need.
func (t *tag) isConditional() bool {
	return !slices.Contains([]string{"", "all", "screen"}, t.keyword("media"))
}

// reference returns what the tag loads from address.
func (t *tag) reference(address string, k kind) reference {
	withCredentials := t.keyword("crossorigin") == "use-credentials"
	return reference{
		address:         address,
		kind:            k,
		cors:            k == module || t.has("crossorigin"),
		withCredentials: withCredentials,
		// A preloaded module is run without a look at its integrity.
		noPreload: withCredentials || t.has("integrity") || t.has("referrerpolicy") || k == style && t.isConditional(),
	}
}

// readTag returns t if its text is code.
func (f *File) readTag(t *tag) *tag {
	switch t.element {
	case atom.Base:
		if f.base == nil && t.has("href") {
			f.base = new(t.attributes["href"])
			f.forbidsPreloads = f.forbidsPreloads || len(*f.base) > maxAddressBytes
			for i := range f.references {
				f.references[i].beforeBase = true
			}
		}
	case atom.Meta:
		f.forbidsPreloads = f.forbidsPreloads || t.keyword("http-equiv") == "content-security-policy" && hasNonces(t.attributes["content"])
	case atom.Link:
		f.readLink(t)
	case atom.Style:
		return t
	case atom.Script:
		if !t.has("src") {
			return t
		}
		if k, runs := t.scriptKind(); runs && !isRuntime(t.attributes["src"]) {
			f.add(t.reference(t.attributes["src"], k))
		}
	}
	return nil
}

// isRuntime picks out the script that the server itself puts first in a page.
func isRuntime(src string) bool {
	src, _, _ = strings.Cut(src, "?")
	return strings.HasPrefix(src, "/") && !strings.HasPrefix(src, "//") && strings.HasSuffix(src, "/rc-runtime.js")
}

func (f *File) readLink(t *tag) {
	switch rel := strings.Fields(t.keyword("rel")); {
	case slices.Contains(rel, "stylesheet") && !slices.Contains(rel, "alternate") && !t.has("disabled"):
		f.add(t.reference(t.attributes["href"], style))
	case slices.Contains(rel, "modulepreload"):
		hint := t.reference(t.attributes["href"], module)
		hint.isHint = true
		f.add(hint)
	}
}

func (f *File) readText(t *tag, text []byte, line int, onScript func(inlineScript)) {
	k, runs := t.scriptKind()
	switch {
	case t.element == atom.Style:
		for _, ref := range styleImports(text) {
			ref.noPreload = ref.noPreload || t.isConditional()
			f.add(ref)
		}
		return
	case t.keyword("type") == "importmap":
		f.importMap.read(text)
		return
	case !runs:
		return
	case k == module:
		for _, ref := range scriptImports(text) {
			ref.withCredentials = t.keyword("crossorigin") == "use-credentials"
			f.add(ref)
		}
	default:
		f.mentionsImportMap = f.mentionsImportMap || mentionsImportMap(text)
	}
	if onScript != nil && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("<![CDATA[")) { // as in an <svg>
		onScript(inlineScript{text, k, line})
	}
}

// hasNonces reports a Content-Security-Policy that may allow a script for what its
// tag has, and not for its address. It could block a preload, and a module whose
// preload has failed never loads.
func hasNonces(csp string) bool {
	csp = strings.ToLower(csp)
	return strings.Contains(csp, "'nonce-") || strings.Contains(csp, "'sha") || strings.Contains(csp, "'strict-dynamic'")
}
