package integration_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/textproto"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// client sends requests as they are written. It follows no redirect, decodes
// nothing, and opens a connection for each request.
type client struct {
	t       *testing.T
	address string
	http2   bool

	// secure, if set, carries the requests, to https addresses.
	secure http.RoundTripper
}

// client returns an HTTP/1.1 client that reports to t, which may be a subtest.
func (s *server) client(t *testing.T) client {
	return client{t: t, address: loopback(s.httpPort)}
}

// overEachProtocol runs a subtest over HTTP/1.1, and another over HTTP/2.
func (s *server) overEachProtocol(t *testing.T, test func(*testing.T, client)) {
	t.Helper()
	t.Run("HTTP1", func(t *testing.T) { test(t, s.client(t)) })
	t.Run("HTTP2", func(t *testing.T) { test(t, client{t: t, address: loopback(s.httpPort), http2: true}) })
}

func (s *server) get(target string, headers ...string) *response {
	s.t.Helper()
	return s.client(s.t).get(target, headers...)
}

func (s *server) do(method, target string, headers ...string) *response {
	s.t.Helper()
	return s.client(s.t).do(method, target, headers...)
}

// admin sends a request to the admin API.
func (s *server) admin(method, target, body string) *response {
	s.t.Helper()
	return client{t: s.t, address: loopback(s.adminPort)}.send(method, target, body)
}

// get requests a path, which is neither cleaned nor escaped. Each header is
// "Name: value", and one of them may be the Host.
func (c client) get(target string, headers ...string) *response {
	c.t.Helper()
	return c.send(http.MethodGet, target, "", headers...)
}

func (c client) do(method, target string, headers ...string) *response {
	c.t.Helper()
	return c.send(method, target, "", headers...)
}

func (c client) send(method, target, body string, headers ...string) *response {
	c.t.Helper()
	res, err := c.try(method, target, body, headers...)
	// Just after a reload, the old listener may accept a connection and close it unread.
	if res == nil && method == http.MethodGet && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)) {
		res, err = c.try(method, target, body, headers...)
	}
	if err != nil {
		c.t.Fatalf("%s %s %q: %v", method, target, headers, err)
	}
	return res
}

// try is send for a request that may fail, or for another goroutine.
func (c client) try(method, target, body string, headers ...string) (*response, error) {
	res, err := c.open(method, target, body, headers...)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	content, err := io.ReadAll(res.Body)
	res.body = string(content)
	return res, err
}

// open returns a response whose body is still to be read and closed.
func (c client) open(method, target, body string, headers ...string) (*response, error) {
	res := &response{t: c.t, asked: strings.Join(append([]string{method + " " + target}, headers...), ", ")}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	c.t.Cleanup(cancel)
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{Got1xxResponse: func(status int, h textproto.MIMEHeader) error {
		res.interim = append(res.interim, interim{status, http.Header(h)})
		return nil
	}})
	req, err := http.NewRequestWithContext(ctx, method, "http://"+c.address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.URL.Opaque, req.URL.RawQuery, _ = strings.Cut(target, "?")
	if strings.HasPrefix(target, "//") { // as Opaque, it would name a host
		req.URL.Path, req.URL.Opaque = req.URL.Opaque, ""
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ":")
		req.Header.Add(name, strings.TrimSpace(value))
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)

	if c.secure != nil {
		req.URL.Scheme = "https"
	}
	res.Response, err = c.transport().RoundTrip(req) //nolint:bodyclose // the caller does
	return res, err
}

func (c client) transport() http.RoundTripper {
	if c.secure != nil {
		return c.secure
	}
	transport := &http.Transport{DisableCompression: true, DisableKeepAlives: true, Protocols: new(http.Protocols)}
	transport.Protocols.SetHTTP1(!c.http2)
	transport.Protocols.SetUnencryptedHTTP2(c.http2)
	return transport
}

// response has checks that report to the test, and can be chained.
type response struct {
	*http.Response
	body    string
	interim []interim

	t     *testing.T
	asked string
}

// interim is a 1xx response.
type interim struct {
	status int
	header http.Header
}

func (r *response) errorf(format string, args ...any) {
	r.t.Helper()
	r.t.Errorf("%s: "+format, append([]any{r.asked}, args...)...)
}

func (r *response) wantStatus(status int) *response {
	r.t.Helper()
	if r.StatusCode != status {
		r.errorf("status %d, want %d; body %.200q", r.StatusCode, status, r.body)
	}
	return r
}

// wantHeader checks all the values of a header. With none, it must be absent.
func (r *response) wantHeader(name string, values ...string) *response {
	r.t.Helper()
	if got := r.Header.Values(name); !slices.Equal(got, values) {
		r.errorf("%s is %q, want %q", name, got, values)
	}
	return r
}

func (r *response) wantInHeader(name, part string) *response {
	r.t.Helper()
	if got := strings.Join(r.Header.Values(name), ", "); !strings.Contains(got, part) {
		r.errorf("%s is %q, want %q in it", name, got, part)
	}
	return r
}

func (r *response) wantBody(body string) *response {
	r.t.Helper()
	if r.body != body {
		r.errorf("body %.300q (%d bytes), want %.300q (%d bytes)", r.body, len(r.body), body, len(body))
	}
	return r
}

func (r *response) wantInBody(part string) *response {
	r.t.Helper()
	if !strings.Contains(r.body, part) {
		r.errorf("status %d, body %.300q, want %q in it", r.StatusCode, r.body, part)
	}
	return r
}

func (r *response) wantNotInBody(part string) *response {
	r.t.Helper()
	if strings.Contains(r.body, part) {
		r.errorf("status %d, body %.300q, want no %q in it", r.StatusCode, r.body, part)
	}
	return r
}

// etag returns the response's ETag, which it must have.
func (r *response) etag() string {
	r.t.Helper()
	tag := r.Header.Get("Etag")
	if tag == "" {
		r.t.Fatalf("%s: status %d with no ETag", r.asked, r.StatusCode)
	}
	return tag
}

// upstream starts a server for reverse_proxy, and returns its address.
func upstream(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	origin := httptest.NewServer(handler)
	t.Cleanup(origin.Close)
	return origin.Listener.Addr().String()
}
