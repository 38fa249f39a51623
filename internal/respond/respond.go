// Package respond writes the answers that several handlers have in common:
// refusals, errors, redirects and untrusted bodies. It has no state.
package respond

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

// NoServiceWorkers is the reason for refusing a request that would install one.
const NoServiceWorkers = "Service workers are not allowed here: one could answer requests with no policy."

// Refuse answers in plain words. It passes by handle_errors, whose routes would
// answer for a host or an address that is not to be served.
func Refuse(w http.ResponseWriter, status int, reason string) error {
	w.Header().Set("Cache-Control", "no-cache")
	http.Error(w, reason, status)
	return nil
}

// IsRead reports a GET or a HEAD.
func IsRead(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead
}

// MethodNotAllowed is the error for a request that is no GET or HEAD.
func MethodNotAllowed(w http.ResponseWriter) error {
	w.Header().Set("Allow", "GET, HEAD")
	return caddyhttp.Error(http.StatusMethodNotAllowed, errors.New("only GET and HEAD are served"))
}

// FileError turns a failure to load a file into a response.
func FileError(w http.ResponseWriter, r *http.Request, logger *zap.Logger, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return caddyhttp.Error(http.StatusNotFound, nil)
	case errors.Is(err, fs.ErrPermission):
		return caddyhttp.Error(http.StatusForbidden, err)
	case errors.Is(err, normalize.ErrPrologueTooLong):
		return PageError(w, r, logger, http.StatusInternalServerError, err)
	case r.Context().Err() != nil:
		return nil
	}
	return caddyhttp.Error(http.StatusInternalServerError, err)
}

// PageError leaves err to handle_errors if the server has it. Otherwise it
// tells the page's author, who has no logs to read, why the page is refused.
func PageError(w http.ResponseWriter, r *http.Request, logger *zap.Logger, status int, err error) error {
	if server, ok := r.Context().Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server); ok && server.Errors != nil {
		return caddyhttp.Error(status, err)
	}
	logger.Error("cannot serve a page", zap.String("host", r.Host), zap.String("path", r.URL.Path), zap.Error(err))
	return Refuse(w, status, "This page cannot be served: "+err.Error()+".")
}

// Redirect sends the client to a path on this origin.
func Redirect(w http.ResponseWriter, status int, to, rawQuery string) error {
	cleaned := path.Clean("/" + to) // two slashes in front would name another host
	if strings.HasSuffix(to, "/") && cleaned != "/" {
		cleaned += "/"
	}
	w.Header().Set("Location", (&url.URL{Path: cleaned, RawQuery: rawQuery}).String())
	w.Header().Set("Cache-Control", "no-cache")
	w.WriteHeader(status)
	return nil
}
