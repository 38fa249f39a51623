package widgets

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/caddyserver/caddy/v2"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

const (
	syncInterval = 500 * time.Millisecond
	syncTimeout  = 15 * time.Second // long enough for the lock of a killed process to expire

	sweepInterval = time.Hour

	// startTimeout is how long a load, and the requests after it, wait for storage.
	startTimeout = 3 * time.Second
)

// shelves outlive a config, so that a reload hashes nothing again.
var shelves = caddy.NewUsagePool()

type pooledShelf struct{ *gate.Shelf }

func (pooledShelf) Destruct() error { return nil }

// installation is one storage plus one name: what all widget_approval handlers of that name share.
type installation struct {
	InstallationSettings
	gate   *gate.Gate
	ledger *approvals.Ledger
	logger *zap.Logger

	storage string // what it says of itself, if anything

	tried chan struct{} // closed after the first attempt to read storage
}

// installation returns the installation that settings describe, which must be normalized.
func (a *App) installation(ctx caddy.Context, settings InstallationSettings) (*installation, error) {
	if in, ok := a.installations[settings.Name]; ok {
		return in, in.mustEqual(settings)
	}
	in := &installation{
		InstallationSettings: settings,
		logger:               a.logger.With(zap.String("installation", settings.Name)),
		tried:                make(chan struct{}),
	}
	var err error
	in.ledger, err = approvals.NewLedger(ctx.Storage(), approvals.Options{
		Name:         settings.Name,
		Configured:   settings.Approve,
		MaxStaleness: time.Duration(settings.MaxStaleness),
		OnDecision: func(ctx context.Context, e approvals.Event) {
			in.tellOtherConfigs(ctx)
			a.observer.decided(settings.Name, e)
		},
	})
	if err != nil {
		return nil, err
	}
	if named, ok := ctx.Storage().(fmt.Stringer); ok {
		in.storage = fmt.Sprintf("%T %s", named, named)
	}
	shelf, _ := shelves.LoadOrStore(settings.Root, pooledShelf{gate.NewShelf(settings.Root)})
	in.gate = gate.New(in.ledger, shelf.(pooledShelf).Shelf, a.cache, settings.originOf)
	a.installations[settings.Name] = in
	return in, nil
}

// watching has each installation that is serving. During a reload, two configs are.
var watching sync.Map

// tellOtherConfigs makes a decision hold in the whole process before it is acknowledged.
func (in *installation) tellOtherConfigs(ctx context.Context) {
	for key := range watching.Range {
		if other := key.(*installation); other != in && other.Name == in.Name {
			_ = other.ledger.Sync(ctx) // its own next attempt reports a failure
		}
	}
}

func (s InstallationSettings) mustEqual(other InstallationSettings) error {
	if !reflect.DeepEqual(s, other) {
		return fmt.Errorf("two widget_approval blocks give the name %q different settings; make them the same, with a snippet, or give one another name", s.Name)
	}
	return nil
}

func (in *installation) release() {
	in.gate.Close()
	_, _ = shelves.Delete(in.Root) // Destruct cannot fail
}

// succeed carries on from the running config, if that surely has the same storage.
func (in *installation) succeed(running *App) {
	if earlier := running.installations[in.Name]; earlier != nil && in.storage != "" && earlier.storage == in.storage {
		in.ledger.Succeed(earlier.ledger)
	}
}

// watchStorage keeps the ledger fresh, and logs when that stops or starts working.
func (in *installation) watchStorage(ctx context.Context) {
	watching.Store(in, nil)
	defer watching.Delete(in)
	markTried := sync.OnceFunc(func() { close(in.tried) })
	for failing, ticks := false, time.Tick(min(syncInterval, time.Duration(in.MaxStaleness)/2)); ; {
		attempt, cancel := context.WithTimeout(ctx, syncTimeout)
		err := in.ledger.Sync(attempt)
		cancel()
		markTried()
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && !failing:
			in.logger.Error("cannot read the approvals from storage; widgets are refused once max_staleness has passed", zap.Error(err))
		case err == nil && failing:
			in.logger.Info("the approvals can be read again")
		}
		failing = err != nil

		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// tidy logs each approval that does not make its widget run, which also hashes
// the packages before their first request. Then it sweeps storage now and again.
func (in *installation) tidy(ctx context.Context) {
	<-in.tried
	for widget := range in.gate.Approved {
		if ctx.Err() != nil {
			return
		}
		if widget.Running == nil && widget.State != approvals.Disabled {
			in.logger.Warn("an approved widget is not served",
				zap.String("id", widget.ID), zap.String("state", string(widget.State)), zap.String("reason", widget.Error))
		}
	}
	for pause := time.Minute; ; pause = sweepInterval {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		if err := in.ledger.Sweep(ctx); err != nil && ctx.Err() == nil {
			in.logger.Warn("cannot look for abandoned uploads", zap.Error(err))
		}
	}
}
