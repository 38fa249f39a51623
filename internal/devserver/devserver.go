// Package devserver is `caddy widgets dev`: a host page on loopback, which runs one
// widget as its author saves it.
//
// Behind the page is a real installation in a temporary folder. Each save is uploaded to it
// and approved, so the gate, the policy and the broker are those of production. The package
// registers no Caddy module, and so no config can make a server behave like it.
package devserver

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/caddywidgets/caddy-widgets/internal/installation"
	"github.com/caddywidgets/caddy-widgets/internal/stamp"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// Options are the command's argument and flags.
type Options struct {
	Source Source

	// Port is the one to listen on, or 0 for any. If it is busy, up to SparePorts after it are tried.
	Port, SparePorts int

	OwnOrigins bool   // at first, since the page can change it
	HostScript string // the file of a module that sets the frame up as a host would, if any

	Secrets []installation.Secret

	AllowTrusted, AllowPrivateNetwork bool

	// Installations returns those of the config that Caddy is running.
	Installations func() *installation.Set

	// OnProblem hears each new reason for which the widget cannot run.
	OnProblem func(string)
}

// Server serves the page and the widget. A process can have only one, as it has one Caddy.
type Server struct {
	opts      Options
	listeners []net.Listener
	port      string
	backend   *backend
	proxy     *proxy // nil unless the source is a dev server

	mu      sync.Mutex
	state   state
	changed chan struct{} // closed and replaced when state changes
}

// state is what the page is told.
type state struct {
	// Page changes when the page must load again, and Revision when the widget must.
	Page     string `json:"page"`
	Revision int    `json:"revision"`

	Source       string `json:"source"`
	IsDevServer  bool   `json:"isDevServer"`
	OwnOrigins   bool   `json:"ownOrigins"`
	AllowTrusted bool   `json:"allowTrusted"`
	HostScript   string `json:"hostScript"`

	// Socket is where a dev server tells of saves, or nil. The page listens too, since a stopped widget cannot.
	Socket *socket `json:"socket"`

	// Widget is the last version that could run, or nil. Problem is why the latest cannot.
	Widget      *widget.Manifest `json:"widget"`
	Permissions []string         `json:"permissions"` // in words, as the manifest orders them
	Problem     string           `json:"problem"`
	Note        string           `json:"note"`
}

// Listen takes a port and makes the installation. Call [Server.Close] to remove it.
func Listen(opts Options) (_ *Server, err error) {
	s := &Server{opts: opts, changed: make(chan struct{})}
	if s.listeners, err = listen(opts.Port, opts.SparePorts); err != nil {
		return nil, err
	}
	s.port = strconv.Itoa(portOf(s.listeners[0]))
	if devServer, ok := opts.Source.(*DevServer); ok {
		s.proxy = newProxy(devServer, s.port, func(opened socket) { s.update(func(st *state) { st.Socket = &opened }) })
	}
	s.state = state{
		Page:         rand.Text(),
		Source:       opts.Source.String(),
		IsDevServer:  s.proxy != nil,
		OwnOrigins:   opts.OwnOrigins,
		AllowTrusted: opts.AllowTrusted,
		HostScript:   opts.HostScript,
	}
	if s.backend, err = newBackend(s.port, opts); err != nil {
		s.closeListeners()
		return nil, err
	}
	return s, nil
}

// URL returns the address of the page.
func (s *Server) URL() string { return pageOrigin(s.port) + "/" }

// Serve answers requests and follows the source until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	server := &http.Server{Handler: s.handler(), ReadHeaderTimeout: time.Minute}
	defer server.Close()
	for _, listener := range s.listeners {
		go func() { stop(server.Serve(listener)) }()
	}
	s.follow(ctx)
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// Close removes the installation, with all that the widget has stored.
func (s *Server) Close() error {
	s.closeListeners()
	return s.backend.close()
}

func (s *Server) closeListeners() {
	for _, listener := range s.listeners {
		_ = listener.Close() // Serve may have closed it
	}
}

// follow polls, which works alike on every system, on shared folders and for a dev server.
func (s *Server) follow(ctx context.Context) {
	hostScript, _ := stamp.OfPath(s.opts.HostScript) // the page reports a file that is missing
	for ctx.Err() == nil {
		if found, isNew := s.opts.Source.poll(ctx); isNew {
			s.load(ctx, found)
		}
		if now, _ := stamp.OfPath(s.opts.HostScript); now != hostScript && now.Settled() {
			hostScript = now
			s.update(func(st *state) { st.Page = rand.Text() })
		}
		select {
		case <-ctx.Done():
		case <-time.After(s.opts.Source.interval()):
		}
	}
}

// load runs what was found. If that fails, the version before it goes on.
func (s *Server) load(ctx context.Context, found snapshot) {
	err := found.err
	var isChanged bool
	if err == nil {
		isChanged, err = s.backend.install(ctx, found)
	}
	if ctx.Err() != nil {
		return
	}
	s.update(func(st *state) {
		st.Note = found.note
		if err != nil {
			if st.Problem != err.Error() {
				s.opts.OnProblem(err.Error())
			}
			st.Problem = err.Error()
			return
		}
		// A dev server that was away may have other files under the same manifest.
		if isChanged || st.Problem != "" {
			st.Revision++
		}
		st.Problem, st.Widget, st.Permissions = "", &found.manifest, nil
		declared := hostPermissions(found.manifest)
		for _, permission := range found.manifest.Permissions {
			st.Permissions = append(st.Permissions, declared.Text(permission))
		}
	})
}

func (s *Server) update(change func(*state)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state)
	close(s.changed)
	s.changed = make(chan struct{})
}

// current returns the state, and a channel that is closed when it is out of date.
func (s *Server) current() (state, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state, s.changed
}
