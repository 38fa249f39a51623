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
	// answer all connections, or the requests cut off at its end count against it.
	connections int
	turn        time.Duration

	repeats int // of the rounds, since short turns are noisy and cheap
}

var (
	small  = size{"2 KB", 2 << 10, 32, 180 * time.Millisecond, 4}
	medium = size{"64 KB", 64 << 10, 16, 280 * time.Millisecond, 2}
	large  = size{"1 MB", largest, 4, 680 * time.Millisecond, 1}
	sizes  = []size{small, medium, large}
)

// These are values of Accept-Encoding.
const (
	plain      = "identity"
	gzipped    = "gzip"
	asBrowsers = "gzip, deflate, br, zstd"
)

var codingNames = map[string]string{plain: "plain", gzipped: "gzip", asBrowsers: "any coding"}

func newTrial(s size, kind string, f file, accept string) trial {
	return trial{name: fmt.Sprintf("%s %s, %s", s.name, kind, codingNames[accept]), size: s, file: f, accept: accept}
}

func suites(t texts) []suite {
	return []suite{filesSuite(t), prepackedSuite(t), shimSuite(), wrapSuite(t), scaleSuite(t), overflowSuite(t)}
}

var ourServers = []contender{components(""), publishers(1), widgets(1)}

const ourServersHeading = "`root` / `scf_origin` / `widget_approval`"

func filesSuite(t texts) suite {
	var trials []trial
	for _, accept := range []string{gzipped, plain} {
		for _, s := range sizes {
			trials = append(trials, newTrial(s, "page", t.page(s.bytes), accept))
		}
		for _, s := range sizes {
			trials = append(trials, newTrial(s, "bundle", t.bundle(s.bytes), accept))
		}
	}
	revalidation := newTrial(small, "page", t.page(small.bytes), gzipped)
	revalidation.name, revalidation.revalidates = "2 KB page, 304", true
	trials = append(trials, newTrial(medium, "page", t.page(medium.bytes), asBrowsers), revalidation)
	for i := range trials {
		trials[i].ours, trials[i].peers = ourServers, []contender{nginx, stock, respond}
	}
	return suite{name: "files", ours: ourServersHeading, peers: []string{"nginx", "Stock Caddy", "`respond`"}, trials: trials}
}

// prepackedSuite gives the peers a build step, which they can have for a file that is not rewritten.
func prepackedSuite(t texts) suite {
	result := suite{name: "prepacked", ours: "`root`", peers: []string{"nginx `gzip_static`", "Caddy `precompressed`"}}
	for _, s := range sizes {
		trial := newTrial(s, "bundle", t.bundle(s.bytes), gzipped)
		trial.ours, trial.peers = ourServers[:1], []contender{prepacked(nginx), prepacked(stockWithSidecars)}
		result.trials = append(result.trials, trial)
	}
	return result
}

func shimSuite() suite {
	page := trial{name: "The shim's page, gzip", size: small, accept: gzipped, ours: []contender{shim}, peers: []contender{respond}}
	return suite{name: "shim", ours: "`shim`", peers: []string{"`respond`"}, trials: []trial{page}}
}

func wrapSuite(t texts) suite {
	result := suite{name: "wrap", ours: "With `remote_components`", peers: []string{"Without"}}
	for _, chain := range []string{"file_server", "reverse_proxy"} {
		for _, accept := range []string{gzipped, plain} {
			for _, s := range sizes {
				trial := newTrial(s, "page", t.page(s.bytes), accept)
				trial.name = "`" + chain + "`, " + trial.name
				trial.ours, trial.peers = []contender{wrapping(chain, true)}, []contender{wrapping(chain, false)}
				result.trials = append(result.trials, trial)
			}
		}
	}
	return result
}

func scaleSuite(t texts) suite {
	versus := func(name string, many, one contender) trial {
		trial := newTrial(small, "", t.page(small.bytes), gzipped)
		trial.name, trial.scripted, trial.repeats = name, true, 2
		trial.ours, trial.peers = []contender{many}, []contender{one}
		return trial
	}
	return suite{name: "scale", ours: "Many", peers: []string{"One"}, trials: []trial{
		versus("10,000 publishers, all asked for evenly", publishers(10_000), publishers(1)),
		versus("10,000 publishers, 100 asked for", askingFor(100, publishers(10_000)), publishers(1)),
		versus("2,000 widgets, all asked for evenly", widgets(2000), widgets(1)),
		versus("2,000 widgets, 100 asked for", askingFor(100, widgets(2000)), widgets(1)),
	}}
}

// overflowSuite asks evenly for ten times as much as the cache's size.
func overflowSuite(t texts) suite {
	overflow := func(s size, kind string, f file, accept string, cacheMiB int) trial {
		trial := newTrial(s, kind, f, accept)
		trial.name += fmt.Sprintf(", `cache_size %dMiB`", cacheMiB)
		trial.copies, trial.scripted, trial.repeats = 10*cacheMiB<<20/s.bytes, true, 1
		trial.ours, trial.peers = []contender{components(fmt.Sprintf("cache_size %dMiB", cacheMiB))}, []contender{stock}
		return trial
	}
	return suite{name: "overflow", ours: "`root`", peers: []string{"Stock Caddy"}, showsMemory: true, trials: []trial{
		overflow(small, "page", t.page(small.bytes), gzipped, 8),
		overflow(medium, "page", t.page(medium.bytes), gzipped, 64),
		overflow(medium, "page", t.page(medium.bytes), asBrowsers, 64),
		overflow(large, "bundle", t.bundle(large.bytes), asBrowsers, 256),
		overflow(medium, "image", image(medium.bytes), plain, 256),
	}}
}
