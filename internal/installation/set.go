// Package installation assembles what all widget_approval handlers of one name
// share, which is a database, a ledger, a gate and a broker, and carries that
// through Caddy's starts, reloads and stops. No request is answered here.
package installation

import (
	"context"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/internal/broker"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/observe"
	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
	"github.com/caddywidgets/caddy-widgets/internal/undocumented"
)

// storageTimeout is how long a load, and the requests after it, wait for storage.
const storageTimeout = 3 * time.Second

// pool has what outlives a config, so that a reload hashes nothing again, opens
// no second database, and does not double the calls that may be under way.
var pool = caddy.NewUsagePool()

// The keys of the pool, beside databaseKey.
type (
	packageIndexKey string // a root
	callLimitsKey   struct{}
)

// Set is the installations of one config. The zero value is empty.
type Set struct {
	cache    *filecache.Cache
	observer *observe.Observer
	logger   *zap.Logger
	active   func() *Set

	byName     map[string]*Installation // only read, once the config is provisioned
	fetcher    *safefetch.Client
	callLimits *broker.Limits
	created    time.Time

	started  chan struct{}
	lifetime context.Context
	stop     context.CancelFunc

	stopping      context.Context
	beginStopping context.CancelFunc
}

// NewSet returns an empty set. The function active returns that of the config which Caddy is running at the time.
func NewSet(cache *filecache.Cache, observer *observe.Observer, logger *zap.Logger, active func() *Set) *Set {
	callLimits, _ := pool.LoadOrStore(callLimitsKey{}, new(broker.Limits))
	s := &Set{
		cache:      cache,
		observer:   observer,
		logger:     logger,
		active:     active,
		byName:     map[string]*Installation{},
		fetcher:    safefetch.New(safefetch.Options{IsAdminPort: undocumented.IsAdminPort}),
		callLimits: callLimits.(*broker.Limits),
		created:    time.Now(),
		started:    make(chan struct{}),
	}
	s.lifetime, s.stop = context.WithCancel(context.Background())
	s.stopping, s.beginStopping = context.WithCancel(s.lifetime)
	return s
}

// Named returns the installation of a name, or nil.
func (s *Set) Named(name string) *Installation { return s.byName[name] }

// DatabaseFiles returns the files of each database that a setting names.
func (s *Set) DatabaseFiles() (files []string) {
	for _, in := range s.byName {
		files = append(files, in.place.Setting.Files()...)
	}
	return files
}

// Start reads each installation's approvals, and keeps them current.
func (s *Set) Start() {
	// Storage that does not answer makes widgets unavailable, but not the rest of the config.
	timeoutCtx, cancel := context.WithTimeout(s.lifetime, storageTimeout)
	defer cancel()
	for name, in := range s.byName {
		in.start(s.lifetime, s.active().Named(name) == nil)
	}
	for _, in := range s.byName {
		select {
		case <-in.firstAttempt:
		case <-timeoutCtx.Done():
		}
	}
	close(s.started)
}

// Stop ends the work that Start began, and notes each approve line that the next config lacks.
func (s *Set) Stop() {
	s.stop()
	next := s.active()
	if !next.created.After(s.created) { // Caddy is exiting, or this is the config that has failed to load
		return
	}
	timeoutCtx, done := context.WithTimeout(context.Background(), storageTimeout)
	go func() {
		defer done()
		for name, in := range s.byName {
			in.withdrawLinesMissingFrom(next.Named(name))
		}
	}()
	<-timeoutCtx.Done()
}

// Close frees what NewSet and Join took.
func (s *Set) Close() {
	s.stop()
	s.fetcher.Close()
	for _, in := range s.byName {
		in.close()
	}
	_, _ = pool.Delete(callLimitsKey{}) // there is nothing to destruct
}

// StoppingWith returns a context for the requests that wait for news. It ends with the config,
// or with the server that is being provisioned: Caddy may stop that first, and then waits for its requests.
func (s *Set) StoppingWith(ctx caddy.Context) context.Context {
	ctx.Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server).RegisterOnShutdown(s.beginStopping)
	return s.stopping
}

// IsRunning waits for Start, since Caddy starts its apps in any order. It
// reports false for a request whose connection has outlived this config.
func (s *Set) IsRunning() bool {
	select {
	case <-s.started: // this takes no lock, unlike a select of two channels
	default:
		select {
		case <-s.started:
		case <-s.lifetime.Done():
		}
	}
	return s.lifetime.Err() == nil
}

// Current returns the installation that must judge a request for in, or nil. A
// connection may outlive its config, and the next one may have revoked a widget.
func (s *Set) Current(in *Installation) *Installation {
	if s.IsRunning() {
		return in
	}
	return s.active().Named(in.Name)
}
