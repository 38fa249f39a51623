package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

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
		var err error
		from = "the token file" // its name may be a token, given by mistake
		if data, err = readFile(f.tokenFile, maxTokenBytes); err != nil {
			return "", fmt.Errorf("cannot read %s: %w; give --token-file a file that holds just a token, in at most %d KiB", from, err, maxTokenBytes>>10)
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
