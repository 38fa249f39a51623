package normalize

import (
	"errors"
	"regexp"
	"strings"

	"golang.org/x/net/html"
)

const maxRuntimeSource = 128 << 10

// Runtime is the script that a normalized page runs first. The zero value adds none.
type Runtime struct {
	url    string
	source string
}

// RuntimeAt is the script at url, which must be ASCII: percent-encode the rest.
func RuntimeAt(url string) Runtime {
	return Runtime{url: url}
}

// notInlinable matches what would end the script early, or read differently in
// the page's encoding.
var notInlinable = regexp.MustCompile(`(?i)</script|<!--|[^\t\n\x20-\x7e]`)

// InlineRuntime is a script written into the page itself.
func InlineRuntime(source string) (Runtime, error) {
	if len(source) > maxRuntimeSource || notInlinable.MatchString(source) {
		return Runtime{}, errors.New(`an inline runtime must be at most 128 KiB of printable ASCII, without "</script" or "<!--"`)
	}
	return Runtime{source: source}, nil
}

const scriptEnd = "</script>"

func (r Runtime) appendTag(out []byte, nonce string) []byte {
	if r == (Runtime{}) {
		return out
	}
	out = append(out, "<script"...)
	out = appendAttr(out, "src", r.url)
	out = appendAttr(out, "nonce", nonce)
	out = append(out, '>')
	out = append(out, r.source...)
	return append(out, scriptEnd...)
}

func appendAttr(out []byte, name, value string) []byte {
	if value == "" {
		return out
	}
	return append(out, " "+name+`="`+html.EscapeString(value)+`"`...)
}

// opens reports whether the start tag that z has just read is the runtime's, of any version.
// Any other attribute, such as defer or type, could keep it from running first.
func (r Runtime) opens(z *tokenizer) bool {
	var src string
	for _, attr := range z.Token().Attr {
		switch attr.Key {
		case "src":
			if src = attr.Val; src == "" {
				return false
			}
		case "nonce":
		default:
			return false
		}
	}
	return withoutQuery(src) == withoutQuery(r.url) && (src == "") == (r.url == "")
}

func withoutQuery(url string) string {
	url, _, _ = strings.Cut(url, "?")
	return url
}
