package consoleserver

import (
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/intercept"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/reverseproxy"
)

// routeWalk finds which of our handlers a request may come to, by the rules that
// caddyhttp.Route documents. It runs no handler. With no request, it visits every
// route and collects the hosts that are named.
type routeWalk struct {
	server  *caddyhttp.Server
	request *http.Request
	named   map[string]bool
	invoked []string

	console   bool
	untrusted string // a directive
	mayFail   bool   // the console answers its own errors, but other handlers do not
}

func (r *routeWalk) walkWithErrors(routes caddyhttp.RouteList, onError *caddyhttp.HTTPErrorConfig) (ends bool) {
	ends = r.walk(routes)
	if onError != nil && r.mayFail {
		r.walk(onError.Routes)
	}
	return ends
}

// walk reports whether the request surely ends in routes.
func (r *routeWalk) walk(routes caddyhttp.RouteList) (ends bool) {
	entered := map[string]bool{} // the groups, such as handle blocks, of which a route surely matched
	for _, route := range routes {
		may, surely := r.matches(route.MatcherSets)
		if !may || entered[route.Group] {
			continue
		}
		entered[route.Group] = surely && route.Group != ""
		for _, handler := range route.Handlers {
			if r.visit(handler) && surely {
				return true
			}
		}
		if route.Terminal && surely {
			return true
		}
	}
	return false
}

func (r *routeWalk) visit(handler caddyhttp.MiddlewareHandler) (ends bool) {
	switch h := handler.(type) {
	case *caddyhttp.Subroute:
		return r.walkWithErrors(h.Routes, h.Errors)
	case *caddyhttp.Invoke:
		if route := r.server.NamedRoutes[h.Name]; route != nil && !slices.Contains(r.invoked, h.Name) {
			r.invoked = append(r.invoked, h.Name)
			return r.walk(caddyhttp.RouteList{*route})
		}
		return false
	}

	name := caddy.GetModuleName(handler)
	if name == "widget_console" {
		r.console = true
		return true
	}
	r.mayFail = true
	switch name {
	case "widget_approval":
		r.untrusted = name
		return true
	case "scf_origin", "remote_components":
		r.untrusted = name
	}

	var onResponse []caddyhttp.ResponseHandler
	switch h := handler.(type) {
	case *reverseproxy.Handler:
		onResponse = h.HandleResponse
	case *intercept.Intercept:
		onResponse = h.HandleResponse
	}
	for _, h := range onResponse {
		r.walk(h.Routes)
	}
	return false
}

func (r *routeWalk) matches(sets caddyhttp.MatcherSets) (may, surely bool) {
	if len(sets) == 0 {
		return true, r.request != nil
	}
	for _, set := range sets {
		setMay, setSurely := true, true
		for _, matcher := range set {
			may, surely := r.match(matcher)
			setMay, setSurely = setMay && may, setSurely && surely
		}
		may, surely = may || setMay, surely || setSurely
	}
	return may || r.request == nil, surely && r.request != nil
}

func (r *routeWalk) match(matcher any) (may, surely bool) {
	switch m := matcher.(type) {
	case *caddyhttp.MatchHost:
		if r.request != nil {
			matched, _ := m.MatchWithError(r.request) // a host matcher has no errors
			return matched, matched
		}
		for _, host := range *m {
			r.named[host] = true
		}
	case *caddyhttp.MatchNot:
		may, surely := r.matches(m.MatcherSets)
		return !surely, !may
	}
	return true, false
}
