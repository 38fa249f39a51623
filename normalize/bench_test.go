package normalize_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/normalize"
)

// BenchmarkPage shows that only Bytes, which copies, takes longer for a longer page.
func BenchmarkPage(b *testing.B) {
	const head, line = "<!doctype html><html lang=en><head><title>Page</title><meta charset=utf-8></head>", "<p>Some <b>text</b>.\n"
	for _, size := range []int{2 << 10, 1 << 20} {
		page := []byte(head + strings.Repeat(line, size/len(line)))
		run := func(name string, normalizes func() bool) {
			b.Run(fmt.Sprintf("%s/%dKB", name, size>>10), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if !normalizes() {
						b.Fatal("the page was refused")
					}
				}
			})
		}
		run("Peek", func() bool { _, ok := normalize.Peek(page, true, byURL); return ok })
		run("Open", func() bool { _, err := normalize.Open(bytes.NewReader(page), byURL); return err == nil })
		run("Bytes", func() bool { _, _, err := normalize.Bytes(page, byURL); return err == nil })
		run("copy alone", func() bool { return len(bytes.Clone(page)) > 0 })
	}
}
