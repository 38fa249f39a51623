package compare

import (
	"iter"
	"math/bits"
	"slices"
	"sort"
)

// run is a stretch of bytes that two texts share, at an offset in each.
type run struct{ old, new, size int }

// windows are the lengths of text by which runs are found, for each pass in turn. A later pass looks only
// between the runs of the one before, where more is unique. A fixed number of passes keeps the time linear.
var windows = []int{128, 32, 32, 16, 16}

// A pass aims at this many samples of a text at most, and never keeps more than four times as many.
const mostSamples = 1 << 16

// commonRuns returns runs in the order of both texts. It is a patience diff whose
// units are windows of bytes, so it needs no lines and no separators of any kind.
func commonRuns(was, is string) []run {
	m := matcher{was: was, is: is}
	m.match(run{}, run{old: len(was), new: len(is)}, windows)
	return m.runs
}

type matcher struct {
	was, is string
	runs    []run
}

// match finds the runs between two places.
func (m *matcher) match(from, to run, windows []int) {
	from = m.takeRun(from, to)
	for to.old > from.old && to.new > from.new && m.was[to.old-1] == m.is[to.new-1] {
		to = run{to.old - 1, to.new - 1, to.size + 1}
	}
	if len(windows) > 0 && min(to.old-from.old, to.new-from.new) >= slices.Min(windows) {
		start := from
		for _, anchor := range inOrder(anchors(m.was[from.old:to.old], m.is[from.new:to.new], windows[0])) {
			anchor = run{old: start.old + anchor.old, new: start.new + anchor.new}
			if anchor.old >= from.old && anchor.new >= from.new {
				m.match(from, anchor, windows[1:])
				from = m.takeRun(anchor, to)
			}
		}
		// The same window would find nothing again in the same text.
		for from == start && len(windows) > 1 && windows[1] == windows[0] {
			windows = windows[1:]
		}
		m.match(from, run{old: to.old, new: to.new}, windows[1:])
	}
	m.add(to)
}

// takeRun adds the run that starts at a place, and returns the place after it.
func (m *matcher) takeRun(at, limit run) run {
	size := 0
	for at.old+size < limit.old && at.new+size < limit.new && m.was[at.old+size] == m.is[at.new+size] {
		size++
	}
	m.add(run{at.old, at.new, size})
	return run{old: at.old + size, new: at.new + size}
}

func (m *matcher) add(next run) {
	if n := len(m.runs) - 1; n >= 0 && m.runs[n].old+m.runs[n].size == next.old && m.runs[n].new+m.runs[n].size == next.new {
		m.runs[n].size += next.size
	} else if next.size > 0 {
		m.runs = append(m.runs, next)
	}
}

// anchors returns the places of sampled windows that each text has once, in the old text's order.
func anchors(was, is string, window int) []run {
	const absent, repeated = -1, -2
	sampleBits := bits.Len(uint(max(window/8, max(len(was), len(is))/mostSamples))) - 1
	expected := len(was) >> sampleBits
	found, index := make([]run, 0, expected), make(map[uint64]int, expected)
	for at, hash := range samples(was, window, sampleBits) {
		if i, seen := index[hash]; seen {
			found[i].new = repeated
		} else if len(found) < 4*mostSamples {
			index[hash] = len(found)
			found = append(found, run{old: at, new: absent})
		}
	}
	for at, hash := range samples(is, window, sampleBits) {
		if i, seen := index[hash]; seen && found[i].new == absent {
			found[i].new = at
		} else if seen {
			found[i].new = repeated
		}
	}
	return slices.DeleteFunc(found, func(r run) bool { return r.new < 0 })
}

// samples yields the offset and hash of about one window in 1<<sampleBits. The hash
// picks them, so the same text gives the same samples wherever it stands.
func samples(text string, window, sampleBits int) iter.Seq2[int, uint64] {
	const base = 0x9E3779B97F4A7C15
	return func(yield func(int, uint64) bool) {
		var hash, leaving uint64 = 0, base
		for range window {
			leaving *= base
		}
		for i := range len(text) {
			hash = (hash + uint64(text[i])) * base
			if i >= window {
				hash -= uint64(text[i-window]) * leaving
			}
			if i >= window-1 && bits.LeadingZeros64(hash) >= sampleBits && !yield(i-window+1, hash) {
				return
			}
		}
	}
}

// inOrder returns the longest selection of anchors that is in the new text's order too.
func inOrder(anchors []run) []run {
	var ends []int // of the best chain of each length
	previous := make([]int, len(anchors))
	for i, anchor := range anchors {
		length := sort.Search(len(ends), func(n int) bool { return anchors[ends[n]].new > anchor.new })
		if length > 0 {
			previous[i] = ends[length-1]
		}
		if length == len(ends) {
			ends = append(ends, i)
		}
		ends[length] = i
	}
	chain := make([]run, len(ends))
	for n := len(ends) - 1; n >= 0; n-- {
		chain[n] = anchors[ends[n]]
		if n > 0 {
			ends[n-1] = previous[ends[n]]
		}
	}
	return chain
}
