// Package database finds an installation's database, opens it, and keeps this
// process's replica of it fresh.
//
// The threat is a node that starts a second, empty installation beside the real
// one, and so runs what was disabled or loses what users save. Caddy's storage
// therefore has a note of where each installation lives, and a node that cannot
// reach that place refuses to serve.
package database

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/store"
)

const (
	// pollInterval is for news that was lost, and for a restore of a SQLite file.
	pollInterval  = 2 * time.Second
	retryInterval = 500 * time.Millisecond
	purgeInterval = time.Hour

	// closeTimeout keeps a storage that hangs from holding up a reload or an exit.
	closeTimeout = 3 * time.Second
)

// Owner is the one user of a place in this process. It outlives a configuration,
// so a reload opens nothing anew, and loses no grace during an outage.
type Owner struct {
	Store   *store.Store
	Replica *approvals.Replica

	place  Place
	isOpen atomic.Bool // and found to be the right database
	wake   chan struct{}

	mu    sync.Mutex
	users []*User // the newest last

	start   sync.Once
	ctx     context.Context
	stop    context.CancelFunc
	stopped chan struct{}

	// These belong to the goroutine that runs watch.
	hasLocated    bool
	hasOnlySecret bool // the replica has only a secret, which never goes stale
	stopHelpers   func()
}

// User is a running configuration. The newest one decides how the owner works.
type User struct {
	Storage      Storage
	HasConsole   bool
	MaxStaleness time.Duration
	Logger       *zap.Logger

	tried func()
}

// NewOwner opens nothing and starts nothing.
func NewOwner(place Place) *Owner {
	o := &Owner{Store: store.New(place.Name), place: place, wake: make(chan struct{}, 1), stopped: make(chan struct{})}
	o.ctx, o.stop = context.WithCancel(context.Background())
	o.Replica = approvals.NewReplica(guardedStore{o})
	o.Replica.OnRewind = func(lost uint64) {
		if user := o.newestUser(); user != nil {
			user.Logger.Warn("the database no longer has the last decision that was read, as after a restore; check that no revocation was undone", zap.Uint64("seq", lost))
		}
	}
	return o
}

// Use makes the owner work for a configuration until ctx ends. The channel is
// closed after the first attempt to read the installation.
func (o *Owner) Use(ctx context.Context, user User) (tried <-chan struct{}) {
	done := make(chan struct{})
	user.tried = sync.OnceFunc(func() { close(done) })
	o.changeUsers(func(users []*User) []*User { return append(users, &user) })
	context.AfterFunc(ctx, func() {
		o.changeUsers(func(users []*User) []*User {
			return slices.DeleteFunc(users, func(u *User) bool { return u == &user })
		})
	})
	o.start.Do(func() { go o.watch() })
	return done
}

// Close ends the owner's work, and lets another process have a SQLite file.
func (o *Owner) Close() {
	o.stop()
	o.start.Do(func() { close(o.stopped) })
	select {
	case <-o.stopped:
	case <-time.After(closeTimeout):
	}
}

func (o *Owner) changeUsers(change func([]*User) []*User) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.users = change(o.users)
	o.wakeUp()
}

func (o *Owner) newestUser() *User {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.users) == 0 {
		return nil
	}
	return o.users[len(o.users)-1]
}

func (o *Owner) wakeUp() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// watch keeps the replica fresh, and logs when that stops or starts working.
func (o *Owner) watch() {
	defer close(o.stopped)
	defer o.closeDatabase()
	var last error
	for o.ctx.Err() == nil {
		select {
		case <-o.wake: // what follows answers it
		default:
		}
		var next <-chan time.Time // with no database and no failure, there is nothing to poll
		if user := o.newestUser(); user != nil {
			began := time.Now()
			err := o.refresh(user)
			if o.ctx.Err() != nil {
				return
			}
			logChange(user.Logger, last, err)
			user.tried()
			last = err
			switch {
			case errors.Is(err, approvals.ErrUnreadable): // finding the damage may have taken a whole import
				next = time.After(max(retryInterval, 4*time.Since(began)))
			case err != nil:
				next = time.After(min(retryInterval, user.MaxStaleness/3))
			case o.isOpen.Load():
				next = time.After(min(pollInterval, user.MaxStaleness/3))
			}
		}
		select {
		case <-next:
		case <-o.wake:
		case <-o.ctx.Done():
		}
	}
}

