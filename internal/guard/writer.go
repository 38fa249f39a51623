package guard

import (
	"errors"
	"io"
	"net/http"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/internal/respond"
	"github.com/caddywidgets/caddy-widgets/internal/sandbox"
	"github.com/caddywidgets/caddy-widgets/internal/undocumented"
	"github.com/caddywidgets/caddy-widgets/policy"
)

// commit puts the policies in the headers of a response that will have this status.
func (x *Exchange) commit(status int) {
	x.committed = true
	x.enforceAnnounced()
	h := x.Header()
	if len(x.inherited)+len(x.policies) > 0 {
		delete(h, policy.SummaryField) // an upstream does not speak for our policy
	}
	for _, p := range x.inherited {
		p.For(x.request).Apply(h)
	}
	for _, p := range x.policies {
		p.For(x.request).Apply(h)
	}
	if x.OwnOrigin != "" && x.sender != widgetGate {
		sandbox.Inert.Apply(h)
	}
	if x.asksForStatus && status >= http.StatusBadRequest && (x.rules != nil || len(x.inherited) > 0) {
		x.sharedStatus = policy.ShareStatus(h)
	}
	if x.HasPolicy() && len(x.request.Header["Origin"]) > 0 {
		ExposePolicy(h)
	}
	if !x.corsDecided && x.rules != nil {
		x.decideUpstreamCORS(h)
	}
	if x.hostOnlyCookies {
		policy.DropCookieDomains(h)
	}
}

// end deals with a request that the routes have not answered, and returns what Caddy is to make of it.
func (x *Exchange) end(err error) error {
	if x.committed {
		return err
	}
	x.enforceAnnounced()
	if x.IsForbiddenWorker() { // handle_errors might answer with a script
		return respond.Refuse(x, http.StatusForbidden, respond.NoServiceWorkers)
	}
	if err == nil && x.HasPolicy() && undocumented.IsUnhandled(x.request) {
		err = caddyhttp.Error(http.StatusNotFound, nil)
	}
	x.commit(statusOf(err)) // Caddy keeps these headers for the error's response
	return err
}

// statusOf returns the status with which Caddy answers when the routes return err.
func statusOf(err error) int {
	if err == nil {
		return http.StatusOK
	}
	if failure, ok := errors.AsType[caddyhttp.HandlerError](err); ok && failure.StatusCode != 0 {
		return failure.StatusCode
	}
	return http.StatusInternalServerError
}

// Header implements http.ResponseWriter.
func (x *Exchange) Header() http.Header { return x.header }

// WriteHeader adds the policies before a final status goes out.
func (x *Exchange) WriteHeader(status int) {
	switch {
	case x.committed:
	case x.isForeignAnswer(status):
		clear(x.header)
		_ = respond.Refuse(x, http.StatusNotFound, "This origin serves only a widget's own files.") // it never fails
		x.replacedBody = true
		return
	case status/100 == 3 && x.sendRedirectPage(status):
		return
	case status >= http.StatusOK || status == http.StatusSwitchingProtocols:
		x.commit(status)
		if x.IsForbiddenWorker() { // it passed by the handler that might have allowed it
			status = http.StatusForbidden
		}
	case x.hostOnlyCookies:
		policy.DropCookieDomains(x.Header())
	}
	x.ResponseWriter.WriteHeader(status)
}

// isForeignAnswer reports content or a redirect from another handler, on a widget's own origin.
func (x *Exchange) isForeignAnswer(status int) bool {
	// A report is answered with no content.
	return x.OwnOrigin != "" && x.sender == anyHandler && status < http.StatusBadRequest && status != http.StatusNoContent
}

// Write implements http.ResponseWriter.
func (x *Exchange) Write(p []byte) (int, error) {
	if !x.committed {
		x.WriteHeader(http.StatusOK)
	}
	if x.replacedBody {
		return len(p), nil
	}
	return x.ResponseWriter.Write(p)
}

// ReadFrom implements io.ReaderFrom. The embedded one would send the headers with no policy.
func (x *Exchange) ReadFrom(src io.Reader) (int64, error) {
	if !x.committed {
		x.WriteHeader(http.StatusOK)
	}
	if x.replacedBody {
		return io.Copy(io.Discard, src)
	}
	return x.ResponseWriterWrapper.ReadFrom(src)
}

// FlushError is what http.ResponseController calls to flush.
func (x *Exchange) FlushError() error {
	if !x.committed {
		x.WriteHeader(http.StatusOK)
	}
	return http.NewResponseController(x.ResponseWriter).Flush()
}
