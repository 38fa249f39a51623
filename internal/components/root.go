package components

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/internal/folder"
	"github.com/caddywidgets/caddy-widgets/internal/guard"
	"github.com/caddywidgets/caddy-widgets/internal/respond"
	"github.com/caddywidgets/caddy-widgets/internal/rewrite"
	"github.com/caddywidgets/caddy-widgets/internal/undocumented"
	"github.com/caddywidgets/caddy-widgets/policy"
)

// folderFor returns the directory to serve r from, if there is one.
func (h *Handler) folderFor(x *guard.Exchange, r *http.Request) (dir string, isPublishers bool, err error) {
	switch {
	case h.rootVaries:
		dir, err := r.Context().Value(caddy.ReplacerCtxKey).(*caddy.Replacer).ReplaceFunc(h.Root, checkRootPart)
		if err != nil {
			return "", false, fmt.Errorf("root %q: %w", h.Root, err)
		}
		dir, err = filepath.Abs(dir)
		return dir, false, err
	case x.Publisher != nil && x.Publisher.Root != "":
		return x.Publisher.Root, true, nil
	}
	return h.fixedRoot, false, nil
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

// serveFolder sends a file. What the folder does not have goes to fallback, if there is one.
func (h *Handler) serveFolder(x *guard.Exchange, w http.ResponseWriter, r *http.Request, published folder.Folder, fallback caddyhttp.Handler) error {
	if !respond.IsRead(r) {
		if answered, err := h.tryFallback(x, w, r, fallback); answered {
			return err
		}
		return respond.MethodNotAllowed(w)
	}

	use := rewrite.UseOf(r)
	asWritten := !mayNormalize(use, w.Header())
	file, err := published.Find(r.Context(), r.URL.Path, h.Cache, &h.Runtime.Tag, asWritten)
	if err == nil {
		return h.sendFile(x, w, r, published, file, use)
	}
	// What is held back goes no further, since the next handler may read the same folder.
	if fallback != nil && errors.Is(err, fs.ErrNotExist) && !published.HoldsBack(r.URL.Path) {
		if answered, err := h.tryFallback(x, w, r, fallback); answered {
			return err
		}
	}
	x.DecideCORS(w.Header(), policy.Folder) // so that a host can tell why its component did not load
	return respond.FileError(w, r, h.Logger, err)
}

func (h *Handler) tryFallback(x *guard.Exchange, w http.ResponseWriter, r *http.Request, fallback caddyhttp.Handler) (answered bool, err error) {
	if fallback == nil {
		return false, nil
	}
	err = h.wrap(x, w, r, fallback)
	return err != nil || !undocumented.IsUnhandled(r), err
}

func (h *Handler) sendFile(x *guard.Exchange, w http.ResponseWriter, r *http.Request, published folder.Folder, file folder.File, use rewrite.Use) error {
	// A rewrite may have led to this directory, and then the client's URL is already right.
	if asked := x.Asked.Path; file.NeedsSlash && !strings.HasSuffix(asked, "/") && path.Base(asked) == path.Base(r.URL.Path) {
		return respond.Redirect(w, http.StatusPermanentRedirect, asked+"/", x.Asked.RawQuery)
	}
	header := w.Header()
	isHTML := file.IsPage() || policy.IsHTML(header)
	if isHTML {
		use.AddVary(header)
	}
	isPage := isHTML && mayNormalize(use, header)

	// As with file_server, a type that a header directive has set wins. For a page, ours may add the charset to it.
	contentType := file.ContentType()
	if set := header.Get("Content-Type"); set != "" && (!isPage || !strings.HasPrefix(contentType, strings.ToLower(set))) {
		contentType = set
	}
	// The cache normalizes a file by its own name and charset, so a page of another type is streamed.
	if file.Body != nil && (!isPage || contentType == file.ContentType()) {
		setFileHeaders(x, header, contentType)
		version := x.Version()
		if isPage {
			version += h.addLinks(x, w, r, published, file.Body, use)
		}
		return respond.Body(w, r, h.Cache, file.Body, version)
	}

	stream := caddyhttp.HandlerFunc(func(w http.ResponseWriter, r *http.Request) error {
		setFileHeaders(x, w.Header(), contentType)
		if err := file.Stream(w, r, x.Version()); err != nil {
			return respond.FileError(w, r, h.Logger, err)
		}
		return nil
	})
	return respond.Untrusted(w, func(w http.ResponseWriter) error {
		if isPage {
			return h.wrap(x, w, r, stream)
		}
		return stream(w, r)
	})
}

// mayNormalize reports whether the client, and the headers that the operator has set, let a file be a page.
func mayNormalize(use rewrite.Use, header http.Header) bool {
	return use.Shows(header) && header.Get("Content-Encoding") == "" && (header.Get("Content-Type") == "" || policy.IsHTML(header))
}

func setFileHeaders(x *guard.Exchange, header http.Header, contentType string) {
	header.Set("Content-Type", contentType)
	x.DecideCORS(header, policy.Folder)
}