func (o *Owner) refresh(user *User) error {
	if !o.isOpen.Load() {
		secret, err := o.locate(o.ctx, user)
		if err != nil {
			if mustRefuse(err) {
				o.Replica.Expire()
			}
			return err
		}
		o.hasLocated = true
		if secret != nil {
			o.Replica.UseSecret(secret)
			o.hasOnlySecret = true
			return nil
		}
		o.isOpen.Store(true)
		o.startHelpers(user.Logger)
	}
	err := o.Replica.Sync(o.ctx)
	o.switchToDatabase(err)
	if errors.Is(err, store.ErrMoved) {
		o.closeDatabase()
	}
	return err
}

// switchToDatabase stops trusting a replica that has only a secret, if the installation
// has turned out to have a database and err says that it cannot be read.
func (o *Owner) switchToDatabase(err error) {
	if o.hasOnlySecret && err != nil {
		o.Replica.Expire()
	}
	o.hasOnlySecret = false
}

// mustRefuse reports whether err shows that what this node knows is not the whole truth.
func mustRefuse(err error) bool {
	return errors.Is(err, errRefused) || errors.Is(err, store.ErrHeld) || errors.Is(err, approvals.ErrUnreadable)
}

func logChange(logger *zap.Logger, last, err error) {
	switch {
	case mustRefuse(err):
		if last == nil || last.Error() != err.Error() {
			logger.Error("cannot read the approvals; widgets are refused until this is put right", zap.Error(err))
		}
	case err != nil && (last == nil || mustRefuse(last)):
		logger.Error("cannot read the approvals; widgets are refused once max_staleness has passed", zap.Error(err))
	case err == nil && last != nil:
		logger.Info("the approvals can be read again")
	}
}

// startHelpers listens for news, and now and then deletes what is left of removed widgets and erased users.
func (o *Owner) startHelpers(logger *zap.Logger) {
	ctx, cancel := context.WithCancel(o.ctx)
	var helpers sync.WaitGroup
	o.stopHelpers = func() {
		cancel()
		helpers.Wait()
	}
	helpers.Go(func() { o.Store.Listen(ctx, o.wakeUp) })
	helpers.Go(func() {
		for ctx.Err() == nil {
			if err := errors.Join(o.Store.Purge(ctx), o.Store.ForgetErasures(ctx, time.Now())); err != nil && ctx.Err() == nil {
				logger.Warn("cannot delete what is left of removed widgets and erased users", zap.Error(err))
			}
			select {
			case <-time.After(purgeInterval):
			case <-ctx.Done():
			}
		}
	})
}

func (o *Owner) closeDatabase() {
	if o.isOpen.Swap(false) {
		o.stopHelpers()
	}
	o.Store.Close()
}

// guardedStore keeps the replica from a database that is open, but has yet to be found the right one.
type guardedStore struct{ owner *Owner }

var errNotOpen = fmt.Errorf("%w: this node has no database open", approvals.ErrStorage)

func (g guardedStore) Read(ctx context.Context, since approvals.Position) (approvals.Changes, error) {
	if !g.owner.isOpen.Load() {
		return approvals.Changes{}, errNotOpen
	}
	return g.owner.Store.Read(ctx, since)
}

func (g guardedStore) Append(ctx context.Context, since approvals.Position, decide func(approvals.Changes) (*approvals.Decision, error)) error {
	if !g.owner.isOpen.Load() {
		return errNotOpen
	}
	return g.owner.Store.Append(ctx, since, decide)
}

func (g guardedStore) Audit(ctx context.Context, query approvals.AuditQuery, limit int) ([]approvals.Event, error) {
	if !g.owner.isOpen.Load() {
		return nil, errNotOpen
	}
	return g.owner.Store.Audit(ctx, query, limit)
}
