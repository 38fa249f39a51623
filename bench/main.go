// Command bench measures this module's handlers beside their peers, with h2load,
// and prints Markdown tables. docs/performance.md has the method.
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
	"regexp"
	"syscall"
)

type options struct {
	caddy              string
	only               *regexp.Regexp
	rounds             int
	serverCPU, loadCPU string
}

func main() {
	o := options{only: regexp.MustCompile("")}
	flag.StringVar(&o.caddy, "caddy", "bin/caddy", "the Caddy binary")
	flag.TextVar(o.only, "only", o.only, "run the rows that match this `regexp`, such as 'files: 2 KB page'")
	flag.IntVar(&o.rounds, "rounds", 15, "how often each server is timed")
	flag.StringVar(&o.serverCPU, "server-cpu", "0", "the core for the servers")
	flag.StringVar(&o.loadCPU, "load-cpu", "1", "the core for h2load and the upstream")
	flag.Parse()

	log.SetFlags(0)
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func run(o options) (err error) {
	if o.rounds < 1 {
		return errors.New("-rounds must be 1 or more")
	}
	if o.caddy, err = filepath.Abs(o.caddy); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	texts, err := readTexts()
	if err != nil {
		return err
	}

	for _, s := range suites(texts) {
		var rows []row
		for _, t := range s.trials {
			if name := s.name + ": " + t.name; o.only.MatchString(name) {
				log.Print(name)
				measured, err := t.measure(ctx, o)
				if err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				rows = append(rows, measured)
			}
		}
		if len(rows) > 0 {
			fmt.Printf("%s\n", table(s, rows))
		}
	}
	return nil
}
