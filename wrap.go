package widgets

import (
	"errors"
	"maps"
	"net/http"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/internal/rewrite"
)

// wrap normalizes the HTML that next writes.
func (rc *RemoteComponents) wrap(x *exchange, w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	if r.Method == http.MethodConnect {
		return next.ServeHTTP(w, r)
	}
	opts := rewrite.Options{Runtime: *rc.runtime.tag, Version: x.version()}
	run := func() error {
		x.rewriter = rewrite.NewWriter(w, r, opts)
		rewriter := x.rewriter
		return rewriter.Run(func() error { return next.ServeHTTP(rewriter, r) })
	}

	var rewind func()
	if rewrite.MayNeedWhole(r) {
		rewind = checkpoint(r)
	}
	err := run()
	if errors.Is(err, rewrite.ErrNeedsWhole) {
		rewind()
		opts.Whole = true
		err = run()
	}

	failure, failed := errors.AsType[*rewrite.PageError](err)
	switch {
	case !failed || errors.Is(err, errHeldBack):
		return err
	case failure.Sent:
		if r.Context().Err() == nil {
			rc.app.logger.Warn("a page was cut short", zap.String("host", r.Host), zap.String("path", r.URL.Path), zap.Error(err))
		}
		panic(http.ErrAbortHandler) // or the client would take the part for the whole
	case failure.Proxied:
		return rc.app.pageError(w, r, http.StatusBadGateway, err)
	default:
		return rc.app.pageError(w, r, http.StatusInternalServerError, err)
	}
}

// checkpoint returns a function that lets r go through the same routes again.
// They may rewrite it, and Caddy remembers which handle blocks it has entered.
func checkpoint(r *http.Request) (rewind func()) {
	groups, _ := r.Context().Value(caddy.CtxKey("route_group")).(map[string]struct{})
	entered, header, url, uri, host := maps.Clone(groups), r.Header.Clone(), *r.URL, r.RequestURI, r.Host
	return func() {
		clear(groups)
		maps.Copy(groups, entered)
		clear(r.Header)
		maps.Copy(r.Header, header)
		*r.URL, r.RequestURI, r.Host = url, uri, host
	}
}
