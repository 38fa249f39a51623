package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"
)

const jsonFlag = "json"

// result is what a command prints: its fields with --json, and otherwise its rows,
// aligned in columns.
type result interface {
	rows() [][]string
}

func printResult(cmd *cobra.Command, res result) error {
	asJSON, err := cmd.Flags().GetBool(jsonFlag)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(cmd.OutOrStdout(), res)
	}
	return printRows(cmd.OutOrStdout(), res.rows())
}

func printRows(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = visible(cell)
		}
		if _, err := fmt.Fprintln(table, strings.Join(row, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}

func printJSON(w io.Writer, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	// encoding/json leaves C1 controls and bidi characters as they are.
	for line := range bytes.SplitSeq(data, []byte("\n")) {
		if _, err := fmt.Fprintln(w, visible(string(line))); err != nil {
			return err
		}
	}
	return nil
}

func warn(cmd *cobra.Command, format string, args ...any) {
	cmd.PrintErrln("Warning:", visible(fmt.Sprintf(format, args...)))
}

// visible spells out control, bidi and invisible characters. It uses JSON's
// escapes, so that a JSON string keeps its value.
func visible(text string) string {
	var out []byte
	for _, r := range text {
		if unicode.IsGraphic(r) && !unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r) {
			out = append(out, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}

// visibleError is [visible] for an error, which may be nil.
func visibleError(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(visible(err.Error()))
}
