package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"testing/fstest"
	"time"

	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

// setup is a binary, and where its nodes keep their state.
type setup struct {
	bench
	name     string
	postgres *storetest.Server // if that is where
}

// storage measures both engines beside a build that keeps its state in Caddy's storage.
func (b bench) storage(ctx context.Context) (string, error) {
	if b.earlier == "" {
		return "", errors.New("the storage suite needs -earlier, a binary of format 1 to compare with")
	}
	postgres, err := storetest.NewServer()
	if err != nil {
		return "", err
	}
	defer postgres.Close()
	setups := []setup{{b, "Format 1", nil}, {b, "SQLite", nil}, {b, "PostgreSQL", postgres}}
	if setups[0].caddy, err = filepath.Abs(b.earlier); err != nil {
		return "", err
	}

	all, err := savingRates(ctx, setups)
	collect := func(measure func(setup, context.Context) ([]figure, error), of ...setup) {
		for _, s := range of {
			if err == nil {
				var measured []figure
				measured, err = measure(s, ctx)
				all = append(all, measured...)
			}
		}
	}
	collect(setup.propagation, setups[0], setups[2]) // SQLite has one node
	collect(setup.coldMemory, setups...)
	collect(setup.whenFull, setups[1:]...)
	if err != nil {
		return "", err
	}
	return figures(all), nil
}

// newNode returns a node, not yet started, and its database.
func (s setup) newNode() (n *node, database string, err error) {
	if n, err = s.bench.newNode(); err != nil {
		return nil, "", err
	}
	if s.postgres == nil {
		return n, n.defaultDatabase(), nil
	}
	database, err = s.postgres.NewDatabase()
	n.gateLines = "database " + database
	return n, database, err
}

// withWidget starts a node that has one small upload.
func (s setup) withWidget(ctx context.Context) (*node, error) {
	n, _, err := s.newNode()
	if err != nil {
		return nil, err
	}
	if err = n.start(ctx); err == nil {
		err = n.installSmall(ctx, 0)
	}
	if err != nil {
		n.stop()
	}
	return n, err
}

func (n *node) defaultDatabase() string {
	return filepath.Join(n.dir, "caddy", "widgets", "default", "widgets.db")
}

func openStore(database string) (*store.Store, error) {
	location, err := store.ParseLocation(database)
	if err != nil {
		return nil, err
	}
	db := store.New("default")
	return db, db.Open(location, store.Options{Create: true})
}

// atOnce runs count calls of do together.
func atOnce(count int, do func(i int) error) error {
	failures := make([]error, count)
	var all sync.WaitGroup
	for i := range failures {
		all.Go(func() { failures[i] = do(i) })
	}
	all.Wait()
	return errors.Join(failures...)
}

// savingRates times the setups in turn, in each round. The first is the one to compare with.
func savingRates(ctx context.Context, setups []setup) ([]figure, error) {
	const users = 50
	nodes, tokens := make([]*node, len(setups)), make([][users]string, len(setups))
	rates, ratios := make([]figure, len(setups)), make([]figure, len(setups))
	for i, s := range setups {
		n, err := s.withWidget(ctx)
		if err != nil {
			return nil, err
		}
		defer n.stop()
		for user := range users {
			if tokens[i][user], err = n.openSession(ctx, fmt.Sprint(user)); err != nil {
				return nil, err
			}
		}
		nodes[i] = n
		rates[i] = figure{s.name + ": `storage.set` by 50 users at once", " a second", "", nil}
		ratios[i] = figure{s.name + ": that, to format 1", "x", "4x", nil}
	}

	for round := range setups[0].rounds + 1 { // the first only warms up
		for i, n := range nodes {
			var saved [users]float64
			began := time.Now()
			err := atOnce(users, func(user int) error {
				for time.Since(began) < time.Duration(setups[i].wrk.Seconds)*time.Second {
					if _, err := n.ask(ctx, tokens[i][user], rpc("storage.set", fmt.Sprintf(`{"key":"key %d","value":"%0200d"}`, rand.N(500), rand.Int()))); err != nil {
						return err
					}
					saved[user]++
				}
				return nil
			})
			if err != nil {
				return nil, err
			}
			var rate float64
			for _, count := range saved {
				rate += count / time.Since(began).Seconds()
			}
			if round > 0 {
				rates[i].values = append(rates[i].values, rate)
				ratios[i].values = append(ratios[i].values, rate/rates[0].values[round-1])
			}
		}
	}
	return slices.Concat(rates, ratios[1:]), nil
}

// propagation times from sending a decision to one node until another's gate obeys it.
func (s setup) propagation(ctx context.Context) ([]figure, error) {
	first, err := s.withWidget(ctx)
	if err != nil {
		return nil, err
	}
	defer first.stop()
	second, err := s.nodeIn(first.dir, s.wrk.CPU)
	if err != nil {
		return nil, err
	}
	second.gateLines = first.gateLines
	if err := second.start(ctx); err != nil {
		return nil, err
	}
	defer second.stop()
	page, err := second.firstPage(ctx, 1)
	if err != nil {
		return nil, err
	}

	delay := figure{s.name + ": a decision reaching a second node", " ms", "100 ms", nil}
	for range 2 * s.rounds {
		for _, turn := range []struct {
			action string
			status int
		}{{"disable", http.StatusForbidden}, {"enable", http.StatusOK}} {
			time.Sleep(rand.N(500 * time.Millisecond)) // or each decision would come just after a poll
			began := time.Now()
			if _, err := first.call(ctx, http.MethodPost, "/api/widgets/"+smallID(0)+"/"+turn.action, nil); err != nil {
				return nil, err
			}
			if err := awaitStatus(ctx, page, host, turn.status); err != nil {
				return nil, err
			}
			delay.values = append(delay.values, 1000*time.Since(began).Seconds())
		}
	}
	return []figure{delay}, nil
}

// coldMemory asks a node that has just started for the page of each of many large uploads.
func (s setup) coldMemory(ctx context.Context) ([]figure, error) {
	const packages, size = 30, 20_000_000
	n, _, err := s.newNode()
	if err != nil {
		return nil, err
	}
	defer n.stop()
	if err := n.start(ctx); err != nil {
		return nil, err
	}
	random, film := rand.NewChaCha8([32]byte{}), make([]byte, size)
	for i := range packages {
		_, _ = random.Read(film) // it never fails
		files := smallPackage(i)
		files["film.mp4"] = &fstest.MapFile{Data: film}
		if err := n.install(ctx, smallID(i), files); err != nil {
			return nil, err
		}
	}
	paths, _, err := n.list(ctx, packages)
	if err != nil {
		return nil, err
	}

	peak := figure{s.name + ": peak memory, for one page from each of 30 uploads of 20 MB at once", " MiB", "150 MiB", nil}
	for range s.rounds {
		n.stop()
		if err := n.start(ctx); err != nil {
			return nil, err
		}
		if err := atOnce(packages, func(i int) error { return verifyPage(ctx, n.url(paths[i])) }); err != nil {
			return nil, err
		}
		mib, err := n.peakMiB()
		if err != nil {
			return nil, err
		}
		peak.values = append(peak.values, mib)
	}
	return []figure{peak}, nil
}
