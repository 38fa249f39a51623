package integration_test

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// heapAllowance is for what does grow: the runtime's own tables, and the records of the last decisions.
const heapAllowance = 512 << 10

// use is what a process holds.
type use struct{ goroutines, descriptors, heap int }

func (u use) String() string {
	return fmt.Sprintf("%d goroutines, %d descriptors, %d kB of live heap", u.goroutines, u.descriptors, u.heap>>10)
}

func (s *server) goroutines() (stacks []string) {
	profile := s.admin(http.MethodGet, "/debug/pprof/goroutine?debug=2", "").wantStatus(http.StatusOK).body
	for stack := range strings.SplitSeq(profile, "\n\n") {
		// Caddy's file storage leaves one asleep for five seconds after each lock.
		// After a slow write, pgx leaves one reading until that connection is next used.
		if !strings.Contains(stack, "keepLockfileFresh") && !strings.Contains(stack, "/bgreader.") {
			stacks = append(stacks, stack)
		}
	}
	return stacks
}

// descriptors counts those of the database as if its pool of connections were full, since that fills under load.
func (s *soak) descriptors() int {
	fullPool := 12 // a file and its log for each of five connections, their shared memory, and the lock
	isOfDatabase := func(target string) bool { return strings.HasPrefix(target, s.defaultDatabase()) }
	if s.database != "" {
		fullPool = 9 // six readers, two writers and the listener, which are Caddy's only Unix sockets
		sockets, err := os.ReadFile("/proc/net/unix")
		must(s.t, err)
		isOfDatabase = func(target string) bool {
			inode, isSocket := strings.CutPrefix(strings.TrimSuffix(target, "]"), "socket:[")
			return isSocket && strings.Contains(string(sockets), " "+inode+"\n")
		}
	}
	open, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", s.process.Process.Pid))
	must(s.t, err)
	ofDatabase := 0
	for _, descriptor := range open {
		if target, _ := os.Readlink(descriptor); isOfDatabase(target) { // it may have been closed since
			ofDatabase++
		}
	}
	return len(open) + max(0, fullPool-ofDatabase)
}

// leastUse is the least of several looks, since any one may catch work in the background.
func (s *soak) leastUse() use {
	least := use{math.MaxInt, math.MaxInt, s.liveHeap()}
	for range 5 {
		time.Sleep(40 * time.Millisecond)
		least.descriptors, least.goroutines = min(least.descriptors, s.descriptors()), min(least.goroutines, len(s.goroutines()))
	}
	least.heap = min(least.heap, s.liveHeap())
	return least
}

// idleUse measures under a fresh config, whose caches are empty and whose proxy has no connections.
func (s *soak) idleUse() use {
	s.reload(s.config)
	for last := s.leastUse(); ; {
		next := s.leastUse()
		if next.goroutines >= last.goroutines && next.descriptors >= last.descriptors && next.heap > last.heap-heapAllowance/8 {
			return next
		}
		last = next
	}
}

func (s *soak) wantUseBackTo(before use) use {
	s.t.Helper()
	after := s.idleUse()
	for deadline := time.Now().Add(patience); after.goroutines > before.goroutines || after.descriptors > before.descriptors || after.heap > before.heap+heapAllowance; after = s.leastUse() {
		if time.Now().After(deadline) {
			s.t.Logf("goroutines:\n%s", strings.Join(s.goroutines(), "\n\n"))
			s.t.Fatalf("Caddy began with %v, and is left with %v", before, after)
		}
	}
	return after
}
