// Package safefetch makes HTTP requests for widgets.
//
// The threat is a widget that uses the server's place in the network: to reach
// a database, a cloud's metadata service, or Caddy's admin API. A request goes
// only to an origin that was granted, and only to addresses that were checked.
package safefetch

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// The limits of a request.
const (
	MaxBody        = 10 << 20 // each way, after decompression
	MaxRedirects   = 5
	DefaultTimeout = 30 * time.Second
	MaxTimeout     = 120 * time.Second

	maxURL     = 16 << 10
	maxHeaders = 64 << 10 // each way
)

// ErrInvalid matches the refusal of a request that is malformed. Every other
// error but a [NotGrantedError] is the network's, or the refusal of an address or a redirect.
var ErrInvalid = errors.New("the request is not valid")

// Options describe a client. All but IsAdminPort default to the system's.
type Options struct {
	// IsAdminPort reports a port that is refused on this machine, and on every address that is not public.
	IsAdminPort func(port uint16) bool

	Lookup func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial   func(ctx context.Context, to netip.AddrPort) (net.Conn, error)

	RootCAs *x509.CertPool
}

// Client has no cookies, no proxy and no credentials of its own. It is safe for concurrent use.
type Client struct {
	opts      Options
	transport *http.Transport
}

// New returns a client.
func New(opts Options) *Client {
	if opts.Lookup == nil {
		opts.Lookup = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	if opts.Dial == nil {
		opts.Dial = func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", to.String())
		}
	}
	c := &Client{opts: opts}
	c.transport = &http.Transport{
		DialContext:            c.dial,
		DialTLSContext:         c.dialTLS,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           256,
		MaxIdleConnsPerHost:    64,
		IdleConnTimeout:        time.Minute,
		MaxResponseHeaderBytes: maxHeaders,
	}
	return c
}

// Close closes the connections that are not in use.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Request is what a widget asks for.
type Request struct {
	URL, Method string
	Headers     map[string]string
	Body        []byte

	// These are the server's, and follow no redirect to another origin.
	Bearer  string
	Secrets []Secret // for any origin
}

// Do sends a request for a widget that has these permissions. The caller limits
// the time, and how much of the response it reads. Errors are fit for the widget to see.
// A body is too, but only once it has been read to its end without an error.
func (c *Client) Do(ctx context.Context, permissions []string, r Request) (*http.Response, error) {
	request, err := r.prepare(context.WithValue(ctx, callKey{}, ctx))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if err := checkGranted(request.URL, permissions); err != nil {
		return nil, err
	}
	request.Host = request.URL.Host
	client := http.Client{Transport: c.transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		return checkRedirect(next, via, permissions)
	}}
	if len(r.Secrets) > 0 {
		client.Transport = &secretTransport{next: c.transport, secrets: r.Secrets, origin: request.URL.Scheme + "://" + request.URL.Host}
	}
	response, err := client.Do(request)
	if err == nil && response.StatusCode < http.StatusOK { // its body is the connection, which no context ends
		_ = response.Body.Close()
		err = errors.New("it switched to another protocol")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot fetch from %s: %s", request.URL.Host, Describe(err))
	}
	return response, nil
}

// Describe returns the cause of a network error without the addresses in it.
func Describe(err error) string {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "it took too long; raise timeoutMs, or try again"
	}
	if _, ok := errors.AsType[*net.OpError](err); ok {
		return "the connection broke"
	}
	return err.Error()
}

// These belong to the connection, not to the widget.
var refusedHeaders = []string{"Host", "Connection", "Content-Length", "Transfer-Encoding", "Te", "Trailer", "Upgrade", "Keep-Alive", "Expect"}

func isServersHeader(canonical string) bool {
	return slices.Contains(refusedHeaders, canonical) || strings.HasPrefix(canonical, "Proxy-")
}

func (r Request) prepare(ctx context.Context) (*http.Request, error) {
	method := strings.ToUpper(cmp.Or(r.Method, http.MethodGet))
	if len(method) > 32 || !httpguts.ValidHeaderFieldName(method) || method == http.MethodConnect || method == http.MethodTrace {
		return nil, fmt.Errorf("the method %.40q is not allowed; use one such as GET or POST", r.Method)
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSpace(r.URL), bytes.NewReader(r.Body))
	if err != nil || len(r.URL) > maxURL || !isPlainHTTP(request.URL) {
		return nil, fmt.Errorf("url must be an absolute http(s) URL of at most %d bytes, with no user name", maxURL)
	}
	// A browser would escape these; net/http would send them as they are.
	request.URL.RawQuery = escapeQuery(request.URL.RawQuery)

	size := 0
	for name, value := range r.Headers {
		name = http.CanonicalHeaderKey(name)
		size += len(name) + len(value)
		switch {
		case size > maxHeaders:
			return nil, fmt.Errorf("the headers are over %d bytes", maxHeaders)
		case isServersHeader(name):
			return nil, fmt.Errorf("the header %.80s is the server's to set; leave it out", name)
		case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
			return nil, fmt.Errorf("the header %.80q has a character that a header cannot have", name)
		}
		request.Header.Add(name, value)
	}
	if r.Bearer != "" {
		request.Header.Set("Authorization", "Bearer "+r.Bearer)
	}
	request.Header.Del("Accept-Encoding") // or net/http would leave the body compressed
	if request.Header.Get("User-Agent") == "" {
		request.Header.Set("User-Agent", "caddy-widgets")
	}
	return request, nil
}

func isPlainHTTP(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil
}

func escapeQuery(query string) string {
	var escaped strings.Builder
	for _, c := range []byte(query) {
		if c <= ' ' || c > '~' || c == '"' || c == '<' || c == '>' {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

func checkRedirect(next *http.Request, via []*http.Request, permissions []string) error {
	if len(via) > MaxRedirects {
		return fmt.Errorf("it redirects more than %d times", MaxRedirects)
	}
	if !isPlainHTTP(next.URL) || checkGranted(next.URL, permissions) != nil {
		return fmt.Errorf("it redirects to %.20s://%.260s, which the widget was not granted", next.URL.Scheme, next.URL.Host)
	}
	next.Host = next.URL.Host
	// net/http would pass these on to another port, scheme or subdomain.
	if slices.ContainsFunc(via, func(earlier *http.Request) bool {
		return earlier.URL.Scheme != next.URL.Scheme || earlier.URL.Host != next.URL.Host
	}) {
		next.Header.Del("Authorization")
		next.Header.Del("Cookie")
	}
	if via[0].Header.Get("Referer") == "" {
		next.Header.Del("Referer") // its query may hold a key
	}
	return nil
}
