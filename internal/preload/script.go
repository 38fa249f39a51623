package preload

import (
	"bytes"
	"slices"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// scriptImports returns a module's static imports and re-exports. It takes tokens
// and builds no tree, so any script costs only time in proportion to its size.
func scriptImports(code []byte) (imports []reference) {
	afterImport := false
	for s := newScanner(code); s.next() && len(imports) < maxReferences; {
		if afterImport && s.token == js.WithToken {
			imports[len(imports)-1].kind = data
		}
		afterImport = s.isSpecifier() && !bytes.Contains(s.text, []byte(`\`))
		if afterImport {
			imports = append(imports, reference{address: string(s.text[1 : len(s.text)-1]), kind: module, isSpecifier: true, cors: true})
		}
	}
	return imports
}

// scanner gives a script's tokens, without blanks and comments. A keyword that
// names a property is an identifier.
type scanner struct {
	input *parse.Input
	lexer *js.Lexer

	token, previous js.TokenType
	text            []byte // a part of input

	open           []bracket
	afterCondition bool // the token closes the head of an if, a for or a while
	isLost         bool // a slash was taken for the start of a regular expression that has no end
}

// bracket is one that has yet to be closed.
type bracket struct {
	closer      js.TokenType
	isCondition bool
}

// newScanner works on a copy of code.
func newScanner(code []byte) *scanner {
	input := parse.NewInputBytes(slices.Clip(code)) // with no room for its final NUL, it copies
	if bytes.HasPrefix(code, []byte("#!")) {
		copy(input.Bytes(), "//")
	}
	return &scanner{input: input, lexer: js.NewLexer(input), token: js.SemicolonToken}
}

// next reports false at the end, and at a token that no script can have there.
func (s *scanner) next() bool {
	s.previous = s.token
	for blank := true; blank; {
		s.token, s.text = s.lexer.Next()
		blank = s.token == js.WhitespaceToken || s.token == js.LineTerminatorToken ||
			s.token == js.CommentToken || s.token == js.CommentLineTerminatorToken
	}
	afterCondition := s.afterCondition
	s.afterCondition = false
	if js.IsIdentifierName(s.token) && (s.previous == js.DotToken || s.previous == js.OptChainToken) {
		s.token = js.IdentifierToken
	}

	switch s.token {
	case js.DivToken, js.DivEqToken:
		if afterCondition || !endsValue(s.previous) {
			s.token, s.text = s.lexer.RegExp()
			s.isLost = s.token == js.ErrorToken
		}
	case js.OpenParenToken:
		s.open = append(s.open, bracket{js.CloseParenToken, s.previous == js.IfToken || s.previous == js.ForToken || s.previous == js.WhileToken})
	case js.OpenBracketToken:
		s.open = append(s.open, bracket{closer: js.CloseBracketToken})
	case js.OpenBraceToken:
		s.open = append(s.open, bracket{closer: js.CloseBraceToken})
	case js.TemplateStartToken:
		s.open = append(s.open, bracket{closer: js.TemplateEndToken})
	case js.CloseParenToken, js.CloseBracketToken, js.CloseBraceToken, js.TemplateEndToken:
		last := len(s.open) - 1
		if last < 0 || s.open[last].closer != s.token {
			return false
		}
		s.afterCondition, s.open = s.open[last].isCondition, s.open[:last]
	}
	return s.token != js.ErrorToken
}

// endsValue reports a token after which a slash divides. After a brace that is
// possible too, but no one divides an object or a function.
func endsValue(token js.TokenType) bool {
	switch token {
	case js.StringToken, js.RegExpToken, js.TemplateToken, js.TemplateEndToken, js.PrivateIdentifierToken,
		js.CloseParenToken, js.CloseBracketToken, js.IncrToken, js.DecrToken,
		js.ThisToken, js.NullToken, js.TrueToken, js.FalseToken:
		return true
	}
	return js.IsIdentifier(token) || js.IsNumeric(token)
}

// isSpecifier reports the string of an import statement or a re-export.
func (s *scanner) isSpecifier() bool {
	return s.token == js.StringToken && len(s.open) == 0 && (s.previous == js.ImportToken || s.previous == js.FromToken)
}
