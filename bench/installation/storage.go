package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing/fstest"
	"time"

	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

// setup is where nodes keep their state.
type setup struct {
	bench
	name     string
	postgres *storetest.Server // if that is where
}

// storage measures both engines.
func (b bench) storage(ctx context.Context) (string, error) {
	postgres, err := storetest.NewServer()
	if err != nil {
		return "", err
	}
	defer postgres.Close()
	setups := []setup{{b, "SQLite", nil}, {b, "PostgreSQL", postgres}}

	var all []figure
	collect := func(measure func(setup, context.Context) ([]figure, error), of ...setup) {
		for _, s := range of {
			if err == nil {
				var measured []figure
				measured, err = measure(s, ctx)
				all = append(all, measured...)
			}
		}
	}
	collect(setup.savingRate, setups...)
	collect(setup.propagation, setups[1]) // SQLite has one node
	collect(setup.coldMemory, setups[0])  // the engine makes no difference
	collect(setup.whenFull, setups...)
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

// savingRate has users who each save 200 bytes in a loop.
func (s setup) savingRate(ctx context.Context) ([]figure, error) {
	const users = 50
	n, err := s.withWidget(ctx)
	if err != nil {
		return nil, err
	}
	defer n.stop()
	var tokens [users]string
	for user := range users {
		if tokens[user], err = n.openSession(ctx, fmt.Sprint(user)); err != nil {
			return nil, err
		}
	}
	rates, err := s.inRounds(func() (float64, error) {
		var saved atomic.Int64
		began := time.Now()
		err := atOnce(users, func(user int) (err error) {
			for err == nil && time.Since(began) < time.Second {
				_, err = n.ask(ctx, tokens[user], rpc("storage.set", fmt.Sprintf(`{"key":"key %d","value":"%0200d"}`, rand.N(500), rand.Int())))
				saved.Add(1)
			}
			return err
		})
		return float64(saved.Load()) / time.Since(began).Seconds(), err
	})
	return []figure{{s.name + ": `storage.set` by 50 users at once", " a second", rates}}, err
}

// propagation times from sending a decision to one node until another's gate obeys it.
func (s setup) propagation(ctx context.Context) ([]figure, error) {
	first, err := s.withWidget(ctx)
	if err != nil {
		return nil, err
	}
	defer first.stop()
	second, err := s.nodeIn(first.dir, s.loadCPU)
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

	delay := figure{s.name + ": a decision reaching a second node", " ms", nil}
	for range 2 * s.rounds {
		for _, turn := range []struct {
			action string
			status int
		}{{"disable", http.StatusForbidden}, {"enable", http.StatusOK}} {
			time.Sleep(rand.N(100 * time.Millisecond)) // so that the other node is idle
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

	peak := figure{s.name + ": peak memory, for one page from each of 30 uploads of 20 MB at once", " MiB", nil}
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
