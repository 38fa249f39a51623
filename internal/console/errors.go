package console

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/catalog"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// refusal is the body of every error.
type refusal struct {
	Message  string             `json:"error"`
	Replaces *gate.ReplaceError `json:"replaces,omitempty"`
}

type httpError struct {
	status  int
	message string
}

func (e httpError) Error() string { return e.message }

func failure(status int, format string, args ...any) error {
	return httpError{status, fmt.Sprintf(format, args...)}
}

// explain returns the status of an error, and what the caller may know of it.
func explain(err error) (status int, message string) {
	if known, ok := errors.AsType[httpError](err); ok {
		return known.status, known.message
	}
	for _, kind := range []struct {
		err    error
		status int
	}{
		{widget.ErrTooLarge, http.StatusRequestEntityTooLarge},
		{gate.ErrInvalid, http.StatusUnprocessableEntity},
		{catalog.ErrUntrusted, http.StatusBadGateway},
		{approvals.ErrUnknown, http.StatusNotFound},
		{approvals.ErrConflict, http.StatusConflict},
		{approvals.ErrFull, http.StatusTooManyRequests},
		{approvals.ErrUnreadable, http.StatusServiceUnavailable},
	} {
		if errors.Is(err, kind.err) {
			return kind.status, err.Error()
		}
	}
	// A storage's own words may hold its address or more.
	if errors.Is(err, approvals.ErrStorage) || errors.Is(err, approvals.ErrStale) {
		return http.StatusServiceUnavailable, "the server cannot use its storage, and its log says why; try again later, and look whether a decision took effect"
	}
	return http.StatusInternalServerError, "the server failed; its log says why"
}
