package main

import (
	"fmt"
	"time"
)

// suite is one table. Its trials compare contenders of the same names.
type suite struct {
	name        string
	ours        string // the heading of our column
	peers       []string
	trials      []trial
	showsMemory bool
}

type size struct {
	name  string
	bytes int

	// A turn must be long beside the time that the slowest server takes to
	// answer all requests in flight, or those cut off at its end count against it.
	inFlight int
	turn     time.Duration
}

var (
	small  = size{"2 KB", 2 << 10, 32, 250 * time.Millisecond}
	medium = size{"64 KB", 64 << 10, 16, 300 * time.Millisecond}
	large  = size{"1 MB", largest, 4, 600 * time.Millisecond}
)

func newTrial(s size, kind string, f file) trial {
	return trial{name: s.name + " " + kind, size: s, file: f}
}

func (t texts) pageTrial(s size) trial { return newTrial(s, "page", t.page(s.bytes)) }

func suites(t texts) []suite {
	return []suite{filesSuite(t), wrapSuite(t), scaleSuite(t), overflowSuite(t)}
}

func filesSuite(t texts) suite {
	revalidation := newTrial(small, "page, 304", t.page(small.bytes))
	revalidation.revalidates = true
	overHTTP1 := newTrial(small, "page, plain HTTP/1.1", t.page(small.bytes))
	overHTTP1.http1 = true
	// A file that is not rewritten lets the peers have a build step.
	built := newTrial(medium, "script, which the peers have precompressed", t.bundle(medium.bytes))
	built.peers = []contender{prepacked(nginx), prepacked(stockWithSidecars), respond}

	trials := []trial{
		t.pageTrial(small), t.pageTrial(medium), newTrial(large, "script", t.bundle(large.bytes)),
		built, newTrial(medium, "image", image(medium.bytes)), revalidation, overHTTP1,
	}
	for i := range trials {
		trials[i].ours = []contender{components(""), publishers(1), widgets(1)}
		if trials[i].peers == nil {
			trials[i].peers = []contender{nginx, stock, respond}
		}
	}
	return suite{name: "files", ours: "`root` / `scf_origin` / `widget_approval`", peers: []string{"nginx", "stock Caddy", "`respond`"}, trials: trials}
}

func wrapSuite(t texts) suite {
	result := suite{name: "wrap", ours: "With `remote_components`", peers: []string{"without"}}
	for _, chain := range []string{"file_server", "reverse_proxy"} {
		for _, s := range []size{small, medium} {
			trial := t.pageTrial(s)
			trial.name = "`" + chain + "`, " + trial.name
			trial.ours, trial.peers = []contender{wrapping(chain, true)}, []contender{wrapping(chain, false)}
			result.trials = append(result.trials, trial)
		}
	}
	return result
}

func scaleSuite(t texts) suite {
	versus := func(name string, many, one contender) trial {
		trial := t.pageTrial(small)
		trial.name, trial.spread = name, true
		trial.ours, trial.peers = []contender{many}, []contender{one}
		return trial
	}
	return suite{name: "scale", ours: "Many", peers: []string{"one"}, trials: []trial{
		versus("10,000 publishers, of which one is asked for", publishers(10_000), publishers(1)),
		versus("2,000 widgets, all asked for evenly", widgets(2000), widgets(1)),
	}}
}

// overflowSuite asks evenly for ten times as much as the cache's size.
func overflowSuite(t texts) suite {
	overflow := func(trial trial, cacheMiB int) trial {
		trial.name += fmt.Sprintf(", `cache_size %dMiB`", cacheMiB)
		trial.copies, trial.spread = 10*cacheMiB<<20/trial.bytes, true
		trial.ours, trial.peers = []contender{components(fmt.Sprintf("cache_size %dMiB", cacheMiB))}, []contender{stock}
		return trial
	}
	return suite{name: "overflow", ours: "`root`", peers: []string{"stock Caddy"}, showsMemory: true, trials: []trial{
		overflow(t.pageTrial(medium), 64),
		overflow(newTrial(medium, "image", image(medium.bytes)), 64),
	}}
}
