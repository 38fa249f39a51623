package cli

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

func packCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "pack <dir or zip>",
		Short: "Checks a package and writes it as a zip",
		Long: `
Checks a package and writes it as a zip, with a top folder named for its id.
The same files give the same zip, whatever their times and modes.
`,
		Args: oneArg,
		RunE: run(func(cmd *cobra.Command, args []string) (result, error) { return pack(cmd, args[0], out) }),
	}
	cmd.Flags().StringVarP(&out, "out", "o", "", "Zip to write or replace (default <id>-<version>.zip)")
	return cmd
}

func pack(cmd *cobra.Command, name, out string) (result, error) {
	// The file is replaced, so a slip such as --out acme.key must not get that far.
	if out != "" && !strings.EqualFold(filepath.Ext(out), ".zip") {
		return nil, fmt.Errorf("%s is not the name of a zip; give --out one that ends in .zip", out)
	}
	var zip bytes.Buffer
	pkg, err := withSource(name, func(src source) (*widget.Package, error) {
		pkg, err := widget.Pack(&zip, src)
		if err != nil {
			return nil, err
		}
		src.warn(cmd, pkg.Manifest)
		out = cmp.Or(out, fmt.Sprintf("%s-%s.zip", pkg.Manifest.ID, pkg.Manifest.Version))
		return pkg, src.checkOutside(out)
	})
	if err != nil {
		return nil, err
	}
	return packed{approvalOf(pkg), out, fmt.Sprintf("%x", sha256.Sum256(zip.Bytes()))}, replaceFile(out, zip.Bytes())
}

type packed struct {
	approval
	File      string `json:"file"`
	ZipSHA256 string `json:"zipSha256"`
}

func (p packed) rows() [][]string { return [][]string{{p.File}} }
