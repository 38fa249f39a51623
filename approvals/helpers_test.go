package approvals_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// memory is a storage in memory.
type memory struct {
	mu     sync.Mutex
	values map[string]string
	locks  map[string]time.Time // when each expires
}

// Locks behave as those of Caddy's file storage do.
const (
	lockLife = 10 * time.Second
	lockPoll = time.Second
)

func newMemory() *memory { return &memory{values: map[string]string{}, locks: map[string]time.Time{}} }

func (m *memory) Load(_ context.Context, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if value, ok := m.values[key]; ok {
		return []byte(value), nil
	}
	return nil, fs.ErrNotExist
}

func (m *memory) Store(_ context.Context, key string, value []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.values[key] = string(value)
	return nil
}

func (m *memory) Delete(_ context.Context, key string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.values, key)
	return nil
}

func (m *memory) List(_ context.Context, prefix string, _ bool) (keys []string, err error) {
	for key := range m.backup() {
		if strings.HasPrefix(key, prefix+"/") {
			keys = append(keys, key)
		}
	}
	if slices.Sort(keys); keys == nil {
		return nil, fs.ErrNotExist
	}
	return keys, nil
}

func (m *memory) Lock(ctx context.Context, name string) error {
	for !m.tryLock(name) {
		select {
		case <-time.After(lockPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (m *memory) tryLock(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Now().Before(m.locks[name]) {
		return false
	}
	m.locks[name] = time.Now().Add(lockLife)
	return true
}

func (m *memory) Unlock(_ context.Context, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.locks, name)
	return nil
}

func (m *memory) backup() map[string]string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.values)
}

func (m *memory) restore(backup map[string]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.values = maps.Clone(backup)
}

func (m *memory) set(key, value string) { _ = m.Store(ctx, key, []byte(value)) }
func (m *memory) remove(key string)     { _ = m.Delete(ctx, key) }

func (m *memory) copies() []string {
	keys, _ := m.List(ctx, prefix+"packages", false) // it fails only if there are none
	return keys
}

// A fault is what becomes of one call to storage.
type fault int

const (
	works      fault = iota
	fails            // and does nothing
	failsLate        // after doing what was asked
	hangs            // until its context ends
	isNotThere       // as a share that is not mounted, or a socket that is gone
)

var errInjected = errors.New("injected failure")

// link is one node's way to a storage.
type link struct {
	storage *memory

	mu     sync.Mutex
	faults func(op, key string) fault
}

func (l *link) inject(faults func(op, key string) fault) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.faults = faults
}

func always(f fault) func(string, string) fault { return func(string, string) fault { return f } }

// on is for the calls of one kind whose key has a part.
func on(wantOp, part string, f fault) func(string, string) fault {
	return func(op, key string) fault {
		if op == wantOp && strings.Contains(key, part) {
			return f
		}
		return works
	}
}

// between is for the calls numbered from first to last, counting from 0.
func between(first, last int, f fault) func(string, string) fault {
	n := -1
	return func(string, string) fault {
		if n++; first <= n && n <= last {
			return f
		}
		return works
	}
}

func (l *link) call(ctx context.Context, op, key string, do func() error) error {
	f := works
	l.mu.Lock()
	if l.faults != nil {
		f = l.faults(op, key)
	}
	l.mu.Unlock()
	switch f {
	case works:
		return do()
	case failsLate:
		_ = do()
	case hangs:
		<-ctx.Done()
		return ctx.Err()
	case isNotThere:
		return fs.ErrNotExist
	}
	return errInjected
}

func (l *link) Load(ctx context.Context, key string) (value []byte, err error) {
	if err := l.call(ctx, "Load", key, func() error { value, err = l.storage.Load(ctx, key); return err }); err != nil {
		return nil, err
	}
	return value, nil
}

func (l *link) Store(ctx context.Context, key string, value []byte) error {
	return l.call(ctx, "Store", key, func() error { return l.storage.Store(ctx, key, value) })
}

func (l *link) Delete(ctx context.Context, key string) error {
	return l.call(ctx, "Delete", key, func() error { return l.storage.Delete(ctx, key) })
}

func (l *link) List(ctx context.Context, prefix string, recursive bool) (keys []string, err error) {
	err = l.call(ctx, "List", prefix, func() error { keys, err = l.storage.List(ctx, prefix, recursive); return err })
	return keys, err
}

func (l *link) Lock(ctx context.Context, name string) error {
	return l.call(ctx, "Lock", name, func() error { return l.storage.Lock(ctx, name) })
}

func (l *link) Unlock(ctx context.Context, name string) error {
	return l.call(ctx, "Unlock", name, func() error { return l.storage.Unlock(ctx, name) })
}

