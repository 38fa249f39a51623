// Command bench measures this module's handlers beside their peers, with wrk,
// and prints a Markdown table. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

type options struct {
	caddy                        string
	rounds, seconds, connections int
	serverCPU, loadCPU           string
}

func main() {
	var o options
	flag.StringVar(&o.caddy, "caddy", "bin/caddy", "the Caddy binary")
	flag.IntVar(&o.rounds, "rounds", 15, "how often each server is timed")
	flag.IntVar(&o.seconds, "seconds", 1, "the length of one timing")
	flag.IntVar(&o.connections, "connections", 32, "wrk's connections")
	flag.StringVar(&o.serverCPU, "server-cpu", "0", "the core for the servers")
	flag.StringVar(&o.loadCPU, "load-cpu", "1", "the core for wrk")
	flag.Parse()

	log.SetFlags(0)
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func run(o options) (err error) {
	if min(o.rounds, o.seconds, o.connections) < 1 {
		return errors.New("-rounds, -seconds and -connections must be 1 or more")
	}
	if o.caddy, err = filepath.Abs(o.caddy); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var rows []row
	for _, size := range sizes {
		measured, err := measure(ctx, o, size)
		if err != nil {
			return fmt.Errorf("%s: %w", size.name, err)
		}
		rows = append(rows, measured...)
	}
	fmt.Printf("Medians of %d rounds of %d s, %d connections, gzip accepted.\n\n%s", o.rounds, o.seconds, o.connections, table(rows))
	return nil
}

// measure times every contender on one page. They take turns, so that a slow
// spell of the machine falls on all of them.
func measure(ctx context.Context, o options, size size) ([]row, error) {
	page, err := makePage(size.bytes)
	if err != nil {
		return nil, err
	}
	servers, rows := make([]*server, len(contenders)), make([]row, len(contenders))
	for i, c := range contenders {
		if servers[i], err = start(ctx, o, c, page); err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
		defer servers[i].stop()
		rows[i] = row{size: size.name, server: c.name, peer: c.peer}
	}

	for round := range o.rounds + 1 { // the first only warms up
		for turn := range servers {
			i := (round + turn) % len(servers)
			r, seconds := &rows[i], o.seconds
			if round == 0 {
				seconds = 1
			}
			if r.sent, err = servers[i].verify(ctx); err != nil {
				return nil, fmt.Errorf("%s: %w", r.server, err)
			}
			rate, err := load(ctx, o, servers[i], seconds)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", r.server, err)
			}
			if round > 0 {
				r.rates = append(r.rates, rate)
				log.Printf("%s, round %d, %s: %.0f/s", size.name, round, r.server, rate)
			}
		}
	}
	return rows, nil
}
