package normalize

import (
	"strings"
	"testing"
)

// The cost that this avoids allocates nothing, so it cannot be counted from outside.
func TestATokenizerIsNotReusedAfterAHugeTag(t *testing.T) {
	page := "<html" + strings.Repeat(" a", readSize) + "><html a><html b>"
	s := &scanner{in: &input{src: strings.NewReader(page)}, limit: len(page)}
	var tokenizers []any
	for s.skipBlanks(); s.skip(); s.skipBlanks() {
		tokenizers = append(tokenizers, s.tokenizer)
	}
	if len(tokenizers) != 3 || tokenizers[0] == tokenizers[1] || tokenizers[1] != tokenizers[2] {
		t.Errorf("want one tokenizer for the huge tag and one for the two others; %d tags were read", len(tokenizers))
	}
}
