package normalize_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/caddywidgets/caddy-widgets/normalize"
)

// TestMain fixes rapid's seed. Pass -rapid.seed=0 for a random one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var markup = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	" ", "\r\n", "\x00", "a", "é", "&#13;", "&#32", "&amp;", bom, `"`, "'", "=", "/", "<", ">", "-",
	"<!--", "-->", "--!>", "<!-- a -->", "<!", "<?xml?>", "</", "<!doctype html>", "<!DOCTYPE a PUBLIC 'b'>",
	"<html>", "<html a=b>", "<html ", "<head>", "<HEAD c=d>", "<head ", "</head>", "</html>", "</p>", "</br>",
	"<body e=f>", "<header>", "<frameset>", "<p>", "<table>", "<template>", "<title>", "</title>",
	"<script>", "</script>", "<noscript>", "</noscript>", "<link>", tag, latinMeta, jisMeta, jisAZo, latinCafe,
}), 0, 12), func(parts []string) string { return strings.Join(parts, "") })

var options = rapid.Custom(func(t *rapid.T) normalize.Options {
	return normalize.Options{
		Runtime: rapid.SampledFrom([]normalize.Runtime{byURL.Runtime, inline(t, "a<b"), {}}).Draw(t, "runtime"),
		Nonce:   rapid.SampledFrom([]string{"", "n"}).Draw(t, "nonce"),
		Charset: rapid.SampledFrom([]string{"", "", "shift_jis", "utf-16be"}).Draw(t, "charset"),
		Live:    rapid.Bool().Draw(t, "live"),
	}
})

func TestAnyMarkupKeepsItsDOM(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkDOM(t, markup.Draw(t, "page"))
	})
}

func TestAnyMarkupIsStableUnderChunkingAndRepetition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src, opts := markup.Draw(t, "page"), options.Draw(t, "options")
		checkChunking(t, src, opts, everyOffset(src)...)
		checkIdempotent(t, src, opts)
	})
}

func FuzzPrologue(f *testing.F) {
	for _, tc := range prologues {
		f.Add(tc.src)
	}
	for _, tc := range encodings {
		if len(tc.src) < 200 {
			f.Add(tc.src)
		}
	}
	f.Fuzz(func(t *testing.T, src string) {
		checkDOM(t, src)
		for _, opts := range []normalize.Options{byURL, live} {
			checkChunking(t, src, opts, len(src)/2)
			checkIdempotent(t, src, opts)
		}
	})
}
