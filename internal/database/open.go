package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

// format1StopDelay is twice the interval at which a node of format 1 reads its secret.
// After it, such a node has stopped writing.
const format1StopDelay = time.Second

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
	return store.FileLocation(p.defaultFile())
}

func (p Place) defaultFile() string {
	return filepath.Join(p.StorageDir, "widgets", p.Name, "widgets.db")
}

// inNote returns how a note names the database.
func (p Place) inNote() string {
	if p.Setting.IsZero() || p.Setting.String() == p.defaultFile() {
		return defaultPlace
	}
	return p.Setting.String()
}

// locate finds out where the installation lives, and opens its database. If it
// needs none, locate returns its secret instead.
func (o *Owner) locate(ctx context.Context, user *User) (secret []byte, err error) {
	notes := noteKeeper{user.Storage, o.place.Name}
	n, err := notes.load(ctx)
	if err != nil {
		return nil, err
	}
	if !n.exists() && o.hasLocated && !o.hasDefaultFile() && o.place.Setting.IsZero() {
		// It may be on a share that is not mounted. A new secret would split the nodes.
		return nil, fmt.Errorf("%w: %s is gone; bring it back, or restart to create a new installation", approvals.ErrStorage, notes.key())
	}
	needed, err := o.needsDatabase(ctx, notes, n, user)
	switch {
	case err != nil:
		return nil, err
	case needed:
		if err = o.openDatabase(ctx, notes, n, user.Logger); err != nil {
			o.Store.Close()
			o.switchToDatabase(err)
		}
		return nil, err
	case !n.exists():
		if n, err = notes.create(ctx); err == nil && n.Database != "" {
			return o.locate(ctx, user) // a node with a console was quicker
		}
	}
	return n.Secret, err
}

