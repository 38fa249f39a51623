// Package stamp tells from one stat whether a file still has the bytes that it had.
//
// Size and mtime are not enough, since rsync and touch restore them. The inode
// and the change time cannot be set.
package stamp

import "time"

// Stamp identifies one state of a file. Compare stamps with ==.
type Stamp struct {
	Size      int64
	IsRegular bool
	IsDir     bool

	device, inode     uint64
	modified, changed int64 // Unix nanoseconds
}

// File systems date a change by a clock that moves in ticks.
const (
	fineTick   = 50 * time.Millisecond
	coarseTick = 2*time.Second + fineTick // FAT, and others that keep whole seconds
)

// Settled reports whether any further change will give another stamp. Until
// then, a second write could fall in the same tick as the first. Ask before
// reading the file, not after.
func (s Stamp) Settled() bool {
	tick := fineTick
	if s.changed%int64(time.Second) == 0 {
		tick = coarseTick
	}
	return time.Since(time.Unix(0, s.changed)).Abs() > tick
}
