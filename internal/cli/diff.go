package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

func diffCommand() *cobra.Command {
	var file string
	cmd := withConsole(&cobra.Command{
		Use:   "diff <id>",
		Short: "Compares a widget's newest version with its last approved one",
	}, func(cmd *cobra.Command, c *connection, id string) (result, error) {
		var d difference
		err := c.about(cmd.Context(), http.MethodGet, id, "/diff?file="+url.QueryEscape(file), nil, &d)
		if err == nil && d.To == nil {
			err = c.errNoConsole("no diff")
		}
		return d, err
	})
	cmd.Flags().StringVar(&file, "file", "", "Compare only this file, which may then be larger")
	return cmd
}

type difference struct{ gate.Diff }

func (d difference) widgetID() string { return d.ID }

var omissionTexts = map[string]string{
	"binary":  "NOT SHOWN: it is not text",
	"large":   "NOT SHOWN: it is too large; try --file, or read it in the package",
	"secret":  "NOT SHOWN: it may hold secrets, and is never served",
	"unknown": "the old bytes were not kept, or are secret",
}

// rows has the summary last, where it stays on the screen.
func (d difference) rows() (rows [][]string) {
	var files [][]string
	for _, file := range d.Files {
		for line := range strings.Lines(file.Diff) {
			rows = append(rows, []string{strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")})
		}
		about := fmt.Sprintf("%s %q (%d to %d bytes) %s", file.Status, file.Path, file.OldSize, file.NewSize, omissionTexts[file.Omitted])
		files = append(files, []string{"File", strings.TrimSpace(about)})
	}
	if len(rows) > 0 {
		rows = append(rows, nil)
	}

	from := "no approved version is known"
	if d.From != nil {
		from = fmt.Sprintf("%s %s %s", d.From.Version, d.From.Hash, signerName(d.From.Signature.Fingerprint))
	}
	approve := fmt.Sprintf("caddy widgets approve %s --hash %s", d.ID, d.To.Hash)
	if signer := d.To.Signature.Fingerprint; signer != "" {
		approve += " --fingerprint " + string(signer)
	}
	return slices.Concat(rows, files,
		[][]string{{"From", from}, {"To", fmt.Sprintf("%s %s", d.To.Version, d.To.Hash)}},
		permissionRows("Dropped permission", d.Permissions.Removed),
		permissionRows("NEW permission", d.Permissions.Added),
		trustRows(d.To),
		[][]string{{"To approve", approve}})
}
