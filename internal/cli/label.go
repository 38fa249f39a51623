package cli

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/scfhash"
)

func labelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "label <publisher>",
		Short: "Prints the hostname label of a publisher",
		Long: `
Prints the label under which scf_origin serves a publisher: <label>.<domain>.
The id is hashed exactly as written, so case matters.
`,
		Args: oneArg,
		RunE: run(func(cmd *cobra.Command, args []string) (result, error) {
			publisher := args[0]
			if publisher == "" || !utf8.ValidString(publisher) {
				return nil, fmt.Errorf("%.80q is empty or not UTF-8; write the publisher's id as the config has it", publisher)
			}
			if publisher != strings.TrimSpace(publisher) {
				warn(cmd, "%.80q starts or ends with white space, which changes its label", publisher)
			}
			return label{publisher, scfhash.Publisher(publisher)}, nil
		}),
	}
}

type label struct {
	Publisher string `json:"publisher"`
	Label     string `json:"label"`
}

func (l label) rows() [][]string { return [][]string{{l.Label}} }
