// Command installation measures a Caddy with a gate and a console, and prints a
// Markdown table. docs/performance.md has the method.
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
	"slices"
	"strings"
	"syscall"

	"github.com/caddywidgets/caddy-widgets/bench/internal/rig"
)

// bench is the settings of a run, and the folder that its nodes live in.
type bench struct {
	caddy, serverCPU, loadCPU string
	rounds, widgets           int
	openPages                 int
	only                      *regexp.Regexp
	dir                       string
}

var suites = map[string]func(bench, context.Context) (table string, err error){
	"console": bench.console,
	"calls":   bench.calls,
	"growth":  bench.growth,
	"storage": bench.storage,
	"pages":   bench.pages,
}

func main() {
	b := bench{only: regexp.MustCompile("")}
	suite := flag.String("suite", "console", "what to measure: console (a large installation), calls (a widget's), growth (each route and command, at two sizes), storage (both databases) or pages (open ones)")
	flag.StringVar(&b.caddy, "caddy", "bin/caddy", "the Caddy binary")
	flag.TextVar(b.only, "only", b.only, "in the growth suite, time the inputs whose unit matches this `regexp`, such as 'keys|MB'")
	flag.IntVar(&b.rounds, "rounds", 5, "how often each thing is timed")
	flag.IntVar(&b.widgets, "widgets", 2000, "how many widgets the large installation has")
	flag.IntVar(&b.openPages, "pages", 10_000, "how many pages are open")
	flag.StringVar(&b.serverCPU, "server-cpu", "0", "the core for the servers")
	flag.StringVar(&b.loadCPU, "load-cpu", "1", "the core for their clients")
	bare := flag.Bool("bare", false, "be the bare server that the pages suite starts, on the two addresses that follow")
	flag.Parse()

	log.SetFlags(0)
	if *bare {
		log.Fatal(serveBare(flag.Arg(0), flag.Arg(1)))
	}
	if err := b.run(*suite); err != nil {
		log.Fatal(err)
	}
}

func (b bench) run(suite string) (err error) {
	if suites[suite] == nil {
		return fmt.Errorf("there is no suite %q; see -help", suite)
	}
	if min(b.rounds, b.widgets, b.openPages) < 1 {
		return errors.New("-rounds, -widgets and -pages must be 1 or more")
	}
	if b.caddy, err = filepath.Abs(b.caddy); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "caddy-widgets-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	table, err := suites[suite](b, ctx)
	if err == nil {
		fmt.Printf("Rounds: %d. Each server is on one core.\n\n%s", b.rounds, table)
	}
	return err
}

// figure is one line of a table.
type figure struct {
	what, unit string
	values     []float64
}

func figures(all []figure) string {
	var out strings.Builder
	out.WriteString("| Measure | Median | Lowest to highest |\n|---|--:|--:|\n")
	for _, f := range all {
		fmt.Fprintf(&out, "| %s | %.2f%s | %.2f to %.2f |\n", f.what, rig.Median(f.values), f.unit, slices.Min(f.values), slices.Max(f.values))
	}
	return out.String()
}
