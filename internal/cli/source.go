package cli

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// source is a package named on the command line.
type source struct {
	fs.FS
	io.Closer
	name     string
	isFolder bool
}

// withSource opens a folder or a zip for use, and names it in any error.
func withSource[T any](name string, use func(source) (T, error)) (T, error) {
	var value T
	src, err := openSource(name)
	if err == nil {
		defer src.Close()
		value, err = use(src)
	}
	if err != nil {
		return value, fmt.Errorf("%s: %w", name, err)
	}
	return value, nil
}

func openSource(name string) (source, error) {
	const remedy = "give the folder that holds " + widget.ManifestName + ", or a zip of it"

	info, err := os.Stat(name)
	if err != nil {
		return source{}, fmt.Errorf("%w; %s", withoutPath(err), remedy)
	}
	if info.IsDir() {
		root, err := os.OpenRoot(name)
		if err != nil {
			return source{}, withoutPath(err)
		}
		return source{root.FS(), root, name, true}, nil
	}
	if !info.Mode().IsRegular() || info.Name() == widget.ManifestName {
		return source{}, fmt.Errorf("this is not a package; %s", remedy)
	}
	file, err := os.Open(name)
	if err != nil {
		return source{}, withoutPath(err)
	}
	fsys, err := widget.OpenZip(file, info.Size())
	if err != nil {
		file.Close()
		return source{}, err
	}
	return source{fsys, file, name, false}, nil
}

// warn names what is allowed in a package, but may not be meant.
func (s source) warn(cmd *cobra.Command, manifest widget.Manifest) {
	s.warnOfLitter(cmd)
	for _, permission := range manifest.Permissions {
		if !permission.IsBuiltIn() {
			warn(cmd, "%s asks for %s, which is not a built-in permission; only a host that declares it accepts the package", s.name, permission)
		}
	}
}

// checkOutside refuses output that would become part of the package, and so
// change its hash. The output need not exist yet.
func (s source) checkOutside(output string) error {
	folder, err := os.Stat(s.name)
	if err != nil || !s.isFolder {
		return err
	}
	path, err := filepath.Abs(output)
	if err != nil {
		return err
	}
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if info, err := os.Stat(path); err == nil && os.SameFile(info, folder) {
			return fmt.Errorf("%s would be inside the package and change its hash; give --out a place outside it", output)
		}
	}
	return nil
}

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
