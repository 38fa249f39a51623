package guard

import (
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/internal/undocumented"
)

// Announce makes the rules of the remote_components being provisioned cover the
// earlier directives of its block too, such as redir and basic_auth. The handler
// itself cannot come sooner: it would send files before basic_auth.
func (g *Guards) Announce(ctx caddy.Context, rules *Rules) {
	g.announced[ctx.Module()] = rules
	g.blocks[&undocumented.ServerOf(ctx).Routes] = true
	for _, routes := range undocumented.EnclosingBlocks(ctx) {
		g.blocks[routes] = false
	}
}

// announcement starts a block, and tells the exchange of a remote_components further on in it.
type announcement struct {
	rules    *Rules
	matchers caddyhttp.MatcherSets
}

func (a announcement) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	x := ExchangeOf(r)
	x.announced = append(x.announced, a)
	return next.ServeHTTP(w, r)
}

// withdrawal follows a remote_components that has matchers. A request that gets here has passed it by.
type withdrawal struct{ rules *Rules }

func (wd withdrawal) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	x := ExchangeOf(r)
	x.announced = slices.DeleteFunc(x.announced, func(a announcement) bool { return a.rules == wd.rules })
	return next.ServeHTTP(w, r)
}

// enforceAnnounced is for a request that is answered before it reaches remote_components.
func (x *Exchange) enforceAnnounced() {
	for _, a := range x.announced {
		// The matchers are asked only now, since one may look at what map or rewrite has done.
		if matches, err := a.matchers.AnyMatchWithError(x.request); matches || err != nil {
			x.add(a.rules.For(x.Publisher))
		}
	}
	x.announced = nil
}

func (g *Guards) insertAnnouncements(ctx caddy.Context) (err error) {
	for routes, isServer := range g.blocks {
		if *routes, err = g.withAnnouncements(ctx, *routes, isServer); err != nil {
			return err
		}
	}
	return nil
}

// withAnnouncements returns a block's routes with an announcement for each
// remote_components that another handler may answer before.
func (g *Guards) withAnnouncements(ctx caddy.Context, routes caddyhttp.RouteList, isServer bool) (result caddyhttp.RouteList, err error) {
	start := 0 // where the next announcement goes
	mayBeAnswered := false
	for _, route := range routes {
		result = append(result, route)
		for _, handler := range route.Handlers {
			if caddy.GetModuleName(handler) != "remote_components" {
				mayBeAnswered = mayBeAnswered || mayAnswer(handler)
				continue
			}
			if !mayBeAnswered || route.Group != "" { // another route of a group may take its place
				continue
			}
			rules := g.announced[handler.(caddy.Module)]
			if result, err = undocumented.InsertRoute(ctx, result, start, announcement{rules, route.MatcherSets}); err != nil {
				return nil, err
			}
			start++
			if len(route.MatcherSets) > 0 {
				if result, err = undocumented.InsertRoute(ctx, result, len(result), withdrawal{rules}); err != nil {
					return nil, err
				}
			}
		}
		if isBlock(route) || isServer && namesHost(route) {
			start = len(result)
			mayBeAnswered = false
		}
	}
	return result, nil
}

// mayAnswer leaves out the usual handlers that only pass a request on, which so
// need no announcement. scf_origin puts a policy on its own answers.
func mayAnswer(handler caddyhttp.MiddlewareHandler) bool {
	switch caddy.GetModuleName(handler) {
	case "scf_origin", "vars", "headers", "encode":
		return false
	}
	return true
}

// isBlock reports a site or a handle block, which later handlers do not cover.
func isBlock(route caddyhttp.Route) bool {
	return route.Terminal || slices.ContainsFunc(route.Handlers, func(handler caddyhttp.MiddlewareHandler) bool {
		name := caddy.GetModuleName(handler)
		return name == "subroute" || name == "invoke"
	})
}

// namesHost reports what is a site in JSON, where it need not be a block.
func namesHost(route caddyhttp.Route) bool {
	for _, set := range route.MatcherSets {
		for _, matcher := range set {
			switch matcher.(type) {
			case *caddyhttp.MatchHost, caddyhttp.MatchHost: // the latter in Caddy's redirects to HTTPS
				return true
			}
		}
	}
	return false
}
