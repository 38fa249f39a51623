package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

const (
	consoleVariable = "CADDY_WIDGETS_CONSOLE"
	tokenVariable   = "CADDY_WIDGETS_TOKEN"

	maxTokenBytes  = 4 << 10
	maxAnswerBytes = 64 << 20
	callTimeout    = 10 * time.Minute
)

// consoleFlags say where a console is. No flag takes the token itself, since
// other users of a machine can read a process's arguments.
type consoleFlags struct{ url, tokenFile string }

func (f *consoleFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.url, "console", "", "URL of the widget_console (default $"+consoleVariable+")")
	cmd.Flags().StringVar(&f.tokenFile, "token-file", "", "File that holds the token (default: the token in $"+tokenVariable+")")
}

// withConsole makes cmd a command that talks to a console about its one argument.
func withConsole(cmd *cobra.Command, do func(cmd *cobra.Command, c *connection, arg string) (result, error)) *cobra.Command {
	var flags consoleFlags
	flags.addTo(cmd)
	cmd.Args = oneArg
	cmd.RunE = run(func(cmd *cobra.Command, args []string) (result, error) {
		c, err := flags.connect()
		if err != nil {
			return nil, err
		}
		return do(cmd, c, args[0])
	})
	return cmd
}

// connection calls one console's API with one token.
type connection struct {
	base, token string
	http        *http.Client
}

func (f *consoleFlags) connect() (*connection, error) {
	address := cmp.Or(f.url, os.Getenv(consoleVariable))
	if address == "" {
		return nil, errors.New("no console is named; give --console its URL, or set " + consoleVariable)
	}
	// The message leaves the URL out, since it may hold a password.
	base, err := url.Parse(address)
	if err != nil || base.Scheme != "https" && base.Scheme != "http" || base.Hostname() == "" || base.User != nil || strings.ContainsAny(address, "?#") {
		return nil, errors.New("the console's URL is not understood; write https://host[:port], with no user or query")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if isLoopback(base.Hostname()) {
		transport.Proxy, transport.DialContext = nil, dialLoopback
	} else if base.Scheme != "https" {
		return nil, fmt.Errorf("the token would reach %s unencrypted; write https://, or use http:// with localhost only", base.Host)
	}
	token, err := f.readToken()
	return &connection{strings.TrimRight(base.String(), "/"), token, &http.Client{
		Transport:     transport,
		Timeout:       callTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, err
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.HasSuffix("."+strings.ToLower(host), ".localhost")
}

// dialLoopback never asks DNS about a name under localhost (RFC 6761, 6.3).
func dialLoopback(ctx context.Context, network, address string) (net.Conn, error) {
	var dialer net.Dialer
	host, port, _ := net.SplitHostPort(address) // the transport has joined them
	if net.ParseIP(host) != nil {
		return dialer.DialContext(ctx, network, address)
	}
	conn, err := dialer.DialContext(ctx, network, "127.0.0.1:"+port)
	if err != nil {
		if conn, err := dialer.DialContext(ctx, network, "[::1]:"+port); err == nil {
			return conn, nil
		}
	}
	return conn, err
}

var tokenForm = regexp.MustCompile(`^[!-~]+$`)

func (f *consoleFlags) readToken() (string, error) {
	data, from := []byte(os.Getenv(tokenVariable)), tokenVariable
	if f.tokenFile != "" {
		file, err := os.Open(f.tokenFile)
		if err == nil {
			defer file.Close()
			data, err = io.ReadAll(io.LimitReader(file, maxTokenBytes+1))
		}
		if from = "the token file"; err != nil { // its name may be a token, given by mistake
			return "", fmt.Errorf("cannot read %s: %w; give --token-file a file that holds the token", from, withoutPath(err))
		}
	} else if len(data) == 0 {
		return "", errors.New("there is no token; give --token-file a file that holds one, or set " + tokenVariable)
	}
	token := strings.TrimSpace(string(widget.Text(data)))
	if len(data) > maxTokenBytes || !tokenForm.MatchString(token) {
		return "", fmt.Errorf("%s does not hold just a token; write it alone, as one word of ASCII in at most %d KiB", from, maxTokenBytes>>10)
	}
	return token, nil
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

// about is call for a path under one widget. The answer must be about that widget.
func (c *connection) about(ctx context.Context, method, id, rest string, body []byte, answer interface{ widgetID() string }) error {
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
