package compare

import (
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// This file finds a script's variables from its tokens. It knows no scopes, since the parser's take more than linear time.

const longestShortName = 3

// builtIns are the short names that a script has without declaring them. To swap one is no mere renaming.
var builtIns = []string{"CSS", "GPU", "HID", "Map", "NaN", "Set", "URL", "USB", "top"}

// script is JavaScript with its short variables taken out.
type script struct {
	skeleton string
	uses     []use

	// isGlobal has the names that are only ever called or looked into, and so are declared somewhere else.
	isGlobal map[string]bool
}

// use is one mention of a variable, and where in the skeleton it belongs.
type use struct {
	at   int
	name string

	// In {a}, the name is also a key, which a renaming must keep.
	key    string
	within nesting
}

type token struct {
	kind js.TokenType
	at   int
	text string
}

// nesting is what a token stands in.
type nesting byte

const (
	inBlock     nesting = iota
	inBrackets          // round, square or a template's
	inCondition         // of a statement, such as if
	inTernary           // before its colon
	inObject
	inClassHead
	inClass
	inImport
	inExport
)

// readScript finds the variables of source. Strings, comments, properties and the names that modules share are
// not variables. It finds none unless it can read to the end, since to rename in only a part changes the meaning.
func readScript(source string) script {
	s := script{isGlobal: map[string]bool{}}
	var skeleton strings.Builder
	previous, current := token{}, token{kind: js.SemicolonToken}
	open := []nesting{inBlock}
	copied := 0
	lexer := js.NewLexer(parse.NewInputString(source))
	for at := 0; ; {
		within := open[len(open)-1]
		kind, text := lexer.Next()
		if (kind == js.DivToken || kind == js.DivEqToken) && (!endsValue(current.kind) || current.kind == js.CloseParenToken && within == inCondition) {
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
		if use, ok := useOf(previous.kind, current, next.kind, within); ok {
			skeleton.WriteString(source[copied:current.at])
			use.at, copied = skeleton.Len(), current.at+len(current.text)
			s.uses = append(s.uses, use)
			if isGlobal, seen := s.isGlobal[use.name]; isGlobal || !seen {
				s.isGlobal[use.name] = !mayDeclare(previous.kind, next.kind)
			}
		}
		open = nest(open, previous.kind, current.kind, next.kind)
		// Some tokens mean what another kind does.
		switch {
		case (current.kind == js.DotToken || current.kind == js.OptChainToken) && js.IsIdentifierName(next.kind):
			next.kind = js.PrivateIdentifierToken // a property
		case current.kind == js.ColonToken && within == inBlock:
			current.kind = js.SemicolonToken // a statement follows a label
		case current.kind == js.MulToken && startsMember(previous.kind, within):
			current.kind = js.AsyncToken // a method's name follows
		}
		previous, current = current, next
	}
	s.skeleton = skeleton.String() + source[copied:]
	return s
}

func isOneOf(kind js.TokenType, kinds ...js.TokenType) bool { return slices.Contains(kinds, kind) }

// nest returns what is open after the current token.
func nest(open []nesting, previous, current, next js.TokenType) []nesting {
	last := len(open) - 1
	switch {
	case current == js.OpenParenToken && isOneOf(previous, js.IfToken, js.WhileToken, js.ForToken, js.WithToken):
		return append(open, inCondition)
	case isOneOf(current, js.OpenParenToken, js.OpenBracketToken, js.TemplateStartToken):
		return append(open, inBrackets)
	case current == js.QuestionToken:
		return append(open, inTernary)
	case current == js.ClassToken && (js.IsIdentifier(next) || isOneOf(next, js.ExtendsToken, js.OpenBraceToken)):
		return append(open, inClassHead)
	case last > 0 && isOneOf(current, js.CloseParenToken, js.CloseBracketToken, js.CloseBraceToken, js.TemplateEndToken),
		current == js.ColonToken && open[last] == inTernary:
		return open[:last]
	case current != js.OpenBraceToken:
		return open
	case open[last] == inClassHead:
		return append(open[:last], inClass)
	case previous == js.ImportToken:
		return append(open, inImport)
	case previous == js.ExportToken:
		return append(open, inExport)
	case isOneOf(previous, js.CloseParenToken, js.ArrowToken, js.SemicolonToken, js.OpenBraceToken, js.CloseBraceToken,
		js.ElseToken, js.TryToken, js.CatchToken, js.FinallyToken, js.DoToken, js.StaticToken):
		return append(open, inBlock)
	default:
		return append(open, inObject)
	}
}

// endsValue reports whether a slash after this token divides. Otherwise it begins a regular expression.
func endsValue(kind js.TokenType) bool {
	return js.IsIdentifier(kind) || js.IsNumeric(kind) || isOneOf(kind,
		js.CloseParenToken, js.CloseBracketToken, js.StringToken, js.TemplateToken, js.TemplateEndToken, js.RegExpToken,
		js.PrivateIdentifierToken, js.ThisToken, js.NullToken, js.TrueToken, js.FalseToken, js.IncrToken, js.DecrToken)
}

func startsMember(previous js.TokenType, within nesting) bool {
	if within == inClass {
		return isOneOf(previous, js.OpenBraceToken, js.CloseBraceToken, js.SemicolonToken, js.StaticToken, js.AsyncToken)
	}
	return (within == inObject || within == inImport || within == inExport) &&
		isOneOf(previous, js.OpenBraceToken, js.CommaToken, js.GetToken, js.SetToken, js.AsyncToken)
}

// useOf reports whether a token mentions a short variable.
func useOf(previous js.TokenType, t token, next js.TokenType, within nesting) (_ use, ok bool) {
	if t.kind != js.IdentifierToken || len(t.text) > longestShortName || slices.Contains(builtIns, t.text) {
		return use{}, false
	}
	isMember := startsMember(previous, within)
	switch {
	case within == inClass:
		return use{name: t.text}, !isMember && !endsValue(previous) // a line's end may stand for a semicolon
	case isMember && isOneOf(next, js.CommaToken, js.CloseBraceToken, js.EqToken):
		return use{name: t.text, key: t.text, within: within}, true
	case within == inExport:
		return use{name: t.text}, isMember
	default:
		isLabel := previous == js.OpenBraceToken && next == js.ColonToken
		return use{name: t.text}, !isMember && !isLabel
	}
}

func mayDeclare(previous, next js.TokenType) bool {
	return isOneOf(previous, js.FunctionToken, js.MulToken) ||
		!isOneOf(next, js.OpenParenToken, js.OpenBracketToken, js.DotToken, js.OptChainToken, js.TemplateToken, js.TemplateStartToken)
}

// spelled returns the use's text, given that of its variable.
func (u use) spelled(variable string) string {
	switch {
	case u.key == "":
		return variable
	case u.key == u.name:
		return u.key
	case u.within == inImport:
		return u.key + " as " + variable
	case u.within == inExport:
		return variable + " as " + u.key
	default:
		return u.key + ":" + variable
	}
}
