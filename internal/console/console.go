// Package console is the API and the page on which people decide about widgets.
//
// CI and agents hold API keys, and are not trusted to let code run: an API key
// can ask, and only an approver decides. Nor are they trusted with users' data: a
// session takes a host key, which in turn cannot upload. Who may do what is in
// one table, [Routes].
package console

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"strings"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/catalog"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/sso"
	"github.com/caddywidgets/caddy-widgets/internal/turns"
	"github.com/caddywidgets/caddy-widgets/web"
)

// Settings are what the operator has said of a console.
type Settings struct {
	Name        string
	Credentials Credentials
	Catalog     *catalog.Client // may be nil
	SSO         *sso.Provider   // may be nil
}

// Equal reports whether both admit the same holders with the same rights, to the same things.
func (s Settings) Equal(other Settings) bool {
	return s.Name == other.Name && reflect.DeepEqual(s.Credentials, other.Credentials) && s.Catalog.Equal(other.Catalog) && s.SSO.Equal(other.SSO)
}

// Config is what a console works on.
type Config struct {
	Settings
	Gate   *gate.Gate
	Ledger *approvals.Ledger
	Users  Users

	// Stopping ends the requests that are waiting for a decision.
	Stopping context.Context

	// OnError hears of each request that is refused or fails, with the whole cause.
	OnError func(r *http.Request, status int, err error)
}

// Console is an http.Handler for a whole origin. Its caller adds policy.Console to each response.
type Console struct {
	Config
	mux   *http.ServeMux
	turns turns.Lines[turn]
}

// An endpoint returns the body of its answer, which is sent as JSON unless it is a download.
type endpoint func(*Console, *call) (any, error)

// call is a request, and its maker once that is known.
type call struct {
	*http.Request
	Holder
	byCookie bool

	w      http.ResponseWriter
	status int
}

// Route is one route of the API.
type Route struct {
	Method, Path string
	Roles        []Role // who may call it
	serve        endpoint
}

var everyone = []Role{Approver, APIKey, HostKey}

// Routes returns every route of the API. An {id} in a path is a widget's, and
// is held to the caller's publishers before the route is served.
func Routes() []Route {
	approver := []Role{Approver}
	uploader := []Role{Approver, APIKey}
	host := []Role{Approver, HostKey}
	return []Route{
		{"GET", "/api/session", everyone, (*Console).showSession},
		{"POST", "/api/session", approver, (*Console).signIn},
		{"DELETE", "/api/session", approver, (*Console).signOut},

		{"GET", "/api/widgets", everyone, (*Console).listWidgets},
		{"POST", "/api/widgets", uploader, (*Console).upload},
		{"GET", "/api/widgets/{id}", everyone, (*Console).showWidget},
		{"DELETE", "/api/widgets/{id}", approver, (*Console).remove},
		{"GET", "/api/widgets/{id}/diff", approver, (*Console).diff},
		{"GET", "/api/widgets/{id}/versions", approver, (*Console).history},
		{"GET", "/api/widgets/{id}/versions/{hash}", approver, (*Console).downloadVersion},
		{"POST", "/api/widgets/{id}/rollback", approver, decision((*Console).rollback)},
		{"POST", "/api/widgets/{id}/approve", approver, decision((*Console).approve)},
		{"POST", "/api/widgets/{id}/decline", approver, decision((*Console).decline)},
		{"POST", "/api/widgets/{id}/revoke", approver, decision((*Console).revoke)},
		{"POST", "/api/widgets/{id}/disable", approver, decision((*Console).disable)},
		{"POST", "/api/widgets/{id}/enable", approver, decision((*Console).enable)},
		{"POST", "/api/widgets/{id}/sessions", host, (*Console).openSession},

		{"GET", "/api/users/{user}/data", host, (*Console).exportUserData},
		{"DELETE", "/api/users/{user}/data", host, (*Console).eraseUserData},

		{"GET", "/api/publishers", approver, (*Console).listPublishers},
		{"DELETE", "/api/publishers/{name}", approver, (*Console).forgetKey},

		{"GET", "/api/catalog", uploader, (*Console).showCatalog},
		{"POST", "/api/catalog/{id}/install", uploader, (*Console).installFromCatalog},

		{"GET", "/api/audit", approver, (*Console).audit},
	}
}

var pageFiles = map[string]string{"/": "index.html", "/console.js": "console.js", "/console.css": "console.css", "/icon.svg": "icon.svg"}

// New returns a console.
func New(config Config) *Console {
	c := &Console{Config: config, mux: http.NewServeMux()}
	methods := map[string][]string{}
	for _, route := range Routes() {
		c.mux.Handle(route.Method+" "+route.Path, c.handler(route))
		routeSlashUser(c.mux, route, c.handler(route))
		methods[route.Path] = append(methods[route.Path], route.Method)
	}
	for path, allowed := range methods {
		c.mux.Handle(path, c.handler(Route{Roles: everyone, serve: func(_ *Console, call *call) (any, error) {
			call.w.Header().Set("Allow", strings.Join(allowed, ", "))
			return nil, failure(http.StatusMethodNotAllowed, "this route takes %s", strings.Join(allowed, " or "))
		}}))
	}
	for pattern, serve := range signInRoutes {
		c.mux.Handle(pattern, c.answer(serve))
	}
	c.mux.Handle("/api/", c.handler(Route{Roles: everyone, serve: func(*Console, *call) (any, error) {
		return nil, failure(http.StatusNotFound, "there is no such route; see the console's manual")
	}}))
	return c
}

// ServeHTTP answers every request, errors included.
func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if name, ok := pageFiles[r.URL.Path]; ok && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		w.Header().Set("Content-Type", filecache.TypeOf(name))
		http.ServeFileFS(w, r, web.Dist, "dist/console/"+name)
		return
	}
	c.mux.ServeHTTP(w, r)
}

func (c *Console) handler(route Route) http.Handler {
	return c.answer(func(c *Console, call *call) (any, error) { return c.serve(route, call) })
}

// answer serves an endpoint to anyone.
func (c *Console) answer(serve endpoint) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := &call{Request: r, w: w, status: http.StatusOK}
		body, err := serve(c, call)
		if file, ok := body.(download); ok && err == nil {
			if err = c.send(call, file); err == nil {
				return
			}
		}
		if err != nil {
			var answer refusal
			call.status, answer.Message = explain(err)
			answer.Replaces, _ = errors.AsType[*gate.ReplaceError](err)
			c.OnError(r, call.status, err)
			body = answer
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(call.status)
		_ = json.NewEncoder(w).Encode(body) // a client that has left is no error of ours
	})
}

func (c *Console) serve(route Route, call *call) (body any, err error) {
	if call.Holder, err = c.authenticate(call); err != nil {
		return nil, err
	}
	if err := call.checkRole(route.Roles); err != nil {
		return nil, err
	}
	if id := call.id(); id != "" {
		if err := call.checkPublisher(id); err != nil {
			return nil, err
		}
	}
	return route.serve(c, call)
}
