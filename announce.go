package widgets

import (
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/encode"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/headers"
)

// announcement tells the exchange of a remote_components further on in its
// block, whose policy then also covers an answer from redir, basic_auth and the
// like. The handler itself cannot come sooner: it would send files before basic_auth.
type announcement struct {
	components *RemoteComponents
	matchers   caddyhttp.MatcherSets
}

func (a announcement) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	x := exchangeOf(r)
	x.announced = append(x.announced, a)
	return next.ServeHTTP(w, r)
}

// withdrawal follows a remote_components that has matchers. A request that gets here has passed it by.
type withdrawal struct{ components *RemoteComponents }

func (wd withdrawal) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	x := exchangeOf(r)
	x.announced = slices.DeleteFunc(x.announced, func(a announcement) bool { return a.components == wd.components })
	return next.ServeHTTP(w, r)
}

// announceComponents returns a block's routes with an announcement for each
// remote_components that another handler may answer before.
func announceComponents(ctx caddy.Context, routes caddyhttp.RouteList, isServer bool) (_ caddyhttp.RouteList, err error) {
	var result caddyhttp.RouteList
	start, preceded := 0, false
	for _, route := range routes {
		result = append(result, route)
		for _, handler := range route.Handlers {
			if rc, ok := handler.(*RemoteComponents); !ok {
				preceded = preceded || mayAnswer(handler)
			} else if preceded && route.Group == "" { // another route of a group may take its place
				if result, err = insertHandler(ctx, result, start, announcement{rc, route.MatcherSets}); err != nil {
					return nil, err
				}
				if start++; len(route.MatcherSets) > 0 {
					if result, err = insertHandler(ctx, result, len(result), withdrawal{rc}); err != nil {
						return nil, err
					}
				}
			}
		}
		if isBlock(route) || isServer && namesHost(route) {
			start, preceded = len(result), false
		}
	}
	return result, nil
}

// mayAnswer leaves out the usual handlers that only pass a request on, so that it
// takes no route more. scf_origin puts a policy on its own answers.
func mayAnswer(handler caddyhttp.MiddlewareHandler) bool {
	switch handler.(type) {
	case *SCFOrigin, *caddyhttp.VarsMiddleware, *headers.Handler, *encode.Encode:
		return false
	}
	return true
}

// isBlock reports a site or a handle block, whose answers are its own affair.
func isBlock(route caddyhttp.Route) bool {
	return route.Terminal || slices.ContainsFunc(route.Handlers, is[*caddyhttp.Subroute]) || slices.ContainsFunc(route.Handlers, is[*caddyhttp.Invoke])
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

func is[T caddyhttp.MiddlewareHandler](handler caddyhttp.MiddlewareHandler) bool {
	_, ok := handler.(T)
	return ok
}