func (o *Owner) needsDatabase(ctx context.Context, notes noteKeeper, n note, user *User) (bool, error) {
	switch {
	case user.HasConsole || !o.place.Setting.IsZero() || n.Database != "" || o.hasDefaultFile():
		return true, nil
	case n.Format == 1: // a console may have disabled a widget, on this node or another
		return notes.format1().HasRecords(ctx)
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
	if err := checkNotLeft(notes, n, here); err != nil {
		return err
	}

	err = o.Store.Open(location, store.Options{Create: n.mayCreate(here), Hold: true})
	if errors.Is(err, fs.ErrNotExist) && !n.mayCreate(here) {
		return refuseEmpty(notes, n, location)
	} else if err != nil {
		return err
	}
	secret, err := o.Store.Secret(ctx)
	if err != nil {
		return err
	}
	if secret == nil && n.mayCreate(here) {
		if n, err = o.create(ctx, notes, n, logger); err != nil {
			return err
		}
		if secret, err = o.Store.Secret(ctx); err != nil {
			return err
		}
	}
	if secret == nil {
		return refuseEmpty(notes, n, location)
	}
	if n.Database == here && n.ID == idOf(secret) {
		return o.Store.Migrate(ctx)
	}

	var from string
	_, err = notes.update(ctx, func(n *note) (bool, error) {
		if err := cmp.Or(checkNotLeft(notes, *n, here), checkSame(ctx, notes, *n, secret, location, here)); err != nil {
			return false, err
		}
		if n.Database != "" && n.Database != here {
			from, n.Left = n.Database, append(n.Left, n.Database)
		}
		*n = note{Database: here, ID: idOf(secret), Left: n.Left}
		return true, nil
	})
	if err != nil {
		return err
	}
	if from != "" {
		logger.Warn("the installation has moved to another database; a node that starts on the earlier one is refused", zap.String("from", from), zap.String("to", here))
	}
	return o.Store.Migrate(ctx)
}

func checkNotLeft(notes noteKeeper, n note, here string) error {
	if !slices.Contains(n.Left, here) {
		return nil
	}
	return refusal("%s in Caddy's storage says that this installation has moved from the database %q to %q; set database to the latter; "+
		`to move back on purpose, restore a new backup into the former and take it out of "left" in that key`, notes.key(), here, n.Database)
}

// refuseEmpty is for an empty database that the note does not allow to be filled.
func refuseEmpty(notes noteKeeper, n note, location store.Location) error {
	switch {
	case n.IsNew:
		return refusal("%s holds no installation, and a node has begun to create this one in the database %q; "+
			`point database at that or, if no node uses it, take "database" out of %s in Caddy's storage`, location, n.Database, notes.key())
	case n.Secret != nil:
		return refusal("%s holds no installation, and the import into the database %q is unfinished; "+
			"point database at that to finish it, or stop Caddy and put back the %s that you saved before the upgrade", location, n.Database, notes.key())
	}
	return refusal("%s holds no installation, but %s in Caddy's storage says that there is one, in the database %q; "+
		"point database at it, or bring its data here with caddy widgets backup and restore, or remove that key's folder to start anew", location, notes.key(), n.Database)
}

// checkSame refuses a database that would take the place of what the note stands for.
func checkSame(ctx context.Context, notes noteKeeper, n note, secret []byte, location store.Location, here string) error {
	errTwo := refusal("%s holds another installation than Caddy's storage does, under widgets/%s; "+
		"point database at the right one or, to import the records in storage, at an empty one; or remove that folder to join this one", location, notes.name)
	switch {
	case n.Format == 1:
		if hasRecords, err := notes.format1().HasRecords(ctx); err != nil || !hasRecords {
			return err
		}
		return errTwo
	case n.Database == "":
		return nil
	case n.IsNew && n.Database == here: // a node with another storage was quicker to create it
		return nil
	case n.Secret != nil && idOf(n.Secret) != idOf(secret):
		return errTwo
	case n.Secret == nil && n.Database != here && n.ID != idOf(secret): // in the same place, a restore may have changed it
		return errTwo
	}
	return nil
}

// create fills an empty database, unless another node has chosen another. It returns the note as it is then.
func (o *Owner) create(ctx context.Context, notes noteKeeper, n note, logger *zap.Logger) (note, error) {
	here, source, isChecked := o.place.inNote(), notes.format1(), n.Format == 1
	if isChecked {
		// What cannot be imported is left as it is, for the earlier release to serve.
		if err := source.Check(ctx); err != nil {
			return n, fmt.Errorf("cannot import format 1 (first stop any node of that release, since its writes can look like damage): %w", err)
		}
	}
	n, err := notes.update(ctx, func(n *note) (bool, error) {
		switch {
		case n.Database != "":
			return false, nil
		case n.Format == 1 && !isChecked:
			return false, fmt.Errorf("%w: another node is creating this installation", approvals.ErrStorage)
		case !n.exists():
			n.Secret = newSecret()
		}
		n.Database, n.IsNew = here, n.Format != 1
		return true, nil
	})
	if err != nil || !n.mayCreate(here) {
		return n, err
	}
	if n.IsNew {
		return n, o.Store.Create(ctx, n.Secret, nil)
	}

	logger.Info("importing the records of format 1 from Caddy's storage; widgets are refused until that is done")
	select {
	case <-time.After(format1StopDelay):
	case <-ctx.Done():
		return n, ctx.Err()
	}
	var target keyCounter
	err = o.Store.Create(ctx, n.Secret, func(filler store.Filler) error {
		target.Filler = filler
		return source.Import(ctx, &target)
	})
	if err != nil {
		return n, err
	}
	logger.Info("imported the records of format 1; they are still in Caddy's storage, and are no longer read", zap.Int("keys", target.keys))
	return n, nil
}

// keyCounter counts the users' keys that an import adds.
type keyCounter struct {
	store.Filler
	keys int
}

func (c *keyCounter) AddSpace(space store.Space, values map[string][]byte, sent []time.Time) error {
	c.keys += len(values)
	return c.Filler.AddSpace(space, values, sent)
}
