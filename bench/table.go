package main

import (
	"fmt"
	"math"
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

// to returns the median of r's rate over the peer's in the same round, which is
// steadier on a drifting machine than a ratio of medians. Its doubt is half the
// width of the median's 95% interval, as a share of it, as in a notched box plot.
func (r result) to(peer result) (median, doubt float64) {
	ratios := make([]float64, len(r.rates))
	for i, rate := range r.rates {
		ratios[i] = rate / peer.rates[i]
	}
	slices.Sort(ratios)
	median, quarter := rig.Median(ratios), len(ratios)/4
	return median, 1.58 * (ratios[len(ratios)-1-quarter] - ratios[quarter]) / math.Sqrt(float64(len(ratios))) / median
}

// table gives our rates, and each as a multiple of every peer's.
func table(s suite, rows []row) string {
	headings := []string{strings.ToUpper(s.name[:1]) + s.name[1:], s.ours + ", requests/s"}
	for _, peer := range s.peers {
		headings = append(headings, "To "+peer)
	}
	headings = append(headings, "Body, ours / "+s.peers[0], "95% interval")
	if s.showsMemory {
		headings = append(headings, "Our peak memory")
	}
	out := line(headings) + "|---|" + strings.Repeat("--:|", len(headings)-1) + "\n"

	for _, r := range rows {
		cells := []string{r.name, r.eachOfOurs(func(ours result) string { return fmt.Sprintf("%.0f", rig.Median(ours.rates)) })}
		var widest float64
		for _, peer := range r.peers {
			cells = append(cells, r.eachOfOurs(func(ours result) string {
				median, doubt := ours.to(peer)
				widest = max(widest, doubt)
				return ratio(median)
			}))
		}
		cells = append(cells, fmt.Sprintf("%d / %d", r.ours[0].sent, r.peers[0].sent), fmt.Sprintf("±%.0f%%", 100*widest))
		if s.showsMemory {
			cells = append(cells, fmt.Sprintf("%d MiB", r.peakMemory>>20))
		}
		out += line(cells)
	}
	return out
}

func (r row) eachOfOurs(format func(result) string) string {
	var cells []string
	for _, result := range r.ours {
		cells = append(cells, format(result))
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
