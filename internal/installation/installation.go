package installation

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
	"github.com/caddywidgets/caddy-widgets/internal/identity"
	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/userdata"
)

// Installation is what all widget_approval handlers of one name share.
type Installation struct {
	Settings
	Gate   *gate.Gate
	Ledger *approvals.Ledger
	Broker *broker.Broker
	Logger *zap.Logger

	// HasConsole must be set before the config starts. An installation with a console needs a database.
	HasConsole bool

	storage     certmagic.Storage
	place       database.Place
	owner       *database.Owner
	databaseKey databaseKey

	firstAttempt <-chan struct{} // closed after the first attempt to read the approvals
}

// databaseKey is equal for two configs that surely mean the same installation.
type databaseKey struct {
	name, database string
	storage        any
}

type pooledOwner struct{ *database.Owner }

func (o pooledOwner) Destruct() error {
	o.Close()
	return nil
}

// Join returns the installation that settings describe, which must be normalized.
// It opens nothing, since caddy validate calls it too.
func (s *Set) Join(ctx caddy.Context, settings Settings) (in *Installation, err error) {
	stopping := s.StoppingWith(ctx)
	if known := s.byName[settings.Name]; known != nil {
		return known, known.MustEqual(settings)
	}
	in = &Installation{Settings: settings, Logger: s.logger.With(zap.String("installation", settings.Name)), storage: ctx.Storage()}
	if err := in.findDatabase(s); err != nil {
		return nil, err
	}
	in.Ledger = approvals.NewLedger(in.owner.Replica, approvals.Options{
		Configured:   settings.Approve,
		MaxStaleness: time.Duration(settings.MaxStaleness),
		OnDecision: func(ctx context.Context, e approvals.Event) {
			s.observer.RecordDecision(settings.Name, e)
			if e.Action == approvals.ActionRemove {
				in.purgeRemoved(ctx, e.ID)
			}
		},
	})
	packages, _ := pool.LoadOrStore(packageIndexKey(settings.Root), gate.NewPackageIndex(settings.Root))
	in.Gate = gate.New(in.Ledger, in.owner.Store, packages.(*gate.PackageIndex), s.cache, settings.OriginOf)
	in.Gate.Declared = settings.declared()
	if settings.OwnOrigins {
		in.Gate.OwnOrigin = settings.originAt
	}
	s.byName[settings.Name] = in

	in.Broker = &broker.Broker{
		Gate:     in.Gate,
		Data:     userdata.Data{Store: in.owner.Store, Quota: in.StorageQuota},
		Fetcher:  s.fetcher,
		Identity: &identity.Issuer{Ledger: in.Ledger, Origin: settings.OriginOf},
		Limits:   s.callLimits,
		Stopping: stopping.Done(),
		OnError:  func(err error) { in.Logger.Error("a widget's call failed", zap.Error(err)) },
	}
	if in.Gate.Secrets, err = in.loadSecrets(); err != nil {
		return nil, err
	}
	if in.Agents != nil {
		in.Broker.Agents, err = in.Agents.client(in.Logger)
	}
	return in, err
}

func (in *Installation) findDatabase(s *Set) (err error) {
	in.place.Name = in.Name
	if in.place.Setting, err = in.databaseLocation(); err != nil {
		return err
	}
	if store.HasPassword(in.Database) {
		WarnOfWrittenSecret(in.Logger, "database")
	}
	if files, ok := in.storage.(*certmagic.FileStorage); ok {
		if in.place.StorageDir, err = filepath.Abs(files.Path); err != nil {
			return err
		}
	}

	in.databaseKey = databaseKey{name: in.Name, database: in.place.Setting.Identity()}
	switch named, hasName := in.storage.(fmt.Stringer); {
	case in.Database != "":
	case in.place.StorageDir != "":
		in.databaseKey.storage = in.place.StorageDir
	case hasName:
		in.databaseKey.storage = fmt.Sprintf("%T %s", named, named)
	default: // nothing tells whether the next config has the same storage
		in.databaseKey.storage = s
	}
	owner, _ := pool.LoadOrStore(in.databaseKey, pooledOwner{database.NewOwner(in.place)})
	in.owner = owner.(pooledOwner).Owner
	return nil
}

func (in *Installation) close() {
	in.Gate.Close()
	_, _ = pool.Delete(packageIndexKey(in.Root)) // neither can fail
	_, _ = pool.Delete(in.databaseKey)
}

// start works in the background until ctx ends. isNew says that the running config lacks this installation.
func (in *Installation) start(ctx context.Context, isNew bool) {
	in.firstAttempt = in.owner.Use(ctx, database.User{
		Storage:      in.storage,
		HasConsole:   in.HasConsole,
		MaxStaleness: time.Duration(in.MaxStaleness),
		Logger:       in.Logger,
	})
	go func() {
		if !in.awaitApprovals(ctx) {
			return
		}
		if isNew { // otherwise the config before this one does it
			in.withdrawLines(ctx, nil, in.Approve)
		}
		in.logUnserved(ctx)
	}()
}

// awaitApprovals reports false if ctx ends first.
func (in *Installation) awaitApprovals(ctx context.Context) bool {
	select {
	case <-in.firstAttempt:
	case <-ctx.Done():
	}
	for ticks := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-ticks {
		if _, err := in.Ledger.Snapshot(); err == nil {
			return true
		}
	}
	return false
}

// logUnserved logs each approval that does not make its widget run, which also
// hashes the packages before their first request.
func (in *Installation) logUnserved(ctx context.Context) {
	for widget := range in.Gate.Approved {
		if ctx.Err() != nil {
			return
		}
		if widget.Running == nil && widget.State != approvals.Disabled {
			in.Logger.Warn("an approved widget is not served",
				zap.String("id", widget.ID), zap.String("state", string(widget.State)), zap.String("reason", widget.Error))
		}
	}
}

func (in *Installation) purgeRemoved(ctx context.Context, id approvals.ID) {
	if err := in.owner.Store.Purge(ctx); err != nil {
		in.Logger.Error("cannot delete the data of a removed widget; no widget can read it, and it is deleted within the hour",
			zap.String("id", string(id)), zap.Error(err))
	}
}

// configAuthor is who the audit trail names for a change of approve lines.
const configAuthor = "Caddyfile"

// withdrawLinesMissingFrom takes the same installation in the next config, or nil.
func (in *Installation) withdrawLinesMissingFrom(next *Installation) {
	var kept []approvals.Version
	if next != nil {
		kept = next.Approve
	}
	in.withdrawLines(context.Background(), in.Approve, kept)
}

// withdrawLines makes the sessions of a removed approve line stay ended if the line comes back.
func (in *Installation) withdrawLines(ctx context.Context, had, kept []approvals.Version) {
	if err := in.owner.WithdrawLines(ctx, in.Ledger, configAuthor, had, kept); err != nil && ctx.Err() == nil {
		in.Logger.Warn("cannot note which approve lines are gone; if one returns within the hour, its sessions work again", zap.Error(err))
	}
}
