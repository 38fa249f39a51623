package widgets

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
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

// provisionRoot expands global placeholders such as {env.ROOT}, and makes a root
// setting absolute. A missing folder passes: a deploy may be about to create it.
func provisionRoot(setting string, logger *zap.Logger) (string, error) {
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

// provisionFolder settles which folder is served, and what in it is not.
func (rc *RemoteComponents) provisionFolder(ctx caddy.Context, sites []*site) (err error) {
	if rc.rootVaries = strings.Contains(caddy.NewReplacer().ReplaceKnown(rc.Root, ""), "{"); !rc.rootVaries {
		if rc.root, err = provisionRoot(rc.Root, ctx.Logger()); err != nil {
			return err
		}
	}
	server := sites[len(sites)-1]
	rc.hidden = sync.OnceValue(func() hiddenPaths {
		return newHiddenPaths(slices.Concat(rc.site.privateFiles, rc.packageDirs(server)), server.storageDir)
	})
	return notePrivateFiles(ctx, sites, rc.Hide)
}

// notePrivateFiles tells sites what none of their folders may publish: hide, the
// files on Caddy's command line, and its storage.
func notePrivateFiles(ctx caddy.Context, sites []*site, hide []string) (err error) {
	files := slices.Concat(hide, startupFiles())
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
	for _, s := range sites {
		s.privateFiles = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.privateFiles, files))))
		s.storageDir = storageDir
	}
	return nil
}

// hiddenPaths are never served. Caddy's storage is among them, if it is a folder:
// it holds private keys, and the secret behind every address and session.
type hiddenPaths struct {
	all, allButStorage []string
	inStorage          string // how the paths in the storage start
}

func newHiddenPaths(paths []string, storageDir string) hiddenPaths {
	if storageDir == "" {
		return hiddenPaths{all: paths}
	}
	return hiddenPaths{append(slices.Clip(paths), storageDir), paths, storageDir + string(filepath.Separator)}
}

// published returns dir with what is hidden in it. The storage does not hide a folder that is served from inside it.
func (h hiddenPaths) published(dir string) folder.Folder {
	if h.inStorage != "" && strings.HasPrefix(dir, h.inStorage) {
		return folder.Folder{Dir: dir, Hidden: h.allButStorage}
	}
	return folder.Folder{Dir: dir, Hidden: h.all}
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

// packageDirs returns the folders whose files only widget_approval may send. A
// root in another block that names such a folder outright is a deliberate preview.
func (rc *RemoteComponents) packageDirs(server *site) []string {
	others := slices.DeleteFunc(slices.Clone(server.packageDirs), func(dir string) bool {
		_, inside := folder.Within(dir, rc.root)
		return inside
	})
	return append(others, rc.site.packageDirs...)
}

// folderFor returns the directory to serve r from, if there is one.
func (rc *RemoteComponents) folderFor(x *exchange, r *http.Request) (dir string, isPublishers bool, err error) {
	switch {
	case rc.rootVaries:
		dir, err := r.Context().Value(caddy.ReplacerCtxKey).(*caddy.Replacer).ReplaceFunc(rc.Root, checkRootPart)
		if err != nil {
			return "", false, fmt.Errorf("root %q: %w", rc.Root, err)
		}
		dir, err = filepath.Abs(dir)
		return dir, false, err
	case x.publisher != nil && x.publisher.root != "":
		return x.publisher.root, true, nil
	}
	return rc.root, false, nil
}

// checkRootPart refuses a value that would make the root the folder above, with
// everyone's files, or a hidden one. The operator's own values may be any path.
func checkRootPart(placeholder string, value any) (any, error) {
	text := caddy.ToString(value)
	names := strings.FieldsFunc(text, func(r rune) bool { return r == '/' || r == '\\' })
	isOperators := placeholder == "http.vars.root" || strings.HasPrefix(placeholder, "env.") || strings.HasPrefix(placeholder, "system.")
	if len(names) == 0 || !isOperators && slices.ContainsFunc(names, func(name string) bool { return name[0] == '.' }) {
		return nil, fmt.Errorf("{%s} is %.80q, which is empty or has a name that starts with a dot", placeholder, text)
	}
	return text, nil
}
