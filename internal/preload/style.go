package preload

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/css"
)

// styleImports returns the @imports of a style sheet. They count only before its first other rule.
func styleImports(sheet []byte) (imports []reference) {
	// The lexer writes past the end of a slice that has room there.
	lexer := css.NewLexer(parse.NewInputBytes(slices.Clip(bytes.TrimPrefix(sheet, []byte("\ufeff")))))
	var rule string // the at-keyword of the statement being read
	var ref reference
	for len(imports) < maxReferences {
		switch token, text := lexer.Next(); {
		case token == css.WhitespaceToken, token == css.CommentToken, token == css.CDOToken, token == css.CDCToken:
		case token == css.SemicolonToken, token == css.ErrorToken:
			if ref.address != "" && !strings.Contains(ref.address, `\`) {
				imports = append(imports, ref)
			}
			if token == css.ErrorToken {
				return imports
			}
			rule, ref = "", reference{}
		case token == css.LeftBraceToken, rule == "" && token != css.AtKeywordToken:
			return imports
		case rule == "":
			rule = strings.ToLower(string(text))
		case rule != "@import":
		case ref.address == "":
			if token == css.URLToken {
				text = bytes.TrimSpace(bytes.TrimSuffix(text[len("url("):], []byte(")")))
			} else if token != css.StringToken {
				return imports
			}
			ref = reference{address: strings.Trim(string(text), `"'`), kind: style}
		case !bytes.HasPrefix(text, []byte("layer")) && (token == css.FunctionToken || token == css.LeftParenthesisToken || isMedium(text)):
			ref.noPreload = true
		}
	}
	return imports
}

func isMedium(word []byte) bool {
	return bytes.EqualFold(word, []byte("print")) || bytes.EqualFold(word, []byte("not"))
}
