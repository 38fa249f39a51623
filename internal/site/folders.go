package site

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/certmagic"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/internal/folder"
)

// ResolveRoot expands global placeholders such as {env.ROOT}, and makes a root
// setting absolute. A missing folder passes: a deploy may be about to create it.
func ResolveRoot(setting string, logger *zap.Logger) (string, error) {
	if setting == "" {
		return "", nil
	}
	dir, err := caddy.NewReplacer().ReplaceOrErr(setting, true, true)
	if err != nil {
		return "", fmt.Errorf("root %q: %w; write a folder, with no placeholders but global ones that are set", setting, err)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		logger.Warn("root does not exist; nothing is served from it until it does", zap.String("root", dir))
	} else if err == nil && !info.IsDir() {
		return "", fmt.Errorf("root %q is a file; write the folder that holds it", dir)
	}
	return dir, nil
}

// Hide keeps every folder of the site from publishing paths, the files on
// Caddy's command line, and its storage.
func (s Site) Hide(ctx caddy.Context, paths []string) (err error) {
	files := slices.Concat(paths, startupFiles())
	for i := range files {
		if files[i], err = filepath.Abs(files[i]); err != nil {
			return err
		}
	}
	var storageDir string
	if storage, ok := ctx.Storage().(*certmagic.FileStorage); ok {
		if storageDir, err = filepath.Abs(storage.Path); err != nil {
			return err
		}
	}
	for _, b := range s.blocks {
		b.hide(files)
		b.storageDir = storageDir
	}
	return nil
}

// HideEverywhere keeps every site from publishing files, which are absolute, even
// with a plain file_server. Call it once all handlers are provisioned.
func (r *Registry) HideEverywhere(fileSystems caddy.FileSystems, files []string) {
	if len(files) == 0 {
		return
	}
	for _, b := range r.blocks {
		b.hide(files)
	}
	// file_server's own hide comes after it has opened a file, and closing a database drops this process's locks on it.
	fileSystems.Register("default", folder.Without{FS: fileSystems.Default(), Files: files})
}

func (b *block) hide(files []string) {
	b.privateFiles = append(b.privateFiles, files...)
	slices.Sort(b.privateFiles)
	b.privateFiles = slices.Compact(b.privateFiles)
}

// startupFiles returns the files on Caddy's command line, such as its config and
// its --envfile. The adapter does not know of a config that only imports.
func startupFiles() (files []string) {
	for _, arg := range os.Args[1:] {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		if info, err := os.Stat(arg); err == nil && info.Mode().IsRegular() {
			files = append(files, arg)
		}
	}
	return files
}

// Folders returns a function that gives a directory as the handler may publish
// it. Call that only once the config is provisioned.
//
// Only widget_approval may send the files of a package. But an ownRoot that names
// another block's packages outright is a deliberate preview.
func (s Site) Folders(ownRoot string) func(dir string) folder.Folder {
	hidden := sync.OnceValue(func() hiddenPaths {
		otherPackages := slices.DeleteFunc(slices.Clone(s.server().packageDirs), func(dir string) bool {
			_, inside := folder.Within(dir, ownRoot)
			return inside
		})
		return newHiddenPaths(slices.Concat(s.own().privateFiles, otherPackages, s.own().packageDirs), s.server().storageDir)
	})
	return func(dir string) folder.Folder { return hidden().folderAt(dir) }
}

// hiddenPaths are never served. Caddy's storage is among them, if it is a folder:
// it holds private keys, and the secret behind every address and session.
type hiddenPaths struct {
	all, allButStorage []string
	storagePrefix      string
}

func newHiddenPaths(paths []string, storageDir string) hiddenPaths {
	if storageDir == "" {
		return hiddenPaths{all: paths}
	}
	return hiddenPaths{append(slices.Clip(paths), storageDir), paths, storageDir + string(filepath.Separator)}
}

// folderAt returns dir with what is hidden in it. The storage does not hide a folder that is served from inside it.
func (h hiddenPaths) folderAt(dir string) folder.Folder {
	if h.storagePrefix != "" && strings.HasPrefix(dir, h.storagePrefix) {
		return folder.Folder{Dir: dir, Hidden: h.allButStorage}
	}
	return folder.Folder{Dir: dir, Hidden: h.all}
}
