package cli

import (
	"bytes"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// review looks for files that the format allows, but nobody means to publish.
// What may hold a secret is an error, and other litter gets a warning.
func (s source) review(cmd *cobra.Command) error {
	entries, err := s.listWithoutKey()
	if err != nil {
		return err
	}
	if private := namesIn(entries, widget.PrivateIn); private != "" {
		return fmt.Errorf("%s may hold secrets, and every file of a package is published; move that out, or keep the widget's files in a folder of their own", private)
	}
	s.warnOfLitter(cmd, entries)
	return nil
}

// inspect is review for a command that publishes nothing, where only a key is an error.
func (s source) inspect(cmd *cobra.Command) error {
	entries, err := s.listWithoutKey()
	s.warnOfLitter(cmd, entries)
	return err
}

func (s source) listWithoutKey() ([]widget.Entry, error) {
	entries, err := widget.List(s)
	if i := slices.IndexFunc(entries, s.isKey); i >= 0 {
		return nil, fmt.Errorf("%q is a private signing key, and every file of a package is published; move it out", entries[i].Path)
	}
	return entries, err
}

func (s source) warnOfLitter(cmd *cobra.Command, entries []widget.Entry) {
	if litter := namesIn(entries, widget.LitterIn); litter != "" {
		warn(cmd, "%s holds %s; every file counts in the hash and is served, so remove what is not part of the widget", s.name, litter)
	}
}

// namesIn lists the first few names that find returns for the sorted entries.
func namesIn(entries []widget.Entry, find func(path string) string) string {
	const few = 5
	var names []string
	for _, entry := range entries {
		if name := find(entry.Path); name != "" {
			names = append(names, name)
		}
	}
	if names = slices.Compact(names); len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}

func (s source) isKey(entry widget.Entry) bool {
	if entry.Info.Size() > widget.MaxKeyFileBytes {
		return false
	}
	data, err := fs.ReadFile(s, entry.Path)
	return err == nil && isKeyFile(data) // reading the package reports an error
}

func isKeyFile(data []byte) bool {
	_, err := widget.ReadKey(bytes.NewReader(data))
	return err == nil
}
