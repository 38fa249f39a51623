package approvals_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/storagetest"
)

// A run is short and repeatable, unless -rapid.checks and -rapid.seed say otherwise.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "50"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// model is one uploaded widget with no approve line.
type model struct {
	approved, waiting approvals.Version
	disabled          bool
}

func (n node) modelOf(id approvals.ID) model {
	n.t.Helper()
	approved, waiting := n.now().Uploads(id)
	return model{versionOf(approved), versionOf(waiting), n.now().Record(id).Disabled}
}

// step is a call, and what the model expects of it. A refusal leaves the model as it is.
type step struct {
	name   string
	call   func(node, approvals.Version) error
	expect func(model, approvals.Version) model
}

var steps = []step{
	{"upload", node.upload, func(m model, v approvals.Version) model {
		if m.waiting = v; v == m.approved {
			m.waiting = none
		}
		return m
	}},
	{"approve", func(n node, v approvals.Version) error { return n.ApproveUpload(ctx, "reviewer", v, "") }, func(m model, v approvals.Version) model {
		if v == m.waiting {
			m.approved, m.waiting = v, none
		}
		return m
	}},
	{"decline", node.declineUpload, func(m model, v approvals.Version) model {
		if v == m.waiting {
			m.waiting = none
		}
		return m
	}},
	{"revoke", func(n node, v approvals.Version) error { return n.Revoke(ctx, "reviewer", v.ID) }, func(m model, _ approvals.Version) model {
		if m.waiting == none {
			m.waiting = m.approved
		}
		m.approved = none
		return m
	}},
	{"disable", func(n node, v approvals.Version) error { return n.setDisabled(v.ID, true) },
		func(m model, _ approvals.Version) model { m.disabled = true; return m }},
	{"enable", func(n node, v approvals.Version) error { return n.setDisabled(v.ID, false) },
		func(m model, _ approvals.Version) model { m.disabled = false; return m }},
	{"remove", func(n node, v approvals.Version) error { return n.Remove(ctx, "reviewer", v.ID) },
		func(model, approvals.Version) model { return model{} }},
	{"sweep", func(n node, _ approvals.Version) error { time.Sleep(2 * time.Hour); return n.Sweep(ctx) },
		func(m model, _ approvals.Version) model { return m }},
}

// take checks a step against the model, on its node and on one that starts afterwards.
// Only a step that storage failed may go either way.
func (s step) take(n node, before model, v approvals.Version) model {
	n.t.Helper()
	want, err := s.expect(before, v), s.call(n, v)
	n.Inject(nil)
	fresh := startNode(n.t, n.Storage)
	fresh.wantCopiesWhole()
	got := fresh.modelOf(v.ID)
	failed := errors.Is(err, approvals.ErrStorage) || errors.Is(err, approvals.ErrUnreadable)
	if got != want && (!failed || got != before) || err != nil && !failed && got != before {
		n.t.Fatalf("%s %v returned %v, and turned %v into %v, want %v", s.name, v, err, before, got, want)
	}
	if _, stale := n.Snapshot(); err == nil && s.name != "sweep" && (stale != nil || n.modelOf(v.ID) != want) {
		n.t.Fatalf("%s %v does not hold on its own node at once", s.name, v)
	}
	return got
}

var faults = []storagetest.Fault{storagetest.Fails, storagetest.FailsLate, storagetest.Hangs, storagetest.IsNotThere}

func TestAFaultAtAnyCallLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, s := range steps {
			base := startNode(t, storagetest.NewMemory())
			base.run(v1)
			must(t, base.upload(v2))
			if s.name == "approve" {
				base.pad(checkpointEvery - 1) // so that one step writes a checkpoint too
			}
			v := v2
			if s.name == "upload" {
				v = v3
			}
			try := func(faults storagetest.Plan) (calls int) {
				storage := storagetest.NewMemory()
				storage.Restore(base.Storage.Backup())
				n := newNode(t, storage, approvals.Options{})
				n.Succeed(base.Ledger)
				n.Inject(faults)
				after := s.take(n, model{approved: v1, waiting: v2}, v)
				calls = int(n.Calls.Load())
				steps[0].take(n, after, version(notes, 4)) // the node can go on
				return calls
			}
			for call := range try(nil) {
				for _, f := range faults {
					try(storagetest.Between(call, math.MaxInt, f))
				}
				try(storagetest.Between(call, call, storagetest.FailsLate))
			}
		}
	})
}

var someVersion = rapid.Custom(func(t *rapid.T) approvals.Version {
	v := version(rapid.SampledFrom([]approvals.ID{notes, notes, clock}).Draw(t, "id"), rapid.IntRange(1, 2).Draw(t, "files"))
	return signed(v, rapid.SampledFrom([]approvals.Fingerprint{"", firstKey}).Draw(t, "signer"))
})

