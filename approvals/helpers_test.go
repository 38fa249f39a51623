package approvals_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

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
	maxStaleness = time.Minute

	notes approvals.ID = "acme.notes"
	clock approvals.ID = "acme.clock"

	firstKey approvals.Fingerprint = "AAAA-AAAA-AAAA-AAAA"
	otherKey approvals.Fingerprint = "BBBB-BBBB-BBBB-BBBB"
)

var ctx = context.Background()

// version returns an unsigned version of a widget, whose files are numbered n.
func version(id approvals.ID, n int) approvals.Version {
	return approvals.Version{ID: id, Hash: approvals.Hash(fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, id, n))))}
}

func signed(v approvals.Version, key approvals.Fingerprint) approvals.Version {
	v.Fingerprint = key
	return v
}

// blobsOf returns a version's own file, and one that all versions share.
func blobsOf(v approvals.Version) (blobs []approvals.Blob) {
	for _, data := range [][]byte{fmt.Append(nil, "the script of ", v), []byte("a library")} {
		blobs = append(blobs, approvals.Blob{Digest: sha256.Sum256(data), Data: data})
	}
	return blobs
}

func packageOf(v approvals.Version) (approvals.Package, approvals.Content) {
	return approvals.Package{Version: v, Copy: fmt.Sprint(v)}, func(yield func(approvals.Blob, error) bool) {
		for _, blob := range blobsOf(v) {
			if !yield(blob, nil) {
				return
			}
		}
	}
}

var v1, v2, v3, none = version(notes, 1), version(notes, 2), version(notes, 3), approvals.Version{}

func newStore(t *testing.T) *store.Store { return storetest.Open(t, storetest.SQLite(t)) }

// quickStore is for thousands of decisions whose files do not matter.
func quickStore() approvals.Store { return new(memoryStore) }

// link is one node's way to a store.
type link struct {
	approvals.Store
	failure   error
	afterRead func()

	// losesAnswers makes a decision fail after it has been stored.
	losesAnswers bool
}

func (l *link) Read(ctx context.Context, since approvals.Position) (approvals.Changes, error) {
	if l.failure != nil {
		return approvals.Changes{}, l.failure
	}
	if l.afterRead != nil {
		defer l.afterRead()
	}
	return l.Store.Read(ctx, since)
}

func (l *link) Append(ctx context.Context, since approvals.Position, decide func(approvals.Changes) (*approvals.Decision, error)) error {
	if l.failure != nil {
		return l.failure
	}
	if err := l.Store.Append(ctx, since, decide); err != nil || !l.losesAnswers {
		return err
	}
	return approvals.ErrStorage
}

// node is a ledger with a replica and a link of its own.
type node struct {
	*approvals.Ledger
	replica *approvals.Replica
	link    *link
	store   approvals.Store
	t       tester
}

// newNode returns a node that has read nothing yet.
func newNode(t tester, s approvals.Store, opts approvals.Options) node {
	opts.MaxStaleness = maxStaleness
	way := &link{Store: s}
	replica := approvals.NewReplica(way)
	return node{approvals.NewLedger(replica, opts), replica, way, s, t}
}

func startNode(t tester, s approvals.Store, configured ...approvals.Version) node {
	t.Helper()
	n := newNode(t, s, approvals.Options{Configured: configured})
	must(t, n.Sync(ctx))
	return n
}

// reloaded returns the same process under another configuration.
func (n node) reloaded(configured ...approvals.Version) node {
	n.Ledger = approvals.NewLedger(n.replica, approvals.Options{Configured: configured, MaxStaleness: maxStaleness})
	return n
}

func (n node) now() *approvals.Snapshot {
	n.t.Helper()
	s, err := n.Snapshot()
	must(n.t, err)
	return s
}

func (n node) upload(v approvals.Version) error {
	p, content := packageOf(v)
	return n.Install(ctx, "ci", p, content)
}

// run uploads and approves.
func (n node) run(v approvals.Version) {
	n.t.Helper()
	must(n.t, n.upload(v))
	must(n.t, n.ApproveUpload(ctx, "reviewer", v, approvals.Consent{}))
}

func (n node) approveFolder(v approvals.Version) error {
	p, content := packageOf(v)
	return n.Approve(ctx, "reviewer", p, content, approvals.Consent{})
}

func (n node) declineUpload(v approvals.Version) error {
	return n.Decline(ctx, "reviewer", approvals.Package{Version: v, Copy: "kept"})
}

func (n node) setDisabled(id approvals.ID, disabled bool) error {
	return n.SetDisabled(ctx, "reviewer", &approvals.Package{Version: approvals.Version{ID: id}}, disabled)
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
	for _, id := range n.now().IDs() {
		for _, p := range n.now().Record(id).Kept() {
			for _, blob := range blobsOf(p.Version) {
				if data, err := n.store.(*store.Store).Blob(ctx, blob.Digest); err != nil || string(data) != string(blob.Data) {
					n.t.Fatalf("the copy of %v has %q, %v", p.Version, data, err)
				}
			}
			names[p.Copy] = true
		}
	}
	return len(names)
}
