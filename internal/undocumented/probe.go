package undocumented

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

func errUnsupported(difference string) error {
	return fmt.Errorf("caddy-widgets cannot guard a server on this version of Caddy: %s; "+
		"build with the version of Caddy in this module's go.mod, or upgrade the module", difference)
}

// probe is one request, made in memory before the server listens. It ends in
// our own route, and reaches none of the operator's.
type probe struct {
	ctx       caddy.Context
	wantError bool

	reachedRoutes, reachedErrors bool
	marksUnhandled, rewinds      bool
	takesLateRoutes              bool
}

// checkAssumptions returns an error that names the first assumption that fails on server.
func checkAssumptions(ctx caddy.Context, server *caddyhttp.Server, w *wrapper) (err error) {
	if slices.ContainsFunc(server.Routes, isUnprovisioned) {
		return errUnsupported("it provisions named routes before the others")
	}
	if _, ok := adminAddress(ctx); !ok {
		return errUnsupported("the address of its admin API cannot be read")
	}

	// Should the request reach the operator's routes after all, a proxy sends nothing for one that is canceled.
	canceled, cancel := context.WithCancel(context.Background())
	cancel()
	r, err := http.NewRequestWithContext(canceled, http.MethodHead, "http://probe.invalid/", http.NoBody)
	if err != nil {
		return err
	}
	p := &probe{ctx: ctx, wantError: hasErrorRoutes(server)}
	w.probe = p
	defer func() {
		w.probe = nil
		if cause := recover(); cause != nil {
			err = errUnsupported(fmt.Sprint("a provisioned server cannot take a request: ", cause))
		}
	}()
	server.ServeHTTP(discardedResponse{}, r)

	switch {
	case !p.reachedRoutes:
		return errUnsupported("its routes cannot be wrapped")
	case p.wantError && !p.reachedErrors:
		return errUnsupported("its error routes cannot be wrapped")
	case !p.takesLateRoutes:
		return errUnsupported("a provisioned block cannot be given another route")
	case !p.marksUnhandled:
		return errUnsupported("it does not mark a request that no handler answers")
	case !p.rewinds:
		return errUnsupported("a request cannot enter a handle block twice")
	}
	return nil
}

func (p *probe) inRoutes(w http.ResponseWriter, r *http.Request) error {
	p.reachedRoutes = true
	caddyhttp.SetVar(r.Context(), caddyhttp.LogSkipVar, true)

	entries := 0
	routes, err := InsertRoute(p.ctx, nil, 0, middlewareFunc(func(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
		entries++
		return next.ServeHTTP(w, r)
	}))
	if err != nil {
		return err
	}
	routes[0].Group = "probe"
	block := new(caddyhttp.Subroute)
	if err := block.Provision(p.ctx); err != nil {
		return err
	}
	block.Routes = routes
	rewind := Checkpoint(r)
	for range 2 {
		if err := block.ServeHTTP(w, r, endOfRoutes()); err != nil {
			return err
		}
		rewind()
	}
	p.takesLateRoutes, p.rewinds = entries > 0, entries == 2
	p.marksUnhandled = IsUnhandled(r)

	if p.wantError {
		return caddyhttp.Error(http.StatusNotFound, nil)
	}
	return nil
}

type discardedResponse struct{}

func (discardedResponse) Header() http.Header         { return http.Header{} }
func (discardedResponse) WriteHeader(int)             {}
func (discardedResponse) Write(p []byte) (int, error) { return len(p), nil }
