package widgets_test

import (
	"flag"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The property repeats exactly, unless the command line gives another seed.
func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
}

// Bytes at random seldom spell a setting, so this edits the golden files' blocks word by word.
// An edited block is refused with a line number or adapts, and then no word more is ever ignored.
func TestEditedBlockNamesALineOrIgnoresNoWord(t *testing.T) {
	ourBlock := regexp.MustCompile(`(?ms)^\t((?:remote_components|scf_origin|widget_\w+) \{)\n(.*?)\n\t\}$`)
	var blocks [][]string
	words := []string{`""`, "*", "-1", "0", "\n", "\n", "\n"}
	paths, _ := filepath.Glob("testdata/caddyfile/*.Caddyfile")
	for _, path := range paths {
		for _, match := range ourBlock.FindAllStringSubmatch(readText(t, path), -1) {
			body := regexp.MustCompile(`"[^"]*"|\S+|\n`).FindAllString(match[2], -1)
			blocks, words = append(blocks, append([]string{match[1]}, body...)), append(words, body...)
		}
	}
	isBrace := func(word string) bool { return word == "{" || word == "}" } // Caddy's own errors for those have no line
	words = slices.DeleteFunc(words, isBrace)

	rapid.Check(t, func(t *rapid.T) {
		chosen := rapid.SampledFrom(blocks).Draw(t, "block")
		body := slices.Clone(chosen[1:])
		for range rapid.IntRange(1, 3).Draw(t, "edits") {
			from := rapid.IntRange(0, len(body)).Draw(t, "from")
			to := min(from+rapid.IntRange(0, 3).Draw(t, "removed"), len(body))
			if !slices.ContainsFunc(body[max(from-1, 0):min(to+1, len(body))], isBrace) {
				body = slices.Replace(body, from, to, rapid.SliceOfN(rapid.SampledFrom(words), 0, 3).Draw(t, "added")...)
			}
		}
		textOf := func(body []string) string { return inSite(chosen[0], strings.Join(body, " "), "}") }
		config, err := adapt("Caddyfile", textOf(body))
		if err != nil {
			if !strings.Contains(err.Error(), "Caddyfile:") {
				t.Fatalf("the error names no line: %v, in:\n%s", err, textOf(body))
			}
			return
		}
		longer := textOf(slices.Insert(body, rapid.IntRange(0, len(body)).Draw(t, "place"), "stray"))
		if other, _ := adapt("Caddyfile", longer); other == config {
			t.Fatalf("the word stray is ignored in:\n%s", longer)
		}
	})
}
