package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/bench/internal/rig"
	"github.com/caddywidgets/caddy-widgets/internal/store"
)

const keysPerUser = 100

// filled is a node whose database has a history, and users' data.
type filled struct {
	*node
	events, users int
	page          string
}

// whenFull compares a database that has 100,000 audit entries and a million keys with one that has 100 of each.
func (s setup) whenFull(ctx context.Context) ([]figure, error) {
	nodes := [2]*filled{{events: 100_000, users: 10_000}, {events: 100, users: 1}}
	for _, f := range nodes {
		err := f.prepare(ctx, s)
		if f.node != nil {
			defer f.stop()
		}
		if err != nil {
			return nil, err
		}
	}

	var all []figure
	for _, measure := range []struct {
		what  string
		times int
		time  func(*filled, context.Context) (time.Duration, error)
	}{{"start-up", 3, (*filled).startUp}, {"an audit page", 100, (*filled).auditPage}, {"`storage.get`", 200, (*filled).get}} {
		ratio := figure{s.name + ": " + measure.what + " when full, to nearly empty", "x", nil}
		for range s.rounds {
			var seconds [2][]float64
			for turn := range 2 * measure.times {
				took, err := measure.time(nodes[turn%2], ctx)
				if err != nil {
					return nil, err
				}
				seconds[turn%2] = append(seconds[turn%2], took.Seconds())
			}
			ratio.values = append(ratio.values, rig.Median(seconds[0])/rig.Median(seconds[1]))
		}
		all = append(all, ratio)
	}
	return all, nil
}

func (f *filled) prepare(ctx context.Context, s setup) error {
	n, database, err := s.newNode()
	if err != nil {
		return err
	}
	f.node = n
	db, err := openStore(database)
	if err != nil {
		return err
	}
	err = db.Create(ctx, make([]byte, store.SecretSize), f.fill)
	if db.Close(); err != nil {
		return err
	}
	if err := f.start(ctx); err != nil {
		return err
	}
	if err := f.installSmall(ctx, 0); err != nil {
		return err
	}
	f.page, err = f.firstPage(ctx, 1)
	return err
}

// fill writes the rows directly, since a million calls would take minutes.
func (f *filled) fill(target store.Filler) error {
	event := approvals.Event{Time: time.Now(), Who: "reviewer", Action: approvals.ActionEnable, ID: approvals.ID(smallID(0)), Version: "1.0.0", Hash: approvals.Hash(smallAnswer[:64])}
	for range f.events {
		event.Seq++
		if err := target.AddEvent(event); err != nil {
			return err
		}
	}
	err := target.SetState(approvals.Decided{Position: approvals.Position{Seq: event.Seq, Time: event.Time}}, nil)
	values := map[string][]byte{}
	for key := range keysPerUser {
		values[fmt.Sprint("key ", key)] = fmt.Appendf(nil, `"%0100d"`, key)
	}
	for user := 0; user < f.users && err == nil; user++ {
		err = target.AddSpace(store.Space{Widget: event.ID, Owner: store.OwnerOf(fmt.Sprint(user))}, values, nil)
	}
	return err
}

func (f *filled) startUp(ctx context.Context) (time.Duration, error) {
	f.stop()
	began := time.Now()
	if err := f.start(ctx); err != nil {
		return 0, err
	}
	err := verifyPage(ctx, f.page)
	return time.Since(began), err
}

func (f *filled) auditPage(ctx context.Context) (time.Duration, error) {
	const entries = 50
	began := time.Now()
	page, err := f.call(ctx, http.MethodGet, fmt.Sprint("/api/audit?before=", entries+1+rand.N(f.events-entries)), nil)
	if err == nil && len(page) < entries*100 {
		err = fmt.Errorf("the audit page is %s", page)
	}
	return time.Since(began), err
}

// get reads a key of a user who has not been asked for lately.
func (f *filled) get(ctx context.Context) (time.Duration, error) {
	token, err := f.openSession(ctx, fmt.Sprint(rand.N(f.users)))
	if err != nil {
		return 0, err
	}
	began := time.Now()
	answer, err := f.ask(ctx, token, rpc("storage.get", fmt.Sprintf(`{"key":"key %d"}`, rand.N(keysPerUser))))
	if err == nil && len(answer) < 100 {
		err = fmt.Errorf("the answer is %s", answer)
	}
	return time.Since(began), err
}
