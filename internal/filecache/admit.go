package filecache

import (
	"hash/maphash"
	"sync"
)

// minRecentMisses is enough for the files of a few pages.
const minRecentMisses = 64

// recentMisses remembers the keys that a full cache has lately turned away.
type recentMisses struct {
	sync.Mutex
	seed maphash.Seed
	seen map[uint64]struct{}
}

// Admits reports whether a file that is not held is worth keeping. Once the
// cache is full, it has to be asked for twice within a short while. Otherwise,
// with more files in use than fit, each would be compressed and then dropped
// before its next use.
func (c *Cache) Admits(key Key) bool {
	if !c.full.Load() {
		return true
	}
	n := &c.recentMisses
	hash, most := maphash.Comparable(n.seed, key), max(minRecentMisses, c.bodies.EstimatedSize()/2)
	n.Lock()
	defer n.Unlock()
	if _, again := n.seen[hash]; again {
		return true
	}
	if len(n.seen) >= most {
		clear(n.seen)
	}
	n.seen[hash] = struct{}{}
	return false
}
