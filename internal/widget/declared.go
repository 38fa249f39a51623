package widget

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxDeclaredText = 200

// Declared are the permissions of a host application's own API, each with the
// words that an approver is shown.
type Declared map[Permission]string

// CheckDeclaration refuses a name that a host cannot have, and words that a prompt cannot show.
func CheckDeclaration(name Permission, text string) error {
	switch {
	case name.IsBuiltIn():
		return fmt.Errorf("the permission %.80q is built in, and its meaning cannot be changed; give yours another name", name)
	case !hostPermissionForm.MatchString(string(name)):
		return fmt.Errorf("%.80q is not a permission's name; write %s", name, hostPermissionUsage)
	case strings.TrimSpace(text) == "" || utf8.RuneCountInString(text) > maxDeclaredText || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return fmt.Errorf("the permission %s needs words for the prompt; write one line of at most %d characters, in UTF-8", name, maxDeclaredText)
	}
	return nil
}

// Text is [Permission.Text], with the host's words for a permission that it has declared.
func (d Declared) Text(p Permission) string {
	if text, ok := d[p]; ok {
		return text
	}
	return p.Text()
}

// CheckDeclared refuses the first permission that is neither built in nor declared.
func CheckDeclared[S ~string](d Declared, asked []S) error {
	for _, name := range asked {
		if p := Permission(name); !p.IsBuiltIn() && d[p] == "" {
			return fmt.Errorf(`it asks for the permission %s, which this host has not declared; correct or remove it in %s, or add permission %[1]s "<what it allows>" to widget_approval`, p, ManifestName)
		}
	}
	return nil
}
