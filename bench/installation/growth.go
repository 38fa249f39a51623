package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/bench/internal/rig"
	"github.com/caddywidgets/caddy-widgets/internal/console"
)

// timing is one route or command at the two sizes of one input, in milliseconds.
type timing struct {
	input        input
	usual, large float64
}

func (t timing) growth() float64 { return t.large / t.usual }

// growth times every route and command, and a widget's requests, at a usual size of its inputs, and at ten times that.
func (b bench) growth(ctx context.Context) (string, error) {
	timings := map[string][]timing{}
	for _, in := range inputs {
		if !b.only.MatchString(in.unit) {
			continue
		}
		usual, large, err := b.compare(ctx, in)
		if err != nil {
			return "", fmt.Errorf("%s: %w", cmp.Or(in.unit, "no input"), err)
		}
		for _, name := range slices.Sorted(maps.Keys(usual)) {
			t := timing{in, rig.Median(usual[name]), rig.Median(large[name])}
			timings[name] = append(timings[name], t)
			if in.usual > 0 {
				log.Printf("%s, %d %s: %.1f ms, then %.1f ms", name, in.usual, in.unit, t.usual, t.large)
			}
		}
	}
	if b.only.String() != "" {
		return growthTable(nil, timings)
	}
	names, err := b.interfaces(ctx)
	if err != nil {
		return "", err
	}
	return growthTable(names, timings)
}

// compare returns the times of each step of an input's script. The sizes take
// turns, so that a slow spell of the machine falls on both.
func (b bench) compare(ctx context.Context, in input) (usual, large map[string][]float64, err error) {
	var trials [2]*trial
	var scripts [2]func(int)
	for i, size := range [2]int{in.usual, 10 * in.usual} {
		if trials[i], err = b.newTrial(ctx); err != nil {
			return nil, nil, err
		}
		defer trials[i].close()
		scripts[i] = in.prepare(trials[i], size)
		clear(trials[i].times)
	}
	for round := range b.rounds {
		scripts[round%2](round)
		scripts[1-round%2](round)
	}
	return trials[0].times, trials[1].times, errors.Join(trials[0].err, trials[1].err)
}

var listedCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)

// interfaces asks the product, so that a new route or command cannot go untimed.
func (b bench) interfaces(ctx context.Context) (names []string, err error) {
	for _, route := range console.Routes() {
		names = append(names, code(route.Method+" "+route.Path))
	}
	help, err := rig.Pinned(ctx, b.loadCPU, b.caddy, "widgets", "--help").Output()
	commands := listedCommand.FindAllStringSubmatch(string(help), -1)
	if commands == nil {
		return nil, errors.Join(errors.New("`caddy widgets --help` lists no commands"), err)
	}
	for _, match := range commands {
		names = append(names, code(match[1]))
	}
	return names, nil
}

// growthTable has a row for each name, and then for all else that was timed, with the input that slowed it most.
func growthTable(names []string, timings map[string][]timing) (string, error) {
	var out strings.Builder
	out.WriteString("| Request or command | Usual input | Usual, ms | Ten times, ms | Growth |\n|---|---|--:|--:|--:|\n")
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(timings)), func(name string) bool { return slices.Contains(names, name) })
	for _, name := range slices.Concat(names, others) {
		if len(timings[name]) == 0 {
			return "", fmt.Errorf("%s was not timed; add it to a script in inputs.go", name)
		}
		t := slices.MaxFunc(timings[name], func(a, b timing) int { return cmp.Compare(a.growth(), b.growth()) })
		if t.input.usual == 0 {
			fmt.Fprintf(&out, "| %s | | %.1f | | |\n", name, t.usual)
		} else {
			fmt.Fprintf(&out, "| %s | %d %s | %.1f | %.1f | %.1fx |\n", name, t.input.usual, t.input.unit, t.usual, t.large, t.growth())
		}
	}
	return out.String(), nil
}
