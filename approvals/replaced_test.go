package approvals_test

import (
	"slices"
	"testing"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

func (n node) wantFinishing(want ...approvals.Version) {
	n.t.Helper()
	var got []approvals.Version
	for p := range n.now().Finishing(notes) {
		got = append(got, p.Version)
	}
	if !slices.Equal(got, want) {
		n.t.Fatalf("%v are finishing, want %v", got, want)
	}
}

func TestWhatEndsTheSessionsOfAReplacedVersion(t *testing.T) {
	v4 := version(notes, 4)
	for name, end := range map[string]func(node) error{
		"disable": func(n node) error { return n.setDisabled(notes, true) },
		"revoke":  func(n node) error { return n.Revoke(ctx, "reviewer", notes) },
		"remove":  func(n node) error { return n.Remove(ctx, "reviewer", notes) },
		"folder":  func(n node) error { return n.approveFolder(v4) },
		"stop open copies": func(n node) error {
			must(t, n.upload(v4))
			return n.ApproveUpload(ctx, "reviewer", v4, approvals.Consent{StopOpenCopies: true})
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := startNode(t, newStore(t))
			n.run(v1)
			opened := n.now().Seq()
			n.run(v2)
			n.run(v3)
			other := startNode(t, n.store)
			other.wantFinishing(v2, v1)
			if other.now().Interrupted(notes, v1.Hash, opened) {
				t.Fatal("a routine update ended a session")
			}

			must(t, end(n))
			must(t, other.Sync(ctx))
			other.wantFinishing()
			if !other.now().Interrupted(notes, v1.Hash, opened) {
				t.Error("the session would work again if its version were approved again")
			}
		})
	}
}

func TestOnlySoManyVersionsFinishAtOnce(t *testing.T) {
	n := startNode(t, newStore(t))
	var replaced []approvals.Version
	for i := range approvals.KeptVersions + 3 {
		n.run(version(notes, i))
		n.wantFinishing(replaced[:min(i, approvals.KeptVersions)]...)
		replaced = slices.Insert(replaced, 0, version(notes, i))
	}
	n.wantCopiesWhole()
}
