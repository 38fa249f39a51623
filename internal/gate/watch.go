package gate

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// lookEvery is how often the folders of watched widgets are looked at, once for all their pages.
const lookEvery = 500 * time.Millisecond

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

// watchers are the pages that wait for news, by widget. One goroutine looks for news while there are any.
type watchers struct {
	mu       sync.Mutex
	byWidget map[approvals.ID]*watched
}

type watched struct {
	pages map[chan<- struct{}]bool
	last  outlook
}

// outlook is what the standing of a widget's sessions depends on.
type outlook struct {
	running Address
	refusal error
	record  approvals.Record
	seq     uint64
}

func (g *Gate) outlookOf(id approvals.ID) (o outlook, snapshot *approvals.Snapshot) {
	if snapshot, _ = g.ledger.Snapshot(); snapshot != nil {
		o.record, o.seq = snapshot.Record(id), snapshot.Seq()
		if snapshot.Knows(id) && g.inFolder(id, snapshot) {
			g.packages.slot(id).since(time.Now().Add(-lookEvery / 2))
		}
	}
	o.running, o.refusal = g.Running(id)
	return o, snapshot
}

// Watch signals on news whenever the standing of a session of these widgets may have
// changed, until stop is called. The channel needs room for one signal.
func (g *Gate) Watch(ids []approvals.ID, news chan<- struct{}) (stop func()) {
	w := &g.watchers
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byWidget == nil {
		w.byWidget = map[approvals.ID]*watched{}
		go g.lookForNews()
	}
	for _, id := range ids {
		if w.byWidget[id] == nil {
			w.byWidget[id] = &watched{pages: map[chan<- struct{}]bool{}} // so the next look is news
		}
		w.byWidget[id].pages[news] = true
	}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, id := range ids {
			if entry := w.byWidget[id]; entry != nil {
				if delete(entry.pages, news); len(entry.pages) == 0 {
					delete(w.byWidget, id)
				}
			}
		}
	}
}

func (g *Gate) lookForNews() {
	ticks := time.NewTicker(lookEvery)
	defer ticks.Stop()
	for {
		var decided <-chan struct{}
		if snapshot, err := g.ledger.Snapshot(); err == nil {
			decided = snapshot.Outdated()
		}
		ids := g.watchers.widgets()
		if ids == nil {
			return
		}
		for _, id := range ids {
			now, snapshot := g.outlookOf(id)
			g.watchers.tell(id, now, snapshot)
		}
		select {
		case <-decided:
		case <-ticks.C:
		}
	}
}

// widgets returns nil if nobody watches. The next Watch then starts another goroutine.
func (w *watchers) widgets() []approvals.ID {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.byWidget) == 0 {
		w.byWidget = nil
	}
	return slices.Collect(maps.Keys(w.byWidget))
}

func (w *watchers) tell(id approvals.ID, now outlook, snapshot *approvals.Snapshot) {
	w.mu.Lock()
	defer w.mu.Unlock()
	entry := w.byWidget[id]
	if entry == nil {
		return
	}
	last := entry.last
	entry.last = now
	// A widget may have been turned off and on again between two looks.
	flickered := snapshot != nil && snapshot.Interrupted(id, last.running.Hash, last.seq)
	if last.seq = now.seq; last == now && !flickered {
		return
	}
	for page := range entry.pages {
		select {
		case page <- struct{}{}:
		default:
		}
	}
}
