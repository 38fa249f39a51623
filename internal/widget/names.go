package widget

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Resolve returns the path of the file that is meant by path. macOS may store é as
// an e and an accent, while a page names it as one character, or the reverse. An
// exact match wins, and path comes back unchanged unless just one file has its letters.
func Resolve(sorted []File, path string) string {
	if !MayDifferInForm(path) || contains(sorted, path) {
		return path
	}
	wanted, found := norm.NFC.String(path), ""
	for _, file := range sorted {
		if norm.NFC.String(file.Path) != wanted {
			continue
		}
		if found != "" {
			return path
		}
		found = file.Path
	}
	return cmp.Or(found, path)
}

// MayDifferInForm reports whether [Resolve] could change path.
func MayDifferInForm(path string) bool {
	return len(path) <= 3*MaxPathBytes && utf8.RuneCountInString(path) != len(path) // decomposing at most triples a length
}

// CheckNames refuses names that the format allows, but that would mislead: paths
// that differ only in Unicode's form, and control characters in text that is shown
// on one line. Like [CheckSecrets], it does not stop a package that is already approved.
func (p *Package) CheckNames() error {
	seen := make(map[string]string, len(p.Files))
	for _, file := range p.Files {
		composed := norm.NFC.String(file.Path)
		if other, taken := seen[composed]; taken {
			return fmt.Errorf("%+q and %+q are one name, written in two ways; keep one", other, file.Path)
		}
		seen[composed] = file.Path
	}
	return inField(ManifestName, p.Manifest.checkLines())
}

func (m *Manifest) checkLines() (err error) {
	check := func(text, field string, index ...any) {
		if i := strings.IndexFunc(text, isControl); i >= 0 && err == nil {
			r, _ := utf8.DecodeRuneInString(text[i:])
			err = fmt.Errorf("%s: it has the control character %+q; write one line of plain text", fmt.Sprintf(field, index...), r)
		}
	}
	check(m.Name, "name")
	check(m.Author, "author")
	for i, pane := range m.Contributes.Panes {
		check(pane.Label, "contributes.panes[%d].label", i)
	}
	for i, command := range m.Contributes.Commands {
		check(command.ID, "contributes.commands[%d].id", i)
		check(command.Title, "contributes.commands[%d].title", i)
		check(command.Keywords, "contributes.commands[%d].keywords", i)
	}
	for i, item := range m.Contributes.StatusItems {
		check(item.ID, "contributes.statusItems[%d].id", i)
		check(item.Text, "contributes.statusItems[%d].text", i)
		check(item.Tooltip, "contributes.statusItems[%d].tooltip", i)
	}
	return err
}

// isControl includes Unicode's separators of lines and paragraphs.
func isControl(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }
