package devserver

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"

	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/respond"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
	"github.com/caddywidgets/caddy-widgets/policy"
)

// proxy sends a dev server's files under a widget's policy.
//
// A dev server writes addresses from its root, so it needs a whole host. That policy lets
// any origin read, so the host's name is a secret, as the key in a widget's address is.
type proxy struct {
	to         *DevServer
	port       string
	opaqueHost string
	policies   sync.Map // *policy.Policy by host, for the hosts that sessions have named
	onSocket   func(socket)
}

// socket is a WebSocket that the widget's page has opened to the dev server.
type socket struct {
	URL      string `json:"url"`
	Protocol string `json:"protocol"`
}

func newProxy(to *DevServer, port string, onSocket func(socket)) *proxy {
	secretHost := net.JoinHostPort(strings.ToLower(rand.Text())+"."+widgetsDomain, port)
	return &proxy{to: to, port: port, opaqueHost: secretHost, onSocket: onSocket}
}

// redirectSession makes a session load its files from the dev server.
func (p *proxy) redirectSession(session *gate.Session) error {
	address := "http://" + p.opaqueHost
	if session.OwnOrigin {
		address = session.URL
	}
	origin, u, err := policy.ParseURL(address)
	if err != nil {
		return err
	}
	widget, err := policy.NewWidget([]string{pageOrigin(p.port)}, policy.Options{Publisher: session.OwnOrigin})
	if err != nil {
		return err
	}
	if session.OwnOrigin { // its 'self' covers a socket
		p.policies.Store(u.Host, widget.OwnOrigin())
	} else {
		// Hot reload needs a socket to the same host, and nothing else.
		ws := policy.Origin{Scheme: "ws", Host: origin.Host, Port: origin.Port}
		p.policies.Store(u.Host, widget.Confine([]policy.Location{{Origin: origin, Path: "/"}, {Origin: ws, Path: "/"}}, nil))
	}
	session.URL = origin.String() + p.to.base.EscapedPath()
	return nil
}

// serve reports false for a request that is the gate's to answer.
func (p *proxy) serve(w http.ResponseWriter, r *http.Request) bool {
	known, ok := p.policies.Load(r.Host)
	if !ok || strings.HasPrefix(r.URL.Path, "/_widgets/") || strings.HasPrefix(r.URL.Path, "/agentmux/") {
		return false
	}
	widgetPolicy := known.(*policy.Policy).For(r)
	refuse := func(status int, reason string) {
		widgetPolicy.Apply(w.Header())
		http.Error(w, reason, status)
	}
	if widgetPolicy.Refuses(r) {
		refuse(http.StatusForbidden, respond.NoServiceWorkers)
		return true
	}
	(&httputil.ReverseProxy{
		Transport: direct,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host = p.to.base.Scheme, p.to.base.Host, ""
			r.Out.URL.RawQuery = r.In.URL.RawQuery
			r.Out.Header.Del("Accept-Encoding")  // or the probe could not be added
			if r.In.Header.Get("Origin") != "" { // a dev server takes a socket only from its own pages
				r.Out.Header.Set("Origin", p.to.base.Scheme+"://"+p.to.base.Host)
			}
		},
		ModifyResponse: func(response *http.Response) error {
			widgetPolicy.Apply(response.Header)
			if response.StatusCode == http.StatusSwitchingProtocols && r.Header.Get("Origin") != pageOrigin(p.port) {
				p.onSocket(socket{"ws://" + r.Host + r.URL.RequestURI(), response.Header.Get("Sec-WebSocket-Protocol")})
			}
			if response.StatusCode != http.StatusOK || !isPage(response) || r.Header.Get("Sec-Fetch-Dest") != "iframe" {
				return nil
			}
			return addProbe(response)
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			refuse(http.StatusBadGateway, "The dev server has not answered: "+err.Error())
		},
	}).ServeHTTP(w, r)
	return true
}

func addProbe(response *http.Response) error {
	defer response.Body.Close()
	page, err := io.ReadAll(io.LimitReader(response.Body, widget.MaxBytes+1))
	if len(page) > widget.MaxBytes {
		return fmt.Errorf("its page is over %d MiB, which no package may be", widget.MaxBytes>>20)
	}
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(withProbe(page))), -1
	response.Header.Del("Content-Length")
	response.Header.Set("Cache-Control", "no-store") // its validators are those of the page without the probe
	return err
}
