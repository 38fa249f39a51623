package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/internal/catalog"
)

type catalogFlags struct{ keyFile, out, url string }

func catalogCommand() *cobra.Command {
	var flags catalogFlags
	cmd := &cobra.Command{
		Use:   "catalog <dir or zip>... --key <key file> --out <dir>",
		Short: "Builds and signs a catalog of packages",
		Long: `
Writes a zip of each package, index.json and index.json.sig into a folder, for
any static file server to publish. Each package must be sandboxed, and signed by
its publisher. The index is replaced only if every package can be listed.
`,
		Args: withUsage(cobra.MinimumNArgs(1)),
		RunE: run(flags.build),
	}
	addKeyFlag(cmd, &flags.keyFile)
	cmd.Flags().StringVarP(&flags.out, "out", "o", "", "Folder to write the catalog into (required)")
	cmd.Flags().StringVar(&flags.url, "url", "", "Address at which that folder will be served; without it, links to zips are relative")
	return cmd
}

func (f *catalogFlags) build(cmd *cobra.Command, packages []string) (result, error) {
	if f.out == "" {
		return nil, errors.New("there is nowhere to write the catalog; give --out a folder")
	}
	key, err := loadKey(f.keyFile)
	if err != nil {
		return nil, err
	}
	builder, err := catalog.NewBuilder(f.url)
	if err != nil {
		return nil, err
	}
	// Checking all of them first keeps one package's zip from landing inside another.
	for _, name := range packages {
		if _, err := withSource(name, func(src source) (any, error) { return nil, src.checkOutside(f.out) }); err != nil {
			return nil, err
		}
	}
	for _, name := range packages {
		if err := f.add(cmd, builder, name); err != nil {
			return nil, err
		}
	}
	index, signature, err := builder.Sign(key, time.Now())
	if err != nil {
		return nil, err
	}
	return builtCatalog{filepath.Join(f.out, index.Name), len(packages), publicHalfOf(key)}, f.write(index, signature)
}

func (f *catalogFlags) add(cmd *cobra.Command, builder *catalog.Builder, name string) error {
	zip, err := withSource(name, func(src source) (catalog.File, error) {
		zip, manifest, err := builder.Add(src)
		if err == nil {
			src.warn(cmd, manifest)
		}
		return zip, err
	})
	if err != nil {
		return err
	}
	return f.write(zip)
}

func (f *catalogFlags) write(files ...catalog.File) error {
	if err := os.MkdirAll(f.out, 0o755); err != nil {
		return err
	}
	for _, file := range files {
		if err := replaceFile(filepath.Join(f.out, file.Name), file.Data); err != nil {
			return err
		}
	}
	return nil
}

type builtCatalog struct {
	Index   string `json:"index"`
	Widgets int    `json:"widgets"`
	publicHalf
}

func (c builtCatalog) rows() [][]string {
	return append([][]string{{"Index", c.Index}, {"Widgets", strconv.Itoa(c.Widgets)}}, c.publicHalf.rows()...)
}
