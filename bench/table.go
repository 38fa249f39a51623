package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/caddywidgets/caddy-widgets/bench/internal/rig"
)

// row is what a trial measured.
type row struct {
	name        string
	ours, peers []result
	peakMemory  int // of the first of ours
}

// result is one contender's rounds.
type result struct {
	sent  int
	rates []float64
}

// spread is half the distance between the quartiles, as a share of the median.
func (r result) spread() float64 {
	sorted := slices.Sorted(slices.Values(r.rates))
	quarter := len(sorted) / 4
	return (sorted[len(sorted)-1-quarter] - sorted[quarter]) / 2 / rig.Median(sorted)
}

// table gives our rates, and each as a multiple of every peer's.
func table(s suite, rows []row) string {
	headings := []string{strings.ToUpper(s.name[:1]) + s.name[1:], s.ours + ", requests/s"}
	for _, peer := range s.peers {
		headings = append(headings, "To "+peer)
	}
	headings = append(headings, "Body, ours / "+s.peers[0], "Spread")
	if s.showsMemory {
		headings = append(headings, "Our peak memory")
	}
	out := line(headings) + "|---|" + strings.Repeat("--:|", len(headings)-1) + "\n"

	for _, r := range rows {
		cells := []string{r.name, r.eachOfOurs(func(rate float64) string { return fmt.Sprintf("%.0f", rate) })}
		for _, peer := range r.peers {
			cells = append(cells, r.eachOfOurs(func(rate float64) string { return ratio(rate / rig.Median(peer.rates)) }))
		}
		var spread float64
		for _, result := range slices.Concat(r.ours, r.peers) {
			spread = max(spread, result.spread())
		}
		cells = append(cells, fmt.Sprintf("%d / %d", r.ours[0].sent, r.peers[0].sent), fmt.Sprintf("±%.0f%%", 100*spread))
		if s.showsMemory {
			cells = append(cells, fmt.Sprintf("%d MiB", r.peakMemory>>20))
		}
		out += line(cells)
	}
	return out
}

func (r row) eachOfOurs(format func(rate float64) string) string {
	var cells []string
	for _, result := range r.ours {
		cells = append(cells, format(rig.Median(result.rates)))
	}
	return strings.Join(cells, " / ")
}

func ratio(value float64) string {
	if value >= 10 {
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	return strconv.FormatFloat(value, 'f', 2, 64)
}

func line(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
