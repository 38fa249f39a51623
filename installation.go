package widgets

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/certmagic"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/broker"
	"github.com/caddywidgets/caddy-widgets/internal/database"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/store"
)

// storagePatience is how long a load, and the requests after it, wait for storage.
const storagePatience = 3 * time.Second

// These outlive a config, so that a reload hashes nothing again and opens no second database.
var shelves, owners = caddy.NewUsagePool(), caddy.NewUsagePool()

type pooledShelf struct{ *gate.Shelf }

func (pooledShelf) Destruct() error { return nil }

type pooledOwner struct{ *database.Owner }

func (o pooledOwner) Destruct() error {
	o.Close()
	return nil
}

// ownerKey is equal for two configs that surely mean the same installation.
type ownerKey struct {
	name, database string
	storage        any
}

// installation is what all widget_approval handlers of one name share.
type installation struct {
	InstallationSettings
	gate   *gate.Gate
	ledger *approvals.Ledger
	broker *broker.Broker
	logger *zap.Logger

	storage    certmagic.Storage
	place      database.Place
	owner      *database.Owner
	ownerKey   ownerKey
	hasConsole bool

	tried <-chan struct{} // closed after the first attempt to read the approvals
}

// installation returns the installation that settings describe, which must be normalized.
func (a *App) installation(ctx caddy.Context, settings InstallationSettings) (*installation, error) {
	if in, ok := a.installations[settings.Name]; ok {
		return in, in.mustEqual(settings)
	}
	in := &installation{
		InstallationSettings: settings,
		logger:               a.logger.With(zap.String("installation", settings.Name)),
		storage:              ctx.Storage(),
	}
	if err := in.findOwner(a); err != nil {
		return nil, err
	}
	in.ledger = approvals.NewLedger(in.owner.Replica, approvals.Options{
		Configured:   settings.Approve,
		MaxStaleness: time.Duration(settings.MaxStaleness),
		OnDecision: func(ctx context.Context, e approvals.Event) {
			a.observer.decided(settings.Name, e)
			if e.Action == approvals.ActionRemove {
				in.deleteData(ctx, e.ID)
			}
		},
	})
	shelf, _ := shelves.LoadOrStore(settings.Root, pooledShelf{gate.NewShelf(settings.Root)})
	in.gate = gate.New(in.ledger, in.owner.Store, shelf.(pooledShelf).Shelf, a.cache, settings.originOf)
	a.installations[settings.Name] = in

	var err error
	in.broker, err = a.newBroker(in)
	return in, err
}

// findOwner opens nothing, since caddy validate calls it too.
func (in *installation) findOwner(a *App) (err error) {
	in.place.Name = in.Name
	if in.place.Setting, err = in.databaseLocation(); err != nil {
		return err
	}
	if store.HasPassword(in.Database) {
		in.logger.Warn("database has a password, which the admin API and the saved config will show; write it as a placeholder such as {env.DATABASE_URL}")
	}
	if files, ok := in.storage.(*certmagic.FileStorage); ok {
		if in.place.StorageDir, err = filepath.Abs(files.Path); err != nil {
			return err
		}
	}

	in.ownerKey = ownerKey{name: in.Name, database: in.place.Setting.Identity()}
	switch named, hasName := in.storage.(fmt.Stringer); {
	case in.Database != "":
	case in.place.StorageDir != "":
		in.ownerKey.storage = in.place.StorageDir
	case hasName:
		in.ownerKey.storage = fmt.Sprintf("%T %s", named, named)
	default: // nothing tells whether the next config has the same storage
		in.ownerKey.storage = a
	}
	owner, _ := owners.LoadOrStore(in.ownerKey, pooledOwner{database.NewOwner(in.place)})
	in.owner = owner.(pooledOwner).Owner
	return nil
}

func (in *installation) release() {
	in.gate.Close()
	_, _ = shelves.Delete(in.Root) // neither Destruct can fail
	_, _ = owners.Delete(in.ownerKey)
}

// start works in the background until ctx ends.
func (in *installation) start(ctx context.Context, running *App) {
	in.tried = in.owner.Use(ctx, database.User{
		Storage:      in.storage,
		HasConsole:   in.hasConsole,
		MaxStaleness: time.Duration(in.MaxStaleness),
		Logger:       in.logger,
	})
	isFirst := running.installations[in.Name] == nil
	go func() {
		if !in.awaitApprovals(ctx) {
			return
		}
		if isFirst { // otherwise the config before this one does it
			in.withdrawLines(ctx, nil, in.Approve)
		}
		in.logUnserved(ctx)
	}()
}

// awaitApprovals reports false if ctx ends first.
func (in *installation) awaitApprovals(ctx context.Context) bool {
	select {
	case <-in.tried:
	case <-ctx.Done():
	}
	for ticks := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-ticks {
		if _, err := in.ledger.Snapshot(); err == nil {
			return true
		}
	}
	return false
}

// logUnserved logs each approval that does not make its widget run, which also
// hashes the packages before their first request.
func (in *installation) logUnserved(ctx context.Context) {
	for widget := range in.gate.Approved {
		if ctx.Err() != nil {
			return
		}
		if widget.Running == nil && widget.State != approvals.Disabled {
			in.logger.Warn("an approved widget is not served",
				zap.String("id", widget.ID), zap.String("state", string(widget.State)), zap.String("reason", widget.Error))
		}
	}
}

func (in *installation) deleteData(ctx context.Context, id approvals.ID) {
	if err := in.owner.Store.Purge(ctx); err != nil {
		in.logger.Error("cannot delete the data of a removed widget; no widget can read it, and it is deleted within the hour",
			zap.String("id", string(id)), zap.Error(err))
	}
}

// configAuthor is who the audit trail names for a change of approve lines.
const configAuthor = "Caddyfile"

// withdraw notes each approve line that the next config lacks.
func (in *installation) withdraw(next *App) {
	var kept []approvals.Version
	if successor := next.installations[in.Name]; successor != nil {
		kept = successor.Approve
	}
	in.withdrawLines(context.Background(), in.Approve, kept)
}

// withdrawLines makes the sessions of a removed approve line stay ended if the line comes back.
func (in *installation) withdrawLines(ctx context.Context, had, kept []approvals.Version) {
	if err := in.owner.WithdrawLines(ctx, in.ledger, configAuthor, had, kept); err != nil && ctx.Err() == nil {
		in.logger.Warn("cannot note which approve lines are gone; if one returns within the hour, its sessions work again", zap.Error(err))
	}
}
