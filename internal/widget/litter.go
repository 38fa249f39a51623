package widget

import (
	"regexp"
	"strings"
)

var (
	// private is where tools keep credentials, or all that a project has ever held.
	private = regexp.MustCompile(`^(?i)\.(git|hg|svn|jj|ssh|aws|netrc|npmrc|git-credentials|env|envrc|env\..+)$`)

	envTemplate = regexp.MustCompile(`^(?i)\.env\.(example|sample|template)$`)

	// litter is what else tools leave in a folder, unasked.
	litter = regexp.MustCompile(`^(\.DS_Store|Thumbs\.db|desktop\.ini|__MACOSX|\.idea|\.vscode|\._.*|.*~|.*\.swp)$`)
)

// PrivateIn returns the start of path that may hold secrets, going by its name, if any does.
func PrivateIn(path string) string { return startOf(path, isPrivate) }

// LitterIn returns the start of path that is litter, private or not, if any is.
func LitterIn(path string) string {
	return startOf(path, func(name string) bool { return isPrivate(name) || litter.MatchString(name) })
}

func isPrivate(name string) bool { return private.MatchString(name) && !envTemplate.MatchString(name) }

func startOf(path string, matches func(name string) bool) string {
	names := strings.Split(path, "/")
	for i, name := range names {
		if matches(name) {
			return strings.Join(names[:i+1], "/")
		}
	}
	return ""
}
