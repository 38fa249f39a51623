package cli

import (
	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// warnOfLitter names the files that tools leave behind, which do no harm but are seldom meant.
func (s source) warnOfLitter(cmd *cobra.Command) {
	entries, _ := widget.List(s) // the package has been read, which reports any error
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = entry.Path
	}
	if litter := widget.NamesIn(paths, widget.LitterIn); litter != "" {
		warn(cmd, "%s holds %s; every file counts in the hash and is served, so remove what is not part of the widget", s.name, litter)
	}
}
