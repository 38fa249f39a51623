package widgets

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// checkOwnOrigin refuses a server on which one host could reach both the
// console and untrusted pages, which could then act as a signed-in approver.
// Only host matchers tell origins apart; any other matcher may or may not hold.
func checkOwnOrigin(server *caddyhttp.Server) error {
	// One host for each that the config names, and one that it does not.
	hosts := map[string]bool{"any-other-host.invalid": true}
	(&reach{server: server, named: hosts}).walk(server.Routes)

	reachable, rival := false, ""
	for pattern := range hosts {
		host := strings.ReplaceAll(caddy.NewReplacer().ReplaceAll(pattern, "any"), "*", "any")
		ctx := context.WithValue(context.Background(), caddy.ReplacerCtxKey, caddy.NewReplacer())
		r := &reach{server: server, request: (&http.Request{Host: host}).WithContext(ctx)}
		r.walk(server.Routes)
		if r.console && r.untrusted != "" {
			return errSharedOrigin(server, r.untrusted)
		}
		reachable, rival = reachable || r.console, cmp.Or(r.untrusted, rival)
	}
	if !reachable && rival != "" { // it stands behind a handler that answers everything
		return errSharedOrigin(server, rival)
	}
	return nil
}

func errSharedOrigin(server *caddyhttp.Server, directive string) error {
	return fmt.Errorf("widget_console shares an origin with %s on %s, so a widget could act as an approver; "+
		"give the console a site block or a host matcher of its own", directive, strings.Join(server.Listen, ", "))
}

// reach is which of our handlers a request may come to. With no request, it
// visits every route and collects the hosts that are named.
type reach struct {
	server  *caddyhttp.Server
	request *http.Request
	named   map[string]bool
	invoked []string

	console   bool
	untrusted string // a directive
}

// walk reports whether the request surely ends in routes.
func (r *reach) walk(routes caddyhttp.RouteList) (ends bool) {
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

func (r *reach) visit(handler caddyhttp.MiddlewareHandler) (ends bool) {
	switch h := handler.(type) {
	case *caddyhttp.Subroute:
		return r.walk(h.Routes)
	case *caddyhttp.Invoke:
		if route := r.server.NamedRoutes[h.Name]; route != nil && !slices.Contains(r.invoked, h.Name) {
			r.invoked = append(r.invoked, h.Name)
			return r.walk(caddyhttp.RouteList{*route})
		}
	case *WidgetConsole:
		r.console = true
		return true
	case *WidgetApproval:
		r.untrusted = approvalHandler
		return true
	case *SCFOrigin, *RemoteComponents:
		r.untrusted = caddy.GetModuleName(h)
	}
	return false
}

func (r *reach) matches(sets caddyhttp.MatcherSets) (may, surely bool) {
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

func (r *reach) match(matcher any) (may, surely bool) {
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