// tester is a *testing.T or a *rapid.T.
type tester interface {
	Helper()
	Fatalf(string, ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantError(t tester, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("the error is %v, want %v", err, kind)
	}
}

const (
	prefix       = "widgets/default/"
	maxStaleness = time.Minute

	notes approvals.ID = "acme.notes"
	clock approvals.ID = "acme.clock"

	firstKey approvals.Fingerprint = "AAAA-AAAA-AAAA-AAAA"
	otherKey approvals.Fingerprint = "BBBB-BBBB-BBBB-BBBB"
)

var ctx = context.Background()

func entryKey(seq int) string { return fmt.Sprintf("%slog/%012d.json", prefix, seq) }

// version returns an unsigned version of a widget, whose files are numbered n.
func version(id approvals.ID, n int) approvals.Version {
	return approvals.Version{ID: id, Hash: approvals.Hash(fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, id, n))))}
}

func signed(v approvals.Version, key approvals.Fingerprint) approvals.Version {
	v.Fingerprint = key
	return v
}

func zipOf(v approvals.Version) []byte { return fmt.Append(nil, "the zip of ", v) }

var v1, v2, v3, none = version(notes, 1), version(notes, 2), version(notes, 3), approvals.Version{}

// node is a ledger with a link of its own.
type node struct {
	*approvals.Ledger
	*link
	t tester
}

// newNode returns a node that has read nothing yet.
func newNode(t tester, storage *memory, opts approvals.Options) node {
	t.Helper()
	if opts.MaxStaleness = maxStaleness; opts.Name == "" {
		opts.Name = "default"
	}
	link := &link{storage: storage}
	ledger, err := approvals.NewLedger(link, opts)
	must(t, err)
	return node{ledger, link, t}
}

func startNode(t tester, storage *memory, configured ...approvals.Version) node {
	t.Helper()
	n := newNode(t, storage, approvals.Options{Configured: configured})
	must(t, n.Sync(ctx))
	return n
}

func (n node) now() *approvals.Snapshot {
	n.t.Helper()
	s, err := n.Snapshot()
	must(n.t, err)
	return s
}

func (n node) upload(v approvals.Version) error {
	return n.Install(ctx, "ci", approvals.Package{Version: v}, zipOf(v))
}

// run uploads and approves.
func (n node) run(v approvals.Version) {
	n.t.Helper()
	must(n.t, n.upload(v))
	must(n.t, n.ApproveUpload(ctx, "reviewer", v))
}

func (n node) approveFolder(v approvals.Version) error {
	return n.Approve(ctx, "reviewer", approvals.Package{Version: v}, zipOf(v))
}

func (n node) declineUpload(v approvals.Version) error {
	return n.Decline(ctx, "reviewer", approvals.Package{Version: v, Copy: "kept"})
}

func (n node) setDisabled(id approvals.ID, disabled bool) error {
	return n.SetDisabled(ctx, "reviewer", &approvals.Package{Version: approvals.Version{ID: id}}, disabled)
}

// pad adds entries that touch no other widget, until the log has seq.
func (n node) pad(seq uint64) {
	n.t.Helper()
	for n.now().Seq < seq {
		must(n.t, n.setDisabled("other.padding", !n.now().Record("other.padding").Disabled))
	}
}

func (n node) wantState(v approvals.Version, want approvals.State) {
	n.t.Helper()
	if got := n.now().Judge(v); got != want {
		n.t.Fatalf("%v is %s, want %s", v, got, want)
	}
}

func (n node) wantClosed() {
	n.t.Helper()
	_, err := n.Snapshot()
	wantError(n.t, err, approvals.ErrStale)
}

func versionOf(p *approvals.Package) approvals.Version {
	if p == nil {
		return none
	}
	return p.Version
}

// wantUploads checks the uploads of notes.
func (n node) wantUploads(approved, waiting approvals.Version) {
	n.t.Helper()
	if a, w := n.now().Uploads(notes); versionOf(a) != approved || versionOf(w) != waiting {
		n.t.Fatalf("%v is approved and %v waits, want %v and %v", versionOf(a), versionOf(w), approved, waiting)
	}
}

// wantCopiesWhole checks each copy that a record names, and returns their number.
func (n node) wantCopiesWhole() int {
	n.t.Helper()
	names := map[string]bool{}
	for _, record := range n.now().Records {
		for _, p := range []*approvals.Package{record.Last, record.Installed, record.Staged} {
			if p == nil {
				continue
			}
			if zip, err := n.Copy(ctx, p); err != nil || string(zip) != string(zipOf(p.Version)) {
				n.t.Fatalf("the copy of %v is %q, %v", p.Version, zip, err)
			}
			names[p.Copy] = true
		}
	}
	return len(names)
}
