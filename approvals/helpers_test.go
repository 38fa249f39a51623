package approvals_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/storagetest"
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
	prefix       = "widgets/default/"
	maxStaleness = time.Minute

	notes approvals.ID = "acme.notes"
	clock approvals.ID = "acme.clock"

	firstKey approvals.Fingerprint = "AAAA-AAAA-AAAA-AAAA"
	otherKey approvals.Fingerprint = "BBBB-BBBB-BBBB-BBBB"
)

var ctx = context.Background()

func entryKey(seq int) string { return fmt.Sprintf("%slog/%012d.json", prefix, seq) }

func receiptKey(seq int) string { return fmt.Sprintf("%sreceipts/%012d.json", prefix, seq) }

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
	*storagetest.Link
	t tester
}

// newNode returns a node that has read nothing yet.
func newNode(t tester, storage *storagetest.Memory, opts approvals.Options) node {
	t.Helper()
	if opts.MaxStaleness = maxStaleness; opts.Name == "" {
		opts.Name = "default"
	}
	way := &storagetest.Link{Storage: storage}
	ledger, err := approvals.NewLedger(way, opts)
	must(t, err)
	return node{ledger, way, t}
}

func startNode(t tester, storage *storagetest.Memory, configured ...approvals.Version) node {
	t.Helper()
	n := newNode(t, storage, approvals.Options{Configured: configured})
	must(t, n.Sync(ctx))
	return n
}

// copies returns the keys of all zips in storage.
func (n node) copies() []string {
	keys, _ := n.Storage.List(ctx, prefix+"packages", false) // it fails only if there are none
	return keys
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
	must(n.t, n.ApproveUpload(ctx, "reviewer", v, ""))
}

func (n node) approveFolder(v approvals.Version) error {
	return n.Approve(ctx, "reviewer", approvals.Package{Version: v}, zipOf(v), "")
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
	for n.now().Seq() < seq {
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
	for _, id := range n.now().IDs() {
		record := n.now().Record(id)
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
