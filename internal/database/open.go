package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/store"
)

// errRefused matches each reason for which going on could make a second installation.
var errRefused = errors.New("this node has no database that it may use")

func refusal(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errRefused, fmt.Sprintf(format, args...))
}

// fenceDelay is twice the interval at which a node of format 1 reads its secret.
// After it, such a node has stopped writing.
const fenceDelay = time.Second

// Place is where an installation's database is, by the configuration.
type Place struct {
	Name string

	// Setting is the database that the operator has named, if any.
	Setting store.Location

	// StorageDir is the absolute path of Caddy's storage, if that is a folder.
	StorageDir string
}

// Location returns the database to use. Without a setting, a storage plugin has none.
func (p Place) Location() (store.Location, error) {
	switch {
	case !p.Setting.IsZero():
		return p.Setting, nil
	case p.StorageDir == "":
		return store.Location{}, refusal("Caddy's storage is a plugin, which other nodes may share and which cannot hold a SQLite file; " +
			"in widget_approval, set database <postgres URL>, or for a single node database <file path>")
	}
	return store.FileLocation(filepath.Join(p.StorageDir, "widgets", p.Name, "widgets.db"))
}

// inNote returns how a note names the database.
func (p Place) inNote() string { return cmp.Or(p.Setting.String(), defaultPlace) }

// settle finds out where the installation lives, and opens its database. If it
// needs none, settle returns its secret instead.
func (o *Owner) settle(ctx context.Context, user *User) (secret []byte, err error) {
	notes := noteKeeper{user.Storage, o.place.Name}
	n, err := notes.load(ctx)
	if err != nil {
		return nil, err
	}
	if !n.exists() && o.hasSettled && !o.hasDefaultFile() && o.place.Setting.IsZero() {
		// It may be on a share that is not mounted. A new secret would split the nodes.
		return nil, fmt.Errorf("%w: %s is gone; bring it back, or restart to found a new installation", approvals.ErrStorage, notes.key())
	}
	needed, err := o.needsDatabase(ctx, notes, n, user)
	switch {
	case err != nil:
		return nil, err
	case needed:
		if err = o.openDatabase(ctx, notes, n, user.Logger); err != nil {
			o.Store.Close()
			o.leaveFixed(err)
		}
		return nil, err
	case !n.exists():
		if n, err = notes.create(ctx); err == nil && n.Database != "" {
			return o.settle(ctx, user) // a node with a console was quicker
		}
	}
	return n.Secret, err
}

func (o *Owner) needsDatabase(ctx context.Context, notes noteKeeper, n note, user *User) (bool, error) {
	switch {
	case user.HasConsole || !o.place.Setting.IsZero() || n.Database != "" || o.hasDefaultFile():
		return true, nil
	case n.Format == 1: // a console may have disabled a widget, on this node or another
		return notes.earlier().HasRecords(ctx)
	}
	return false, nil
}

func (o *Owner) hasDefaultFile() bool {
	location, err := o.place.Location()
	if err != nil || !o.place.Setting.IsZero() {
		return false
	}
	_, err = os.Stat(location.String())
	return err == nil
}

func (o *Owner) openDatabase(ctx context.Context, notes noteKeeper, n note, logger *zap.Logger) error {
	here := o.place.inNote()
	if n.Database != "" && n.Database != here && o.place.Setting.IsZero() {
		return refusal("%s in Caddy's storage says that this installation lives in %s; in widget_approval, set database to that", notes.key(), n.Database)
	}
	location, err := o.place.Location()
	if err != nil {
		return err
	}

	// Once a database has had the installation, an empty one is a loss or a mistake.
	mayFound := n.Database == "" || n.Database == here && n.Secret != nil
	errEmpty := refusal("%s holds no installation, but %s in Caddy's storage says that there is one, in the database %q; "+
		"point database at it, or bring its data here with caddy widgets backup and restore, or remove that key's folder to start anew", location, notes.key(), n.Database)

	err = o.Store.Open(location, store.Options{Create: mayFound, Hold: true})
	if errors.Is(err, fs.ErrNotExist) && !mayFound {
		return errEmpty
	} else if err != nil {
		return err
	}
	secret, err := o.Store.Secret(ctx)
	if err != nil {
		return err
	}
	if secret == nil {
		if !mayFound {
			return errEmpty
		}
		if n, err = o.found(ctx, notes, n, logger); err != nil {
			return err
		}
		if secret, err = o.Store.Secret(ctx); err != nil {
			return err
		}
	}

	if err := checkSame(ctx, notes, n, secret, location, here); err != nil {
		return err
	}
	if n.Database == here && n.ID == idOf(secret) {
		return nil
	}
	return notes.save(ctx, note{Database: here, ID: idOf(secret)})
}

// checkSame refuses a database that would take the place of what the note stands for.
func checkSame(ctx context.Context, notes noteKeeper, n note, secret []byte, location store.Location, here string) error {
	errTwo := refusal("%s holds another installation than Caddy's storage does, under widgets/%s; "+
		"point database at the right one or, to import the records in storage, at an empty one; or remove that folder to join this one", location, notes.name)
	switch {
	case n.Format == 1:
		if hasRecords, err := notes.earlier().HasRecords(ctx); err != nil || !hasRecords {
			return err
		}
		return errTwo
	case n.Database == "":
		return nil
	case n.Secret != nil && idOf(n.Secret) != idOf(secret):
		return errTwo
	case n.Secret == nil && n.Database != here && n.ID != idOf(secret): // in the same place, a restore may have changed it
		return errTwo
	}
	return nil
}

// found fills an empty database, and returns the note as it is then.
func (o *Owner) found(ctx context.Context, notes noteKeeper, n note, logger *zap.Logger) (_ note, err error) {
	if !n.exists() {
		if n, err = notes.create(ctx); err != nil {
			return n, err
		}
		if n.Database != "" || n.Format == 1 {
			return n, fmt.Errorf("%w: another node is founding this installation", approvals.ErrStorage)
		}
	}
	if n.Format != 1 && n.Database == "" {
		return n, o.Store.Found(ctx, n.Secret, nil)
	}

	source := notes.earlier()
	if n.Format == 1 {
		// What cannot be imported is left as it is, for the earlier release to serve.
		if err := source.Check(ctx); err != nil {
			return n, fmt.Errorf("cannot import format 1 (first stop any node of that release, since its writes can look like damage): %w", err)
		}
		n = note{Format: store.Format, Secret: n.Secret, Database: o.place.inNote()}
		if err := notes.save(ctx, n); err != nil {
			return n, err
		}
	}
	logger.Info("importing the records of format 1 from Caddy's storage; widgets are refused until that is done")
	select {
	case <-time.After(fenceDelay):
	case <-ctx.Done():
		return n, ctx.Err()
	}
	if err := o.Store.Found(ctx, n.Secret, func(target store.Filler) error { return source.Import(ctx, target) }); err != nil {
		return n, err
	}
	logger.Info("imported the records of format 1; they are still in Caddy's storage, and are no longer read")
	return n, nil
}
