package components

import (
	"errors"
	"net/http"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/internal/guard"
	"github.com/caddywidgets/caddy-widgets/internal/respond"
	"github.com/caddywidgets/caddy-widgets/internal/rewrite"
	"github.com/caddywidgets/caddy-widgets/internal/undocumented"
)

// wrap normalizes the HTML that next writes.
func (h *Handler) wrap(x *guard.Exchange, w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	if r.Method == http.MethodConnect {
		return next.ServeHTTP(w, r)
	}
	opts := rewrite.Options{Runtime: h.Runtime.Tag, Version: x.Version()}
	run := func() error {
		rewriter := rewrite.NewWriter(w, r, opts)
		x.Rewriter = rewriter
		return rewriter.Run(func() error { return next.ServeHTTP(rewriter, r) })
	}

	var rewind func()
	if rewrite.MayNeedWhole(r) {
		rewind = undocumented.Checkpoint(r)
	}
	err := run()
	if errors.Is(err, rewrite.ErrNeedsWhole) {
		rewind()
		opts.Whole = true
		err = run()
	}

	failure, failed := errors.AsType[*rewrite.PageError](err)
	switch {
	case !failed || errors.Is(err, respond.ErrBuffered):
		return err
	case failure.Sent:
		if r.Context().Err() == nil {
			h.Logger.Warn("a page was cut short", zap.String("host", r.Host), zap.String("path", r.URL.Path), zap.Error(err))
		}
		panic(http.ErrAbortHandler) // or the client would take the part for the whole
	case failure.Proxied:
		return respond.PageError(w, r, h.Logger, http.StatusBadGateway, err)
	default:
		return respond.PageError(w, r, h.Logger, http.StatusInternalServerError, err)
	}
}
