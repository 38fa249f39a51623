package approvals_test

import (
	"errors"
	"flag"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// A run is short and repeatable, unless -rapid.checks and -rapid.seed say otherwise.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "25"), flag.Set("rapid.nofailfile", "true")); err != nil {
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
	{"approve", func(n node, v approvals.Version) error {
		return n.ApproveUpload(ctx, "reviewer", v, approvals.Consent{})
	}, func(m model, v approvals.Version) model {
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
}

// take checks a step against the model, on its node and on one that starts afterwards.
// Only a step that storage failed may go either way.
func (s step) take(n node, before model, v approvals.Version) model {
	n.t.Helper()
	want, err := s.expect(before, v), s.call(n, v)
	n.link.failure, n.link.losesAnswers = nil, false
	fresh := startNode(n.t, n.store)
	fresh.wantCopiesWhole()
	got := fresh.modelOf(v.ID)
	failed := errors.Is(err, approvals.ErrStorage)
	if got != want && (!failed || got != before) || err != nil && !failed && got != before {
		n.t.Fatalf("%s %v returned %v, and turned %v into %v, want %v", s.name, v, err, before, got, want)
	}
	if _, stale := n.Snapshot(); err == nil && (stale != nil || n.modelOf(v.ID) != want) {
		n.t.Fatalf("%s %v does not hold on its own node at once", s.name, v)
	}
	return got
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

func TestNodesWithFaultyLinksAgreeWithTheModel(t *testing.T) {
	s := newStore(t)
	observer, nodes := startNode(t, s), []node{startNode(t, s), startNode(t, s), startNode(t, s)}
	rapid.Check(t, func(t *rapid.T) {
		observer.t = t
		observer.reset()
		models := map[approvals.ID]model{}
		for range 10 {
			n := nodes[rapid.IntRange(0, 2).Draw(t, "node")]
			n.t = t
			s, v := someStep(t, observer)
			switch rapid.IntRange(0, 5).Draw(t, "fault") {
			case 4:
				n.link.failure = approvals.ErrStorage
			case 5:
				n.link.losesAnswers = true
			}
			models[v.ID] = s.take(n, models[v.ID], v)
		}
		for _, n := range nodes {
			must(t, n.Sync(ctx))
			if n.modelOf(notes) != models[notes] || n.modelOf(clock) != models[clock] {
				t.Fatalf("a node has %v and %v, want %v", n.modelOf(notes), n.modelOf(clock), models)
			}
		}
	})
}

// reset lets the runs of a property share a store, which is slow to make.
func (n node) reset() {
	_ = n.Remove(ctx, "reviewer", notes) // there may be nothing to remove
	_ = n.Remove(ctx, "reviewer", clock)
	_ = n.ForgetKey(ctx, "reviewer", "acme")
}

func TestAnAPIKeyNeverStopsOrChangesWhatRuns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := startNode(t, quickStore())
		for i := range 25 {
			if i%8 == 0 {
				n = n.reloaded(rapid.SliceOfN(someVersion, 0, 3).Draw(t, "approve lines")...)
			}
			s, v := someStep(t, n)
			_ = s.call(n, v) // refused or not, it leaves some state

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
		}
	})
}
