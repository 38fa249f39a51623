package docs_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryGuaranteeNamesTestsThatExist(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/security.md")
	must(t, err)
	_, guarantees, _ := strings.Cut(string(page), "\n## Guarantees\n")
	guarantees, _, _ = strings.Cut(guarantees, "\n## ")
	rows := regexp.MustCompile(`(?m)^\| (.+) \| (.+) \|$`).FindAllStringSubmatch(guarantees, -1)
	if len(rows) == 0 {
		t.Fatal("the page has no guarantees")
	}
	citation := regexp.MustCompile("(?:control: |([\\w/-]+): )?`([^`]+)`")
	for _, row := range rows {
		cited := citation.FindAllStringSubmatch(row[2], -1)
		if len(cited) == 0 && row[2] != "Test" {
			t.Errorf("%q names no test", row[1])
		}
		var file string
		for _, c := range cited {
			if c[1] != "" {
				file = c[1]
			}
			path, declaration := "browser/"+file+".test.mjs", "test\\(\\s*[\"`]"+regexp.QuoteMeta(c[2])+"[\"`]"
			if strings.HasPrefix(c[2], "Test") {
				path, declaration = file+"_test.go", `func `+c[2]+`\(`
			}
			if !strings.Contains(file, "/") {
				path = "integration/" + path
			}
			if source, err := os.ReadFile("../" + path); err != nil || !regexp.MustCompile(declaration).Match(source) {
				t.Errorf("%s has no test %q", path, c[2])
			}
		}
	}
}
