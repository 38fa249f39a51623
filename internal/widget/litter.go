package widget

import (
	"slices"
	"strings"
)

// litter is what tools leave in a folder, unasked.
var litter = []string{".DS_Store", "Thumbs.db", "desktop.ini", "__MACOSX", ".git", ".hg", ".svn", ".idea", ".vscode", ".env"}

// LitterIn returns the start of path that is litter, if any is.
func LitterIn(path string) string {
	names := strings.Split(path, "/")
	for i, name := range names {
		if slices.Contains(litter, name) || strings.HasPrefix(name, "._") || strings.HasSuffix(name, "~") || strings.HasSuffix(name, ".swp") {
			return strings.Join(names[:i+1], "/")
		}
	}
	return ""
}
