package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// A minifier hands out short names by how often each variable is used, so one
// more variable can rename thousands. This file finds that renaming.

const longestShortName = 3

// builtIns are the short names that a script has without declaring them. To swap one is no mere renaming.
var builtIns = []string{"CSS", "GPU", "HID", "Map", "NaN", "Set", "URL", "USB", "top"}

// script is JavaScript with its short variables taken out.
type script struct {
	skeleton string
	uses     []use
}

// use is one mention of a variable, and where in the skeleton it belongs.
type use struct {
	at   int
	name string
}

type token struct {
	kind js.TokenType
	at   int
	text string
}

// readScript finds the variables of source. Strings, comments, properties and the names that modules share are
// not variables. It finds none unless it can read to the end, since to rename in only a part changes the meaning.
func readScript(source string) script {
	var s script
	var skeleton strings.Builder
	var previous, current token
	var list js.TokenType // import or export, within the braces after it
	copied := 0
	lexer := js.NewLexer(parse.NewInputString(source))
	for at := 0; ; {
		kind, text := lexer.Next()
		if (kind == js.DivToken || kind == js.DivEqToken) && !endsValue(current.kind, previous.kind) {
			kind, text = lexer.RegExp()
		}
		if kind == js.ErrorToken && at < len(source) {
			return script{skeleton: source}
		} else if kind == js.ErrorToken {
			break
		}
		next := token{kind, at, source[at:][:len(text)]}
		at += len(text)
		if kind == js.WhitespaceToken || kind == js.LineTerminatorToken || kind == js.CommentToken || kind == js.CommentLineTerminatorToken {
			continue
		}
		if isShortName(current) && isVariable(previous.kind, next.kind, list) {
			skeleton.WriteString(source[copied:current.at])
			s.uses = append(s.uses, use{skeleton.Len(), current.text})
			copied = current.at + len(current.text)
		}
		if current.kind == js.OpenBraceToken || current.kind == js.CloseBraceToken {
			list = previous.kind
		}
		previous, current = current, next
	}
	s.skeleton = skeleton.String() + source[copied:]
	return s
}

// endsValue reports whether a slash after this token divides. Otherwise it begins a regular expression.
func endsValue(kind, previous js.TokenType) bool {
	return js.IsIdentifier(kind) || js.IsNumeric(kind) || previous == js.DotToken || slices.Contains([]js.TokenType{
		js.CloseParenToken, js.CloseBracketToken, js.StringToken, js.TemplateToken, js.TemplateEndToken,
		js.PrivateIdentifierToken, js.ThisToken, js.IncrToken, js.DecrToken,
	}, kind)
}

func isShortName(t token) bool {
	return t.kind == js.IdentifierToken && len(t.text) <= longestShortName && !slices.Contains(builtIns, t.text)
}

func isVariable(previous, next, list js.TokenType) bool {
	isProperty := previous == js.DotToken || previous == js.OptChainToken
	isKey := next == js.ColonToken && (previous == js.OpenBraceToken || previous == js.CommaToken)
	isShared := list == js.ImportToken && next == js.AsToken || list == js.ExportToken && next != js.AsToken
	return !isProperty && !isKey && !isShared
}

func (s script) source() string { return s.write(func(name string) string { return name }) }

// masked is the source with a NUL for each byte of a variable.
func (s script) masked() string {
	return s.write(func(name string) string { return strings.Repeat("\x00", len(name)) })
}

func (s script) write(spell func(name string) string) string {
	var source strings.Builder
	copied := 0
	for _, use := range s.uses {
		source.WriteString(s.skeleton[copied:use.at])
		source.WriteString(spell(use.name))
		copied = use.at
	}
	return source.String() + s.skeleton[copied:]
}

var oneNULForEach = strings.NewReplacer("\x00\x00\x00", "\x00", "\x00\x00", "\x00")

// sameButForNames compares two parts of masked scripts.
func sameButForNames(was, is string) bool {
	return oneNULForEach.Replace(was) == oneNULForEach.Replace(is)
}

func (s script) renamed(names map[string]string) script {
	s.uses = slices.Clone(s.uses)
	for i, use := range s.uses {
		s.uses[i].name = cmp.Or(names[use.name], use.name)
	}
	return s
}

type renaming struct{ from, to string }

// countRenamings counts which name stands in place of which, where two scripts are otherwise alike.
func countRenamings(was, is script) map[renaming]int {
	counts := map[renaming]int{}
	old, uses := was.uses, is.uses
	for _, r := range commonRuns(was.skeleton, is.skeleton) {
		for len(old) > 0 && len(uses) > 0 && old[0].at < r.old+r.size && uses[0].at < r.new+r.size {
			switch a, b := old[0].at-r.old, uses[0].at-r.new; {
			case a <= 0 || a < b:
				old = old[1:]
			case b < a:
				uses = uses[1:]
			default:
				counts[renaming{old[0].name, uses[0].name}]++
				old, uses = old[1:], uses[1:]
			}
		}
	}
	return counts
}

// renamedVariables returns the renaming that explains the most. No two variables get one name,
// so code that uses one variable in place of another is still an edit.
func renamedVariables(was, is script) map[string]string {
	counts := countRenamings(was, is)
	names, sources := map[string]string{}, map[string]string{}
	for _, r := range slices.SortedFunc(maps.Keys(counts), func(a, b renaming) int {
		return cmp.Or(counts[b]-counts[a], strings.Compare(a.from, b.from), strings.Compare(a.to, b.to))
	}) {
		if names[r.from] == "" && sources[r.to] == "" {
			names[r.from], sources[r.to] = r.to, r.from
		}
	}
	// A variable whose name has been taken, and which has no new one, gets one that has been given up.
	for _, use := range was.uses {
		if names[use.name] == "" && sources[use.name] != "" {
			free := use.name
			for sources[free] != "" {
				free = sources[free]
			}
			names[use.name] = free
		}
	}
	maps.DeleteFunc(names, func(from, to string) bool { return from == to })
	return names
}