// someStep favours uploads and approvals, without which the rest do little.
func someStep(t *rapid.T, n node) (step, approvals.Version) {
	s, v := rapid.SampledFrom(append([]step{steps[0], steps[1]}, steps...)).Draw(t, "step"), someVersion.Draw(t, "version")
	must(t, n.Sync(ctx))
	if waiting := n.modelOf(v.ID).waiting; s.name != "upload" && waiting != none && rapid.IntRange(0, 3).Draw(t, "stale") < 3 {
		v = waiting
	}
	return s, v
}

func TestNodesWithFaultyStorageAgreeWithTheModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			storage, models := storagetest.NewMemory(), map[approvals.ID]model{}
			observer, nodes := startNode(t, storage), []node{startNode(t, storage), startNode(t, storage), startNode(t, storage)}
			for range 25 {
				n := nodes[rapid.IntRange(0, 2).Draw(t, "node")]
				s, v := someStep(t, observer)
				if first := rapid.IntRange(0, 20).Draw(t, "first fault"); rapid.Bool().Draw(t, "faulty") {
					n.Inject(storagetest.Between(first, first+rapid.IntRange(0, 20).Draw(t, "more"), rapid.SampledFrom(faults[:3]).Draw(t, "fault")))
				}
				models[v.ID] = s.take(n, models[v.ID], v)
			}

			time.Sleep(2 * time.Hour)
			for _, n := range nodes {
				must(t, n.Sweep(ctx))
				must(t, n.Sync(ctx))
				if n.modelOf(notes) != models[notes] || n.modelOf(clock) != models[clock] || n.wantCopiesWhole() != len(n.copies()) {
					t.Fatalf("a node has %v and the copies %q, want %v", n.modelOf(notes), n.copies(), models)
				}
			}
		})
	})
}

func TestAnAPIKeyNeverStopsOrChangesWhatRuns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			n := startNode(t, storagetest.NewMemory())
			for i := range 25 {
				if i%8 == 0 {
					n = startNode(t, n.Storage, rapid.SliceOfN(someVersion, 0, 3).Draw(t, "approve lines")...)
				}
				s, v := someStep(t, n)
				_ = s.call(n, v) // refused or not, it leaves some state

				must(t, n.Sync(ctx))
				before, v := n.now(), someVersion.Draw(t, "upload")
				must(t, n.upload(v))
				must(t, n.SeeCatalog(ctx, "ci", "https://a.test", time.Unix(int64(i), 0)))
				for _, id := range []approvals.ID{notes, clock} {
					ran, _ := before.Uploads(id)
					runs, _ := n.now().Uploads(id)
					if ran != nil && (runs == nil || runs.Copy != ran.Copy) || runs != nil && !before.Approves(runs.Version) {
						t.Fatalf("uploading %v put %v in the place of %v", v, runs, ran)
					}
					for _, other := range []approvals.Version{version(id, 1), version(id, 2), signed(version(id, 1), firstKey), signed(version(id, 2), firstKey)} {
						if before.Judge(other) != n.now().Judge(other) || before.Signature(other) != n.now().Signature(other) {
							t.Fatalf("uploading %v changed the standing of %v", v, other)
						}
					}
				}
				n.wantCopiesWhole()
			}
		})
	})
}

func TestConcurrentNodesFoundOneInstallationAndLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const nodeCount, writers, each = 3, 6, 12
		storage, nodes := storagetest.NewMemory(), []node{}
		for range nodeCount {
			nodes = append(nodes, newNode(t, storage, approvals.Options{}))
		}
		var all sync.WaitGroup
		for w := range writers {
			n := nodes[w%nodeCount]
			all.Go(func() {
				for i := range each {
					v := version(approvals.ID(fmt.Sprintf("acme.w%d-%d", w, i)), 1)
					if err := errors.Join(n.upload(v), n.ApproveUpload(ctx, "reviewer", v, ""), n.Sync(ctx)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		all.Wait()

		fresh := startNode(t, storage)
		for _, n := range append(nodes, fresh) {
			events, err := n.Audit(ctx, 0, math.MaxInt)
			must(t, err)
			if len(events) != 2*writers*each || n.wantCopiesWhole() != writers*each || !n.now().IsKey(notes, v1.Hash, fresh.now().Key(notes, v1.Hash)) {
				t.Errorf("a node has %d events, %d widgets, or another secret", len(events), len(n.now().IDs()))
			}
			for _, id := range n.now().IDs() {
				n.wantState(version(id, 1), approvals.Approved)
			}
		}
	})
}
