// These tests hold the manual to the code.
package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// manualPage is a Markdown file, as GitHub reads it.
type manualPage struct {
	source         string
	blocks         []codeBlock
	links, anchors []string
}

type codeBlock struct{ language, code string }

var notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

func readManualPage(t *testing.T, path string) manualPage {
	t.Helper()
	source, err := os.ReadFile(path)
	must(t, err)
	page := manualPage{source: string(source)}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	must(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.FencedCodeBlock:
			page.blocks = append(page.blocks, codeBlock{string(node.Language(source)), string(node.Lines().Value(source))})
		case *ast.CodeBlock:
			page.blocks = append(page.blocks, codeBlock{"", string(node.Lines().Value(source))})
		case *ast.Link:
			page.links = append(page.links, string(node.Destination))
		case *ast.Image:
			page.links = append(page.links, string(node.Destination))
		case *ast.Heading:
			title := notInAnchors.ReplaceAllString(strings.ToLower(string(node.Lines().Value(source))), "")
			page.anchors = append(page.anchors, strings.ReplaceAll(title, " ", "-"))
		}
		return ast.WalkContinue, nil
	}))
	return page
}

// code returns the page's blocks in one language.
func (p manualPage) code(language string) (found []string) {
	for _, block := range p.blocks {
		if block.language == language {
			found = append(found, block.code)
		}
	}
	return found
}

// readManual returns every page by its path.
func readManual(t *testing.T) map[string]manualPage {
	t.Helper()
	pages := map[string]manualPage{}
	for _, pattern := range []string{"../*.md", "../docs/*.md", "../examples/*.md"} {
		paths, _ := filepath.Glob(pattern) // the patterns are valid
		if len(paths) == 0 {
			t.Fatalf("there is no %s", pattern)
		}
		for _, path := range paths {
			pages[path] = readManualPage(t, path)
		}
	}
	return pages
}

// quotedMessage matches a table's first cell. A message of Caddy's own has a note after it.
var quotedMessage = regexp.MustCompile("(?m)^\\| `([^`]+)` \\|")

func TestDocsQuoteRealMessages(t *testing.T) {
	t.Parallel()
	var source strings.Builder
	must(t, filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if slices.Contains([]string{".git", ".cache", "node_modules", "integration"}, entry.Name()) && entry.IsDir() {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".ts") || strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			content, err := os.ReadFile(path)
			source.Write(content)
			return err
		}
		return nil
	}))
	messages := quotedMessage.FindAllStringSubmatch(readManualPage(t, "../docs/troubleshooting.md").source, -1)
	if len(messages) == 0 {
		t.Fatal("troubleshooting.md quotes no message")
	}
	for _, message := range messages {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(message[1]), "…", `\S+`)
		if !regexp.MustCompile(pattern).MatchString(source.String()) {
			t.Errorf("nothing says %q", message[1])
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
