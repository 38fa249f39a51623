package main

import (
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// makePage returns size bytes of HTML that compress as real text does: the Go
// specification, and after that the source of net/http. Both come with Go.
func makePage(size int) (string, error) {
	const top, bottom = `<!doctype html><html lang="en"><head><meta charset="utf-8"><title>Page</title></head><body>`, "</body></html>"
	out, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return "", fmt.Errorf("go env GOROOT: %w", err)
	}
	goroot := strings.TrimSpace(string(out))
	sources, _ := filepath.Glob(filepath.Join(goroot, "src/net/http/*.go")) // too little text is reported below

	page := top
	for _, name := range append([]string{filepath.Join(goroot, "doc/go_spec.html")}, sources...) {
		text, err := os.ReadFile(name)
		if err != nil {
			return "", err
		}
		if filepath.Ext(name) == ".go" {
			page += "<pre>" + html.EscapeString(string(text)) + "</pre>"
		} else {
			page += string(text)
		}
		if len(page) >= size {
			return page[:size-len(bottom)] + bottom, nil
		}
	}
	return "", fmt.Errorf("there are only %d bytes of text", len(page))
}
