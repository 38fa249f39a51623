package widgets

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/internal/folder"
)

const confinedPrefix = "scf_origin " // of the names of our file systems

// noFolder stands in for the site's own root, or the working directory, which may hold everyone's files.
var noFolder = filepath.Join(os.DevNull, "no-folder")

// siteVars point file_server and the like at a publisher's folder, through a file
// system that keeps links from leading out of it. They are strings, boxed once for all requests.
type siteVars struct{ root, fileSystem any }

func newSiteVars(root, fileSystem string) siteVars {
	return siteVars{cmp.Or(root, noFolder), fileSystem}
}

func (v siteVars) set(r *http.Request) {
	caddyhttp.SetVar(r.Context(), "root", v.root)
	// Unless the operator has chosen a file system.
	if chosen, _ := caddyhttp.GetVar(r.Context(), "fs").(string); chosen == "" || strings.HasPrefix(chosen, confinedPrefix) {
		caddyhttp.SetVar(r.Context(), "fs", v.fileSystem)
	}
}

// confine registers a file system for a publisher, or with no id for all in
// root, and returns its name. folderOf says which folder a path is confined to.
func (s *SCFOrigin) confine(ctx caddy.Context, id string, folderOf func(path string) string) string {
	name := fmt.Sprintf("%s%p %q", confinedPrefix, s, id)
	ctx.FileSystems().Register(name, folder.FS(func(path string) folder.Folder {
		return s.hidden().published(folderOf(path))
	}))
	return name
}

// folderInRoot returns the publisher's folder that path is under, if any.
func (s *SCFOrigin) folderInRoot(path string) string {
	local, inside := folder.Within(s.root, path)
	if id, _, isUnder := strings.Cut(local, string(filepath.Separator)); inside && isUnder && s.root != "" {
		return filepath.Join(s.root, id)
	}
	return noFolder
}
