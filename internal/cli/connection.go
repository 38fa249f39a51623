package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// connection calls one console's API with one token.
type connection struct {
	base, token string
	http        *http.Client
}

// callError is a call that failed. Its status is 0 if no answer came.
type callError struct {
	error
	status int
}

// call sends a request to a path under /api/, and decodes the answer.
func (c *connection) call(ctx context.Context, method, path string, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.base+"/api/"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.http.Do(request)
	if err != nil {
		return callError{fmt.Errorf("no answer from %s: %w; check the URL, and that Caddy runs there", c.base, errors.Unwrap(err)), 0}
	}
	defer response.Body.Close()

	decoder, status := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)), response.StatusCode
	var refusal struct{ Error string }
	switch {
	case status/100 == 2 && decoder.Decode(answer) == nil:
		return nil
	case status/100 == 3:
		err = fmt.Errorf("%s redirects to %.200q, and the token is not sent on; give --console the final URL", c.base, response.Header.Get("Location"))
	case status == http.StatusUnauthorized && strings.HasPrefix(response.Header.Get("WWW-Authenticate"), "Basic"):
		err = fmt.Errorf("%s asks for a password, and a request has room only for the token; have the operator exempt requests with a token from basic_auth, as docs/console.md shows", c.base)
	case status/100 != 2 && decoder.Decode(&refusal) == nil && refusal.Error != "":
		err = fmt.Errorf("the console answered %d: %.2000s", status, refusal.Error)
	default:
		err = c.errNoConsole(fmt.Sprintf("status %d, without whole JSON of at most %d MiB", status, maxAnswerBytes>>20))
	}
	return callError{err, status}
}

func (c *connection) errNoConsole(answer string) error {
	return fmt.Errorf("%s answered with %s; check that it is a widget_console", c.base, answer)
}

// callWidget is call for a path under one widget. The answer must be about that widget.
func (c *connection) callWidget(ctx context.Context, method, id, rest string, body []byte, answer interface{ widgetID() string }) error {
	if _, err := approvals.ParseID(id); err != nil {
		return err
	}
	if err := c.call(ctx, method, "widgets/"+id+rest, body, answer); err != nil {
		return err
	}
	if answer.widgetID() != id {
		return c.errNoConsole("nothing about " + id)
	}
	return nil
}
