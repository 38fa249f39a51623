package widgets

import (
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/normalize"
)

const serviceWorkerRefusal = "Service workers are not allowed here: one could answer requests with no policy."

// refuse answers in plain words. It passes by handle_errors, whose routes would
// answer for a host or an address that is not to be served.
func refuse(w http.ResponseWriter, status int, reason string) error {
	w.Header().Set("Cache-Control", "no-cache")
	http.Error(w, reason, status)
	return nil
}

func isRead(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead
}

func methodNotAllowed(w http.ResponseWriter) error {
	w.Header().Set("Allow", "GET, HEAD")
	return caddyhttp.Error(http.StatusMethodNotAllowed, errors.New("only GET and HEAD are served"))
}

// fileError turns a failure to load a file into a response.
func (a *App) fileError(w http.ResponseWriter, r *http.Request, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return caddyhttp.Error(http.StatusNotFound, nil)
	case errors.Is(err, fs.ErrPermission):
		return caddyhttp.Error(http.StatusForbidden, err)
	case errors.Is(err, normalize.ErrPrologueTooLong):
		return a.pageError(w, r, http.StatusInternalServerError, err)
	case r.Context().Err() != nil:
		return nil
	}
	return caddyhttp.Error(http.StatusInternalServerError, err)
}

// pageError leaves err to handle_errors if the server has it. Otherwise it
// tells the page's author, who has no logs to read, why the page is refused.
func (a *App) pageError(w http.ResponseWriter, r *http.Request, status int, err error) error {
	if server, ok := r.Context().Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server); ok && server.Errors != nil {
		return caddyhttp.Error(status, err)
	}
	a.logger.Error("cannot serve a page", zap.String("host", r.Host), zap.String("path", r.URL.Path), zap.Error(err))
	return refuse(w, status, "This page cannot be served: "+err.Error()+".")
}

// redirect sends the client to a path on this origin, with its query.
func redirect(x *exchange, w http.ResponseWriter, status int, to string) error {
	cleaned := path.Clean("/" + to) // two slashes in front would name another host
	if strings.HasSuffix(to, "/") && cleaned != "/" {
		cleaned += "/"
	}
	w.Header().Set("Location", (&url.URL{Path: cleaned, RawQuery: x.asked.RawQuery}).String())
	w.Header().Set("Cache-Control", "no-cache")
	w.WriteHeader(status)
	return nil
}
