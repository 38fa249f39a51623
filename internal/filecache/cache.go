// Package filecache keeps files in memory, ready to send: normalized, hashed
// and compressed once.
//
// Nothing here is ever invalidated. A key names one state of a file, so an
// edited file is another key, and the old entry ages out.
package filecache

import (
	"context"
	"crypto/sha256"
	"hash/maphash"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/maypok86/otter/v2"
	"github.com/maypok86/otter/v2/stats"

	"github.com/caddywidgets/caddy-widgets/internal/stamp"
	"github.com/caddywidgets/caddy-widgets/normalize"
)

const (
	maxFileBytes   = 32 << 20
	minSharedBytes = 256 << 10

	// entryOverhead stands for an entry's key and bookkeeping, so that empty files count too.
	entryOverhead = 768

	// Go lets the heap grow to twice what is live before it collects, and then
	// is slow to give memory back.
	memoryPerByte = 2.5
)

// Key names the bytes of a file, by its stamp or by its digest.
type Key struct {
	Dir, Name string
	Stamp     stamp.Stamp
	Digest    [sha256.Size]byte

	// Runtime is what a page is normalized with; nil leaves it as it is. Each
	// handler has its own, so one never gets a file that only another may read.
	Runtime *normalize.Runtime

	// AsWritten leaves a page as it is although there is a Runtime.
	AsWritten bool
}

// Negotiator returns the content codings that a request accepts, best first.
type Negotiator func(r *http.Request, preferred []string) []string

// Cache is a bounded store of bodies. It is safe for concurrent use.
type Cache struct {
	// OnEviction, if set before first use, is called when an entry is dropped for want of room.
	OnEviction func()

	bodies      *otter.Cache[Key, *Body]
	size        atomic.Uint64 // otter takes a lock to tell it
	counts      *stats.Counter
	negotiate   Negotiator
	compressors compressors

	full         atomic.Bool
	recentMisses recentMisses

	// A large body is shared for as long as a response holds it, even if it is
	// not kept. Otherwise each slow client could have a copy made.
	inUse sync.Map // use to weak.Pointer[Body]
}

// New returns a cache that costs the process up to size bytes.
func New(size uint64, negotiate Negotiator) *Cache {
	c := &Cache{negotiate: negotiate, counts: stats.NewCounter(), compressors: newCompressors()}
	c.recentMisses.seed, c.recentMisses.seen = maphash.MakeSeed(), map[uint64]struct{}{}
	c.bodies = otter.Must(&otter.Options[Key, *Body]{
		MaximumWeight: size,
		Weigher: func(key Key, body *Body) uint32 {
			return uint32(memoryPerByte * float64(body.size()+len(key.Dir)+len(key.Name)+entryOverhead))
		},
		OnDeletion: func(e otter.DeletionEvent[Key, *Body]) {
			if e.WasEvicted() {
				c.evicted(e.Value)
			}
		},
		Logger: &otter.NoopLogger{}, // callers report their own errors
	})
	c.size.Store(size)
	return c
}

func (c *Cache) evicted(body *Body) {
	if c.Fits(int64(len(body.plain.bytes))) {
		c.full.Store(true)
	}
	c.counts.RecordEviction(0)
	if c.OnEviction != nil {
		c.OnEviction()
	}
}

// Stats say how well the cache is doing.
type Stats struct {
	Hits, Misses, Evictions uint64
	Bytes, Limit            uint64
}

// Stats returns the counts since the cache was made.
func (c *Cache) Stats() Stats {
	counts := c.counts.Snapshot()
	return Stats{counts.Hits, counts.Misses, counts.Evictions, c.bodies.WeightedSize(), c.size.Load()}
}

// Resize changes how many bytes the cache may cost.
func (c *Cache) Resize(size uint64) {
	c.bodies.SetMaximum(size)
	c.size.Store(size)
}

// Close frees the cache's memory.
func (c *Cache) Close() {
	c.bodies.InvalidateAll()
	c.bodies.StopAllGoroutines()
}

// Fits reports whether a file is small enough not to crowd the others out.
func (c *Cache) Fits(size int64) bool {
	return size <= maxFileBytes && uint64(size) <= c.size.Load()/8
}

// Held returns the body that key names if it is in memory, or else nil.
func (c *Cache) Held(key Key) *Body {
	body, ok := c.bodies.GetIfPresent(key)
	if ok {
		c.counts.RecordHits(1)
	}
	return body
}

// File returns the body of the file that key names. If it is not in memory,
// read is called, once for all who are waiting.
func (c *Cache) File(ctx context.Context, key Key, read func() ([]byte, error)) (*Body, error) {
	if body := c.Held(key); body != nil {
		return body, nil
	}
	return c.Load(ctx, key, c.Admits(key), read)
}

// Load is File for a caller that has asked Held and Admits itself.
func (c *Cache) Load(ctx context.Context, key Key, admitted bool, read func() ([]byte, error)) (*Body, error) {
	key.Name = strings.Clone(key.Name) // or it might keep a whole request line in memory
	if !admitted {
		return c.load(use{key, false}, read)
	}
	return c.bodies.Get(ctx, key, otter.LoaderFunc[Key, *Body](func(_ context.Context, key Key) (*Body, error) {
		return c.load(use{key, true}, read)
	}))
}

// use is a file, and whether it is to be kept or only sent.
type use struct {
	key  Key
	kept bool
}

func (c *Cache) load(u use, read func() ([]byte, error)) (*Body, error) {
	if held, ok := c.inUse.Load(u); ok {
		if body := held.(weak.Pointer[Body]).Value(); body != nil {
			return body, nil
		}
	}
	c.counts.RecordMisses(1)
	content, err := read()
	if err != nil {
		return nil, err
	}
	pageRuntime := u.key.Runtime
	if u.key.AsWritten {
		pageRuntime = nil
	}
	body, err := NewBody(u.key.Name, content, pageRuntime)
	if err != nil {
		return nil, err
	}

	if u.kept {
		body.key = new(u.key)
	} else if body.encodings != nil {
		body.encodings = fastEncodings
	}
	if len(content) >= minSharedBytes || !c.Fits(int64(len(content))) {
		held := weak.Make(body)
		c.inUse.Store(u, held)
		runtime.AddCleanup(body, func(u use) { c.inUse.CompareAndDelete(u, held) }, u)
	}
	return body, nil
}

// reweigh charges the cache for a new form of body.
func (c *Cache) reweigh(body *Body) {
	if body.key != nil {
		c.bodies.ComputeIfPresent(*body.key, func(held *Body) (*Body, otter.ComputeOp) { return held, otter.WriteOp })
	}
}
