package gate

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// scanInterval is how often the folders of watched widgets are scanned, once for all their pages.
const scanInterval = 500 * time.Millisecond

// SessionState is what a page must do about a session.
type SessionState string

// The states of a session.
const (
	Current    SessionState = "current"    // go on
	Outdated   SessionState = "outdated"   // go on, though a later version runs
	Ended      SessionState = "ended"      // stop
	Reopenable SessionState = "reopenable" // stop; the widget runs, so a new session would work
	Expired    SessionState = "expired"    // renew it: the token is too old, or is not ours
)

// Standing is where a session stands now.
type Standing struct {
	State SessionState `json:"state"`
	ID    approvals.ID `json:"-"`

	// These are set for a session that may go on.
	Permissions []string  `json:"permissions,omitempty"`
	Expires     time.Time `json:"-"`
}

// Standing judges a token. For maxAge, see [Gate.Authenticate].
func (g *Gate) Standing(ctx context.Context, token string, maxAge time.Duration) (Standing, error) {
	snapshot, err := g.ledger.Snapshot()
	if err != nil {
		return Standing{}, err
	}
	c, ok := readToken(token, snapshot)
	if !ok {
		return Standing{State: Expired}, nil
	}
	caller, err := g.admit(ctx, c, snapshot, maxAge)
	switch {
	case errors.Is(err, ErrDeadToken), caller.isOutdated && c.hasExpired():
		if _, err := g.Running(c.id); err == nil {
			return Standing{State: Reopenable, ID: c.id}, nil
		}
		return Standing{State: Ended, ID: c.id}, nil
	case c.hasExpired():
		return Standing{State: Expired}, err
	case caller.isOutdated:
		return Standing{Outdated, c.id, caller.Permissions, c.expires}, nil
	}
	return Standing{Current, c.id, caller.Permissions, c.expires}, err
}

// watchers are the pages that wait for news, by widget. While there are any, one goroutine
// follows the decisions and another the folders, so that no scan delays a revocation.
type watchers struct {
	mu       sync.Mutex
	byWidget map[approvals.ID]*watched
	stop     context.CancelFunc
}

type watched struct {
	pages map[chan<- struct{}]bool

	// What was last seen. At first it is nothing, so the first look is news.
	decided *approvals.Snapshot
	running Address
	refusal error
}

func (w *watched) wake() {
	for page := range w.pages {
		select {
		case page <- struct{}{}:
		default:
		}
	}
}

// Watch signals on news whenever the standing of a session of these widgets may have
// changed, until stop is called. The channel needs room for one signal.
func (g *Gate) Watch(ids []approvals.ID, news chan<- struct{}) (stop func()) {
	w := &g.watchers
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.byWidget) == 0 {
		var ctx context.Context
		ctx, w.stop = context.WithCancel(context.Background())
		w.byWidget = map[approvals.ID]*watched{}
		go g.followDecisions(ctx)
		go g.followPackages(ctx)
	}
	for _, id := range ids {
		if w.byWidget[id] == nil {
			w.byWidget[id] = &watched{pages: map[chan<- struct{}]bool{}}
		}
		w.byWidget[id].pages[news] = true
	}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, id := range ids {
			if entry := w.byWidget[id]; entry != nil {
				delete(entry.pages, news)
				if len(entry.pages) == 0 {
					delete(w.byWidget, id)
				}
			}
		}
		if len(w.byWidget) == 0 {
			w.stop()
		}
	}
}

func (g *Gate) followDecisions(ctx context.Context) {
	for ctx.Err() == nil {
		snapshot, err := g.ledger.Snapshot()
		if err != nil { // followPackages tells of that
			time.Sleep(scanInterval)
			continue
		}
		lastErasure := snapshot.LastErasure()
		g.watchers.mu.Lock()
		for id, w := range g.watchers.byWidget {
			// A widget may have been turned off and on again between two snapshots.
			if w.decided == nil || w.decided.Record(id) != snapshot.Record(id) || snapshot.Interrupted(id, w.running.Hash, w.decided.Seq()) || lastErasure > w.decided.Seq() {
				w.wake()
			}
			w.decided = snapshot
		}
		g.watchers.mu.Unlock()
		select {
		case <-snapshot.Outdated():
		case <-ctx.Done():
		}
	}
}

func (g *Gate) followPackages(ctx context.Context) {
	for ticks := time.Tick(scanInterval); ctx.Err() == nil; <-ticks {
		g.watchers.mu.Lock()
		widgets := maps.Clone(g.watchers.byWidget)
		g.watchers.mu.Unlock()
		for id, w := range widgets {
			if snapshot, err := g.ledger.Snapshot(); err == nil && snapshot.Knows(id) && g.inFolder(id, snapshot) {
				g.packages.dirOf(id).scanAfter(time.Now().Add(-scanInterval / 2))
			}
			running, refusal := g.Running(id)
			g.watchers.mu.Lock()
			if running != w.running || !errors.Is(refusal, w.refusal) {
				w.running, w.refusal = running, refusal
				w.wake()
			}
			g.watchers.mu.Unlock()
		}
	}
}
