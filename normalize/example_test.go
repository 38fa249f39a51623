package normalize_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/caddywidgets/caddy-widgets/normalize"
)

func ExampleBytes() {
	page, charset, err := normalize.Bytes([]byte("<p>Hello</p>"), normalize.Options{
		Runtime: normalize.RuntimeAt("/rc-runtime.js"),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n%s\n", charset, page)
	// Output:
	// utf-8
	// <!doctype html><script src="/rc-runtime.js"></script><p>Hello</p>
}

func ExampleOpen() {
	upstream := strings.NewReader(`<html lang="fr"><head><meta charset="latin1"></head><body>Salut`)
	page, err := normalize.Open(upstream, normalize.Options{
		Runtime: normalize.RuntimeAt("/rc-runtime.js"),
		Nonce:   "abc",
		Live:    true,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("Content-Type: text/html; charset=" + page.Charset)
	if _, err := page.WriteTo(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Content-Type: text/html; charset=windows-1252
	// <!doctype html><html lang="fr"><head><script src="/rc-runtime.js" nonce="abc"></script><meta charset="latin1"></head><body>Salut
}

func ExampleInlineRuntime() {
	runtime, err := normalize.InlineRuntime("start()")
	if err != nil {
		log.Fatal(err)
	}
	page, _, err := normalize.Bytes([]byte("<p>Hello</p>"), normalize.Options{Runtime: runtime})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", page)
	// Output: <!doctype html><script>start()</script><p>Hello</p>
}
