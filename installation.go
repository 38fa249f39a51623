package widgets

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/caddyserver/caddy/v2"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

const (
	syncInterval = time.Second
	syncTimeout  = 15 * time.Second // long enough for the lock of a killed process to expire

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

	// started is closed once storage has been tried, or has taken too long.
	started chan struct{}
}

// installation returns the installation that settings describe, which must be normalized.
func (a *App) installation(ctx caddy.Context, settings InstallationSettings) (*installation, error) {
	if in, ok := a.installations[settings.Name]; ok {
		return in, in.mustEqual(settings)
	}
	ledger, err := approvals.NewLedger(ctx.Storage(), approvals.Options{
		Name:         settings.Name,
		Configured:   settings.Approve,
		MaxStaleness: time.Duration(settings.MaxStaleness),
	})
	if err != nil {
		return nil, err
	}
	shelf, _ := shelves.LoadOrStore(settings.Root, pooledShelf{gate.NewShelf(settings.Root)})
	in := &installation{
		InstallationSettings: settings,
		gate:                 gate.New(ledger, settings.Approve, shelf.(pooledShelf).Shelf, a.cache),
		ledger:               ledger,
		logger:               a.logger.With(zap.String("installation", settings.Name)),
		started:              make(chan struct{}),
	}
	a.installations[settings.Name] = in
	return in, nil
}

func (s InstallationSettings) mustEqual(other InstallationSettings) error {
	if !reflect.DeepEqual(s, other) {
		return fmt.Errorf("two widget_approval blocks give the name %q different settings; make them the same, with a snippet, or give one another name", s.Name)
	}
	return nil
}

func (in *installation) release() {
	_, _ = shelves.Delete(in.Root) // Destruct cannot fail
}

// watchStorage keeps the ledger fresh, and logs when that stops or starts working.
func (in *installation) watchStorage(ctx context.Context) {
	giveUp := time.AfterFunc(startTimeout, func() { close(in.started) })
	ticker := time.NewTicker(min(syncInterval, time.Duration(in.MaxStaleness)/2))
	defer ticker.Stop()
	for failing := false; ; {
		attempt, cancel := context.WithTimeout(ctx, syncTimeout)
		err := in.ledger.Sync(attempt)
		cancel()
		if giveUp.Stop() {
			close(in.started)
		}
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
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// awaitStart is for requests too: Caddy starts its apps in any order.
func (in *installation) awaitStart(ctx context.Context) {
	select {
	case <-in.started:
	default:
		select {
		case <-in.started:
		case <-ctx.Done():
		}
	}
}

// reportRefused logs each approval that does not make its widget run. It also
// hashes the packages before their first request.
func (in *installation) reportRefused(ctx context.Context) {
	in.awaitStart(ctx)
	for widget := range in.gate.Approved {
		if ctx.Err() != nil {
			return
		}
		if widget.Running == nil {
			in.logger.Warn("an approved widget is not served",
				zap.String("id", widget.ID), zap.String("state", string(widget.State)), zap.String("reason", widget.Error))
		}
	}
}

// list is gate.List with each running version's URL.
func (in *installation) list() ([]gate.Widget, error) {
	widgets, err := in.gate.List()
	for _, widget := range widgets {
		if widget.Running != nil && in.Origin != "" {
			widget.Running.URL = in.originOf(approvals.ID(widget.ID)) + widget.Running.Path
		}
	}
	return widgets, err
}
