package normalize

import (
	"io"
	"sync"

	"golang.org/x/net/html"
)

// tokenizer is an html.Tokenizer that is used again, since its buffer costs
// more than reading a usual head does. It has no Reset, so a copy of it as it
// was made stands in for one.
type tokenizer struct {
	html.Tokenizer
	unused html.Tokenizer
	source struct{ io.Reader }
}

var tokenizers = sync.Pool{New: func() any {
	z := new(tokenizer)
	z.unused = *html.NewTokenizer(&z.source)
	return z
}}

func newTokenizer(source io.Reader) *tokenizer {
	z := tokenizers.Get().(*tokenizer)
	z.Tokenizer, z.source.Reader = z.unused, source
	return z
}

func (z *tokenizer) release() {
	z.Tokenizer, z.source.Reader = z.unused, nil
	tokenizers.Put(z)
}
