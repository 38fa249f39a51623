package origins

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

const fileSystemPrefix = "scf_origin " // of the names of our file systems

// noFolder stands in for the site's own root, or the working directory, which may hold everyone's files.
const noFolder = os.DevNull + string(filepath.Separator) + "no-folder"

// setVars sets the placeholders, and points file_server and the like at the publisher's folder.
func (p *publisher) setVars(r *http.Request) {
	r.Context().Value(caddy.ReplacerCtxKey).(*caddy.Replacer).Map(p.placeholder)
	caddyhttp.SetVar(r.Context(), "root", cmp.Or(p.Root, noFolder))
	// A file system that the operator has chosen stays.
	if chosen, _ := caddyhttp.GetVar(r.Context(), "fs").(string); chosen == "" || strings.HasPrefix(chosen, fileSystemPrefix) {
		caddyhttp.SetVar(r.Context(), "fs", p.fileSystem)
	}
}

// placeholder is a caddy.ReplacerFunc.
func (p *publisher) placeholder(name string) (any, bool) {
	switch name {
	case "scf.publisher":
		return p.ID, true
	case "scf.label":
		return p.label, true
	}
	return nil, false
}

// registerFileSystem returns the name of a new file system in which no link leads
// out of a publisher's folder. It is for one publisher, or with no id for all in
// root. folderOf says which folder a path is confined to.
func (h *Handler) registerFileSystem(ctx caddy.Context, id string, folderOf func(path string) string) string {
	name := fmt.Sprintf("%s%p %q", fileSystemPrefix, h, id)
	ctx.FileSystems().Register(name, folder.FS{
		FolderOf: func(path string) folder.Folder { return h.folderAt(folderOf(path)) },
		Outside:  ctx.FileSystems().Default,
	})
	return name
}

// folderInRoot returns the publisher's folder that path is under, if any.
func (h *Handler) folderInRoot(path string) string {
	local, inside := folder.Within(h.root, path)
	if id, _, isUnder := strings.Cut(local, string(filepath.Separator)); inside && isUnder && h.root != "" {
		return filepath.Join(h.root, id)
	}
	return noFolder
}
