package preload

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The parser takes memory for each name in each scope around it, and has no limit
// of its own on that or on its recursion. A script beyond these is not checked.
// They leave room for what people write by hand, where syntax errors are.
const (
	maxCheckedBytes = 1 << 20
	maxScriptCost   = 1 << 20
	maxCheckCost    = 16 * maxScriptCost // of all the scripts of a page
)

// mayBeValid matches what the parser also says of some scripts that browsers run.
var mayBeValid = regexp.MustCompile(`^too many nested|has already been declared$|^unexpected (=> in expression|function in statement|await in binding|in in for)`)

// syntaxError is why a browser would not run a script.
type syntaxError struct {
	line    int
	message string
}

// checkSyntax returns a script's first syntax error, if it can tell, and what the check has cost.
func checkSyntax(code []byte, k kind) (_ *syntaxError, cost int) {
	if len(code) > maxCheckedBytes {
		return nil, 0
	}
	if k == classic { // a module is always UTF-8
		code, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), code)
	}
	simple, cost, importAt := simplify(code)
	if simple == nil {
		return nil, len(code)
	}
	if k == classic && importAt >= 0 {
		line, _, _ := parse.Position(bytes.NewReader(simple), importAt)
		return &syntaxError{line, `import and export need <script type="module">`}, cost
	}
	_, err := js.Parse(parse.NewInputBytes(simple), js.Options{})
	if failure, ok := errors.AsType[*parse.Error](err); ok && !mayBeValid.MatchString(failure.Message) {
		return &syntaxError{failure.Line, failure.Message}, cost
	}
	return nil, cost
}

// simplify returns a script with the same lines and the same errors, that is safe to parse, or nil.
// It has no slash but in comments and strings, so the parser finds the very tokens whose cost was counted.
// importAt is the offset of the first import or export statement, or -1.
func simplify(code []byte) (simple []byte, cost, importAt int) {
	s := newScanner(code)
	importAt = -1
	var scopes scopeCounter
	afterSpecifier, inAttributes := false, false
	for s.next() {
		cost += scopes.cost(s)
		if cost > maxScriptCost || s.isTooNew() {
			return nil, 0, -1
		}
		if importAt < 0 && len(s.open) == 0 && (s.isSpecifier() || s.token == js.ExportToken) {
			importAt = s.input.Offset()
		}
		inAttributes = inAttributes || afterSpecifier && s.token == js.WithToken
		afterSpecifier = s.isSpecifier()
		switch {
		case inAttributes && s.token == js.TemplateStartToken:
			return nil, 0, -1
		case inAttributes: // the parser does not know them
			inAttributes = s.token != js.CloseBraceToken
			overwrite(s.text, "")
		case s.token == js.RegExpToken:
			overwrite(s.text, `""`)
		case s.token == js.DivToken, s.token == js.DivEqToken:
			s.text[0] = '%'
		}
	}
	if s.isLost {
		return nil, 0, -1
	}
	return s.input.Bytes()[:min(s.input.Offset(), s.input.Len())], cost + len(code)/8, importAt
}

// overwrite fills a token with text and then blanks.
func overwrite(token []byte, text string) {
	for i := copy(token, text); i < len(token); i++ {
		token[i] = ' '
	}
}

// isTooNew reports syntax that browsers have and the parser lacks: using, import defer and import source.
func (s *scanner) isTooNew() bool {
	return s.token == js.IdentifierToken && (string(s.text) == "using" && s.previous != js.DotToken ||
		s.previous == js.ImportToken && (string(s.text) == "defer" || string(s.text) == "source"))
}

// scopeCounter overestimates how many scopes are around a token. Brackets open
// some, and so do an arrow, up to the next comma, and a for, whose end it does not look for.
type scopeCounter struct {
	levels []scopeLevel // by depth of brackets
	total  int
}

type scopeLevel struct{ arrows, loops int }

// cost returns what the scanner's token may cost the parser.
func (c *scopeCounter) cost(s *scanner) int {
	depth := len(s.open)
	if last := len(c.levels) - 1; last > depth {
		c.total -= c.levels[last].arrows + c.levels[last].loops
		c.levels = c.levels[:last]
	}
	isOpener := len(c.levels) <= depth
	for len(c.levels) <= depth {
		c.levels = append(c.levels, scopeLevel{})
	}
	switch level := &c.levels[depth]; s.token {
	case js.ArrowToken:
		level.arrows++
		c.total++
	case js.ForToken:
		level.loops++
		c.total++
	case js.CommaToken, js.SemicolonToken:
		c.total -= level.arrows
		level.arrows = 0
	}
	if isOpener || js.IsIdentifier(s.token) && s.previous != js.DotToken {
		return depth + c.total
	}
	return 0
}
