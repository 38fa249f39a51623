package devserver

import (
	"encoding/json"
	"fmt"

	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/web"
)

// pageFiles are files of web.Dist, by route.
var pageFiles = map[string]string{
	"GET /{$}":              "dist/dev/index.html",
	"GET /dev.js":           "dist/dev/dev.js",
	"GET /dev.css":          "dist/dev/dev.css",
	"GET /icon.svg":         "dist/console/icon.svg",
	"GET /_widgets/host.js": "dist/widget-frame.js",
}

// handler routes by host. Any other name than ours is one that a site has pointed at this machine (DNS rebinding).
func (s *Server) handler() http.Handler {
	page := s.pageHandler()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: strings.ToLower(r.Host)}).Hostname()
		switch {
		case host == pageHost:
			page.ServeHTTP(w, r)
		case host == gateHost && r.URL.Path == "/":
			http.Redirect(w, r, s.URL(), http.StatusFound)
		case host != gateHost && !strings.HasSuffix(host, "."+widgetsDomain):
			http.Error(w, "This server answers only as "+s.URL(), http.StatusMisdirectedRequest)
		// Any site can send "null", as an opaque widget does. It still lacks the secret in each address and token.
		case !slices.Contains([]string{"", "null", pageOrigin(s.port), "http://" + r.Host}, r.Header.Get("Origin")):
			refuseOtherSite(w)
		case s.proxy == nil || !s.proxy.serve(w, r):
			s.backend.ServeHTTP(w, r)
		}
	})
}

func refuseOtherSite(w http.ResponseWriter) {
	http.Error(w, "This server answers only its own page.", http.StatusForbidden)
}

func (s *Server) pageHandler() http.Handler {
	mux := http.NewServeMux()
	for route, file := range pageFiles {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, web.Dist, file) })
	}
	mux.HandleFunc("GET /host-script.js", s.sendHostScript)
	mux.HandleFunc("GET /state", s.streamState)
	mux.HandleFunc("POST /session", s.openSession)
	mux.HandleFunc("POST /mode", s.setMode)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Cache-Control", "no-store")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Frame-Options", "DENY")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")

		// Another port of localhost is another site too. A link to the page is all that one may follow.
		isOwn := slices.Contains([]string{"", "none", "same-origin"}, r.Header.Get("Sec-Fetch-Site")) &&
			slices.Contains([]string{"", pageOrigin(s.port)}, r.Header.Get("Origin"))
		isLink := r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
		if !isOwn && !isLink {
			refuseOtherSite(w)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (s *Server) sendHostScript(w http.ResponseWriter, _ *http.Request) {
	script, err := os.ReadFile(s.opts.HostScript)
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	_, _ = w.Write(script) // a client that has left is no error of ours
}

// streamState sends the state now and at each change, as server-sent events.
func (s *Server) streamState(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		now, changed := s.current()
		text, _ := json.Marshal(now) // it has only plain values
		_, _ = fmt.Fprintf(w, "data: %s\n\n", text)
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}

func (s *Server) openSession(w http.ResponseWriter, r *http.Request) {
	user := r.URL.Query().Get("user")
	if user == "" || len(user) > gate.MaxUserBytes {
		http.Error(w, fmt.Sprintf("a user's id has 1 to %d bytes", gate.MaxUserBytes), http.StatusBadRequest)
		return
	}
	session, err := s.backend.openSession(r.Context(), user)
	if err == nil && s.proxy != nil {
		err = s.proxy.redirectSession(session)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(session) // a client that has left is no error of ours
}

func (s *Server) setMode(w http.ResponseWriter, r *http.Request) {
	var err error
	s.update(func(st *state) {
		on := r.URL.Query().Has("own_origins")
		if err = s.backend.setOwnOrigins(on); err == nil && on != st.OwnOrigins {
			st.OwnOrigins = on
			st.Revision++
		}
	})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}
