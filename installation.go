package widgets

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/caddyserver/caddy/v2"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/broker"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

const (
	syncInterval  = 500 * time.Millisecond
	sweepInterval = time.Hour

	// storagePatience is how long a load, and the requests after it, wait for storage.
	storagePatience = 3 * time.Second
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
	broker *broker.Broker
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
			a.observer.decided(settings.Name, e)
			if e.Action == approvals.ActionRemove {
				in.dropData(ctx, e.ID)
			}
		},
		OnRewind: func(lost uint64) {
			in.logger.Warn("storage no longer has the last decision that was read, as after a restore; check that no revocation was undone", zap.Uint64("seq", lost))
		},
		Siblings: servingLedgers,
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
	in.broker, err = a.newBroker(ctx, in)
	return in, err
}

func (in *installation) dropData(ctx context.Context, id approvals.ID) {
	if err := in.broker.Data.Drop(ctx, id); err != nil {
		in.logger.Error("cannot delete the data of a removed widget; no widget can read it, but it is still in storage",
			zap.String("id", string(id)), zap.Error(err))
	}
}

// configAuthor is who the audit trail names for a change of approve lines.
const configAuthor = "Caddyfile"

// withdraw notes each approve line that the next config lacks, so that the
// version's sessions stay ended if the line comes back.
func (in *installation) withdraw(next *App) {
	var kept []approvals.Version
	if successor := next.installations[in.Name]; successor != nil {
		kept = successor.Approve
	}
	if err := in.ledger.WithdrawAllBut(context.Background(), configAuthor, kept); err != nil {
		in.logger.Warn("cannot note which approve lines are gone; if one returns within the hour, its sessions work again", zap.Error(err))
	}
}

// serving has the ledger of each installation that has started. During a reload, two configs have.
var serving sync.Map

func servingLedgers(yield func(*approvals.Ledger) bool) {
	serving.Range(func(ledger, _ any) bool { return yield(ledger.(*approvals.Ledger)) })
}

func (in *installation) release() {
	in.gate.Close()
	_, _ = shelves.Delete(in.Root) // Destruct cannot fail
}

// start carries on from the running config, if that surely has the same storage,
// and works in the background until ctx ends.
func (in *installation) start(ctx context.Context, running *App) {
	// This comes first, so that a decision is either inherited or told.
	serving.Store(in.ledger, nil)
	context.AfterFunc(ctx, func() { serving.Delete(in.ledger) })
	earlier := running.installations[in.Name]
	if earlier != nil && in.storage != "" && earlier.storage == in.storage {
		in.ledger.Succeed(earlier.ledger)
	}
	go in.watchStorage(ctx, earlier == nil)
	go in.tidy(ctx)
}

// watchStorage keeps the ledger fresh, and logs when that stops or starts working.
// With no earlier config to do it, it first withdraws the approve lines that are gone.
func (in *installation) watchStorage(ctx context.Context, mustWithdraw bool) {
	markTried := sync.OnceFunc(func() { close(in.tried) })
	var last error
	for ticks := time.Tick(min(syncInterval, time.Duration(in.MaxStaleness)/2)); ; {
		err := in.ledger.Sync(ctx)
		if err == nil && mustWithdraw {
			err = in.ledger.WithdrawAllBut(ctx, configAuthor, in.Approve)
			mustWithdraw = err != nil
		}
		markTried()
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, approvals.ErrUnreadable):
			if last == nil || last.Error() != err.Error() {
				in.logger.Error("cannot read the approvals from storage; widgets are refused until the record is put right", zap.Error(err))
			}
		case err != nil && last == nil:
			in.logger.Error("cannot read the approvals from storage; widgets are refused once max_staleness has passed", zap.Error(err))
		case err == nil && last != nil:
			in.logger.Info("the approvals can be read again")
		}
		last = err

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
