package cli

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/internal/compare"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

func diffCommand() *cobra.Command {
	var file string
	cmd := withConsole(&cobra.Command{
		Use:   "diff <id>",
		Short: "Compares a widget's newest version with its last approved one",
		Long: `
Prints the addresses that are new in a widget's newest version, and the changes to its
files. Last come its new permissions, its signer and the command that approves it.
`,
	}, func(cmd *cobra.Command, c *connection, id string) (result, error) {
		var d difference
		err := c.callWidget(cmd.Context(), http.MethodGet, id, "/diff?file="+url.QueryEscape(file), nil, &d)
		if err == nil && d.To == nil {
			err = c.errNoConsole("no diff")
		}
		return d, err
	})
	cmd.Flags().StringVar(&file, "file", "", "Compare only the file with this path, even one too large for the whole diff")
	return cmd
}

type difference struct{ gate.Diff }

func (d difference) widgetID() string { return d.ID }

var omissionTexts = map[string]string{
	"binary":  "NOT SHOWN: it is not text",
	"large":   "NOT SHOWN: it is too large; try --file, or read it in the zip",
	"secret":  "NOT SHOWN: it may hold secrets, and is never served",
	"unknown": "the old bytes were not kept, or are secret",
}

// rows has the new addresses first, and the summary last, where it stays on the screen.
func (d difference) rows() [][]string {
	rows := addressRows(d.Addresses)
	var files [][]string
	for _, file := range d.Files {
		// A renamed file is shown under its new name, unless the old one was asked for.
		if file.RenamedTo == "" || len(d.Files) == 1 {
			rows = append(rows, changeRows(file)...)
		}
		files = append(files, []string{"File", aboutChange(file)})
	}
	if len(rows) > 0 {
		rows = append(rows, nil)
	}
	if count := len(d.New) + d.Unlisted; count > 0 {
		files = append(files, []string{"NEW addresses", fmt.Sprintf("%d, listed at the top", count)})
	}
	if slices.ContainsFunc(d.Files, func(file compare.Change) bool { return !file.IsShown() }) {
		files = append(files, []string{"The zip", fmt.Sprintf("GET /api/widgets/%s/versions/%s", d.ID, d.To.Hash)})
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

func addressRows(addresses compare.Addresses) (rows [][]string) {
	for _, address := range addresses.New {
		label := "NEW address"
		if address.NewHost {
			label += " and host"
		}
		rows = append(rows, []string{label, fmt.Sprintf("%s in %q", address.Address, address.Path)})
	}
	if addresses.Unlisted > 0 {
		rows = append(rows, []string{"NEW addresses", fmt.Sprintf("%d more are NOT SHOWN", addresses.Unlisted)})
	}
	if len(rows) > 0 {
		rows = append(rows, nil)
	}
	return rows
}

func aboutChange(file compare.Change) string {
	if file.RenamedTo != "" {
		return fmt.Sprintf("renamed %q (%d bytes) to %q", file.Path, file.OldSize, file.RenamedTo)
	}
	about := fmt.Sprintf("%s %q (%d to %d bytes)", file.Status, file.Path, file.OldSize, file.NewSize)
	if file.RenamedFrom != "" {
		about = fmt.Sprintf("added %q (%d bytes) in place of %q", file.Path, file.NewSize, file.RenamedFrom)
	}
	if file.Omitted != "" && file.Pieces == nil {
		about += " " + omissionTexts[file.Omitted]
	}
	return about
}

// changeRows begins each row with a sign of its own, so a file's text cannot pass for anything else.
func changeRows(file compare.Change) (rows [][]string) {
	add := func(sign, text string) {
		for line := range strings.Lines(text) {
			rows = append(rows, []string{sign + strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")})
		}
	}
	if file.Pieces == nil {
		add("", file.Diff)
		return rows
	}
	rows = append(rows, []string{"--- a/" + cmp.Or(file.RenamedFrom, file.Path)}, []string{"+++ b/" + file.Path})
	if variables := file.Pieces.Variables; len(variables) > 0 {
		add("", "@@ variables that are renamed throughout, which can change what code does; the edits below use the new names @@")
		for names := range slices.Chunk(slices.Sorted(maps.Keys(variables)), 12) {
			for i, name := range names {
				names[i] = name + "→" + variables[name]
			}
			add("~", strings.Join(names, " "))
		}
	}
	addEdits := func(onlyVariables bool, heading string) {
		for _, edit := range file.Pieces.Edits {
			if edit.OnlyVariables == onlyVariables {
				add("", fmt.Sprintf(heading, edit.NewLine))
				add(" ", edit.Before)
				add("-", strings.ReplaceAll(edit.Removed, "\n", "↵\n"))
				add("+", strings.ReplaceAll(edit.Added, "\n", "↵\n"))
				add(" ", edit.After)
			}
		}
	}
	// What is least likely to matter comes first, and so scrolls away first.
	addEdits(true, "@@ in line %d, only variables @@")
	addEdits(false, "@@ in line %d @@")
	return rows
}
