package main

import (
	"fmt"
	"slices"
	"strings"
)

// row is one contender's rounds on one page.
type row struct {
	size, server, peer string
	sent               int
	rates              []float64
}

func (r row) median() float64 {
	sorted := slices.Sorted(slices.Values(r.rates))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// table compares each row with the peers on the same page.
func table(rows []row) string {
	peersOn := func(size string) []row {
		return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.peer == "" || r.size != size })
	}
	var out strings.Builder
	out.WriteString("| Page | Server | Body, bytes | Requests/s | Slowest to fastest |")
	peers := peersOn(rows[0].size)
	for _, peer := range peers {
		fmt.Fprintf(&out, " To %s |", peer.peer)
	}
	out.WriteString("\n|---|---|" + strings.Repeat("--:|", 3+len(peers)) + "\n")

	for _, r := range rows {
		fmt.Fprintf(&out, "| %s | %s | %d | %.0f | %.0f to %.0f |", r.size, r.server, r.sent, r.median(), slices.Min(r.rates), slices.Max(r.rates))
		for _, peer := range peersOn(r.size) {
			fmt.Fprintf(&out, " %.2fx |", r.median()/peer.median())
		}
		out.WriteString("\n")
	}
	return out.String()
}
