package cli

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

//go:embed starter
var starter embed.FS

func initCommand() *cobra.Command {
	var root string
	cmd := &cobra.Command{
		Use:   "init <publisher>.<name>",
		Short: "Makes a starter widget",
		Long: `
Makes a folder, named for the id, with a small sandboxed widget in it.
`,
		Args: oneArg,
		RunE: run(func(_ *cobra.Command, args []string) (result, error) {
			id, err := approvals.ParseID(args[0])
			if err != nil {
				return nil, err
			}
			dir := filepath.Join(root, string(id))
			return newWidget{id, dir}, createWidget(dir, id)
		}),
	}
	cmd.Flags().StringVarP(&root, "root", "r", ".", "Folder to make it in")
	return cmd
}

func createWidget(dir string, id approvals.ID) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	err := os.Mkdir(dir, 0o755)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists; choose another id, or another --root", dir)
	}
	if err != nil {
		return err
	}
	if err := writeStarter(dir, id); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return nil
}

func writeStarter(dir string, id approvals.ID) error {
	// An id has no character that JSON or HTML would need escaped.
	_, name, _ := strings.Cut(string(id), ".")
	fill := strings.NewReplacer("{{id}}", string(id), "{{name}}", fmt.Sprintf("%.60s", name))

	entries, err := starter.ReadDir("starter")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		text, err := starter.ReadFile("starter/" + entry.Name())
		if err != nil {
			return err
		}
		if err := replaceFile(filepath.Join(dir, entry.Name()), []byte(fill.Replace(string(text)))); err != nil {
			return err
		}
	}
	return nil
}

type newWidget struct {
	ID  approvals.ID `json:"id"`
	Dir string       `json:"dir"`
}

func (w newWidget) rows() [][]string { return [][]string{{w.Dir}} }
