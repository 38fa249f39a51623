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
	"github.com/caddywidgets/caddy-widgets/web"
)

//go:embed starter all:starter-vite
var starters embed.FS

// template is what init writes.
type template struct {
	folder  string            // in starters
	bundles map[string]string // files of web.Dist, by their paths in the project
}

var templates = map[string]template{
	"plain": {folder: "starter"},
	"vite": {folder: "starter-vite", bundles: map[string]string{
		"sdk/sdk.js":   "dist/sdk.js",
		"sdk/sdk.d.ts": "dist/sdk.d.ts",
		"sdk/sdk.css":  "dist/am-widget.css",
	}},
}

func initCommand() *cobra.Command {
	var root, templateName string
	cmd := &cobra.Command{
		Use:   "init <publisher>.<name>",
		Short: "Makes a starter widget",
		Long: `
Makes a folder, named for the id, with a small sandboxed widget in it.

The plain template is a package as it stands. The vite template is a TypeScript
project with its own copy of the SDK: run 'npm install' in it, and then
'npm run dev', or 'npm run build' to make the package in dist.
`,
		Args: oneArg,
		RunE: run(func(_ *cobra.Command, args []string) (result, error) {
			id, err := approvals.ParseID(args[0])
			if err != nil {
				return nil, err
			}
			chosen, ok := templates[strings.ToLower(templateName)]
			if !ok {
				return nil, fmt.Errorf("there is no template %q; write plain or vite", templateName)
			}
			dir := filepath.Join(root, string(id))
			return newWidget{id, dir}, chosen.create(dir, id)
		}),
	}
	cmd.Flags().StringVarP(&root, "root", "r", ".", "Folder to make it in")
	cmd.Flags().StringVarP(&templateName, "template", "t", "plain", "What to start from: plain or vite")
	return cmd
}

func (t template) create(dir string, id approvals.ID) error {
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
	if err := t.write(dir, id); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return nil
}

func (t template) write(dir string, id approvals.ID) error {
	// An id has no character that JSON or HTML would need escaped.
	_, name, _ := strings.Cut(string(id), ".")
	fill := strings.NewReplacer("{{id}}", string(id), "{{name}}", fmt.Sprintf("%.60s", name))

	err := fs.WalkDir(starters, t.folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := filepath.Join(dir, strings.TrimPrefix(path, t.folder))
		if entry.IsDir() {
			return os.MkdirAll(target, 0o755)
		}
		text, err := starters.ReadFile(path)
		if err != nil {
			return err
		}
		return replaceFile(target, []byte(fill.Replace(string(text))))
	})
	if err != nil {
		return err
	}
	for path, bundle := range t.bundles {
		content, err := web.Dist.ReadFile(bundle)
		if err != nil {
			return err
		}
		if err := replaceFile(filepath.Join(dir, path), content); err != nil {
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
