package main

import (
	"errors"
	"fmt"
	"html"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const largest = 1 << 20

// file is what a trial serves.
type file struct{ name, content string }

func (f file) isPage() bool { return filepath.Ext(f.name) == ".html" }

// destination is what a browser says that it wants the file for.
func (f file) destination() string {
	return map[string]string{".html": "iframe", ".js": "script", ".jpg": "image"}[filepath.Ext(f.name)]
}

// texts are real ones, which come with Go.
type texts struct {
	prose  string // the language's specification, then the source of net/http
	script string // the minified bundle of the trace viewer
}

func readTexts() (t texts, _ error) {
	out, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return t, fmt.Errorf("go env GOROOT: %w", err)
	}
	read := func(pattern string) (all string) {
		names, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(out)), pattern))
		for _, name := range names {
			content, _ := os.ReadFile(name) // too little text is reported below
			all += string(content)
		}
		return all
	}
	t.prose = read("doc/go_spec.html") + "<pre>" + html.EscapeString(read("src/net/http/*.go"))
	_, t.script, _ = strings.Cut(read("src/internal/trace/traceviewer/static/trace_viewer_full.html"), "'use strict';")
	if min(len(t.prose), len(t.script)) < largest {
		return t, errors.New("GOROOT lacks the specification, net/http or the trace viewer; use a Go release from go.dev")
	}
	return t, nil
}

func (t texts) page(size int) file {
	const top, bottom = `<!doctype html><html lang="en"><head><meta charset="utf-8"><title>Page</title></head><body>`, "</body></html>"
	return file{"index.html", top + t.prose[:size-len(top)-len(bottom)] + bottom}
}

func (t texts) bundle(size int) file { return file{"app.js", t.script[:size]} }

// image does not compress.
func image(size int) file {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it never fails
	return file{"photo.jpg", string(content)}
}
