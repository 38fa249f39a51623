package docs_test

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestDocsLinkOnlyToWhatExists(t *testing.T) {
	t.Parallel()
	pages := readManual(t)
	inReadme := map[string]bool{"../README.md": true}
	for path, page := range pages {
		for _, link := range page.links {
			address, err := url.Parse(link)
			must(t, err)
			if address.IsAbs() {
				continue
			}
			target := path
			if address.Path != "" {
				target = filepath.Join(filepath.Dir(path), address.Path)
			}
			inReadme[target] = inReadme[target] || path == "../README.md"
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", path, link, err)
			} else if address.Fragment != "" && !slices.Contains(pages[target].anchors, address.Fragment) {
				t.Errorf("%s links to %s, whose headings are %q", path, link, pages[target].anchors)
			}
		}
	}
	for path := range pages {
		if !inReadme[path] {
			t.Errorf("the README does not link to %s", path)
		}
	}
}
