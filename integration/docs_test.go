package integration_test

import (
	"crypto/sha256"
	"fmt"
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

var (
	handlerJSON      = regexp.MustCompile(`^\{\s*"handler"`)
	directiveAtStart = regexp.MustCompile(`(?m)^\s*(remote_components|scf_origin|widget_approval|widget_console)( [^ \n]+)? \{$`)
	dnsProvider      = regexp.MustCompile(`(?m)^\s*dns .*$`)
)

// withoutPlugins puts Caddy's own authority in place of a DNS challenge.
func withoutPlugins(caddyfile string) string {
	return dnsProvider.ReplaceAllString(caddyfile, "issuer internal")
}

// digestVariables are those that the manual's Caddyfiles read.
var digestVariables = []string{
	"DATABASE_URL=postgres://caddy@db.example/caddy",
	fmt.Sprintf("REVIEWER_SHA256=%x", sha256.Sum256([]byte(reviewerToken))),
	fmt.Sprintf("CI_SHA256=%x", sha256.Sum256([]byte(ciToken))),
	fmt.Sprintf("HOST_SHA256=%x", sha256.Sum256([]byte(hostToken))),
}

func TestDocsHaveOnlyValidConfigs(t *testing.T) {
	t.Parallel()
	for path, page := range readManual(t) {
		for i, block := range page.blocks {
			name := fmt.Sprint(filepath.Base(path), "#", i+1)
			isHandler := block.language == "json" && handlerJSON.MatchString(block.code)
			if block.language != "caddyfile" && !isHandler {
				if directiveAtStart.MatchString(block.code) && !strings.Contains(block.code, "[<matcher>]") {
					t.Errorf("%s is a Caddyfile; mark it as caddyfile, so that it is validated", name)
				}
				continue
			}
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				s := newServer(t)
				s.env = digestVariables
				config := withoutPlugins(block.code)
				if isHandler {
					// A console is valid only with a gate on another origin.
					gate := fmt.Sprintf(`"gate": {"listen": [%q], "routes": [{"handle": [{"handler": "widget_approval"}]}]}, `, loopback(s.httpsPort))
					if config = s.jsonConfig(block.code); strings.Contains(block.code, `"widget_console"`) {
						config = strings.Replace(config, `"servers": {`, `"servers": {`+gate, 1)
					}
				}
				s.mustRun("validate", "--config", s.configFile(config))
			})
		}
	}
}

var settingsInRefusal = regexp.MustCompile(`use one of ([a-z_, ]+), at `)

func TestDocsNameEachSetting(t *testing.T) {
	t.Parallel()
	reference := readManualPage(t, "../docs/directives.md")
	policySettings := readManualPage(t, "../docs/policy.md").source
	for _, directive := range []string{"remote_components", "scf_origin", "widget_approval", "widget_console"} {
		s := newServer(t)
		refusal, _ := s.run("adapt", "--config", s.configFile(s.site(directive+" {\nno_such_setting\n}")))
		settings := settingsInRefusal.FindStringSubmatch(refusal)
		i := slices.IndexFunc(reference.blocks, func(b codeBlock) bool { return strings.HasPrefix(b.code, directive+" ") })
		if settings == nil || i < 0 {
			t.Fatalf("%s has no syntax in directives.md, or its refusal lists no settings: %s", directive, refusal)
		}
		syntax := reference.blocks[i].code
		for setting := range strings.SplitSeq(settings[1], ", ") {
			inPolicy := strings.Contains(syntax, "<policy>") && strings.Contains(policySettings, "\n| `"+setting)
			if !inPolicy && !strings.Contains(syntax, "\n\t"+setting) {
				t.Errorf("directives.md lacks %s in %s", setting, directive)
			}
		}
	}
}

func TestDocsListTheModulesOfABuild(t *testing.T) {
	t.Parallel()
	const command = "list-modules --skip-standard"
	modules, _, _ := strings.Cut(strings.TrimSpace(newServer(t).mustRun(strings.Fields(command)...)), "\n\n")
	if want := "$ ./caddy " + command + "\n" + modules + "\n"; !slices.Contains(readManualPage(t, "../xcaddy.md").code(""), want) {
		t.Errorf("xcaddy.md lacks the block:\n%s", want)
	}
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
