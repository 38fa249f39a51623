package gate

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

// racingStore lets another node decide just before each decision of its own.
type racingStore struct {
	approvals.Store
	race func()
}

func (r racingStore) Append(ctx context.Context, since approvals.Position, decide func(approvals.Changes) (*approvals.Decision, error)) error {
	r.race()
	return r.Store.Append(ctx, since, decide)
}

func (n node) racedBy(race func()) node {
	n.ledger = approvals.NewLedger(approvals.NewReplica(racingStore{n.link, race}), approvals.Options{MaxStaleness: approvals.MaxSession})
	return n
}

func TestADecisionDoesNotHitAVersionThatArrivesAfterItsCheck(t *testing.T) {
	for name, decide := range map[string]func(node, Request) error{
		"revoke":  func(n node, r Request) error { return n.Revoke(t.Context(), r) },
		"disable": func(n node, r Request) error { return n.SetDisabled(t.Context(), r, true) },
		"remove":  func(n node, r Request) error { return n.Remove(t.Context(), r) },
	} {
		other := startNode(t, storetest.SQLite(t))
		seen := other.run(t, "first")
		n := startNode(t, other.database).racedBy(func() { other.run(t, "second") })
		err := decide(n, request(approvals.Version{ID: notes, Hash: seen.Hash}))
		if !errors.Is(err, approvals.ErrConflict) || !strings.Contains(err.Error(), "reviewer approved 1.0.0") {
			t.Errorf("%s: got %v", name, err)
		}
		_, err = n.Running(notes)
		must(t, err)
	}
}

func TestARollbackDoesNotOutrunARevocation(t *testing.T) {
	other := startNode(t, storetest.SQLite(t))
	first := request(approvals.Version{ID: notes, Hash: other.run(t, "first").Hash})
	other.run(t, "second")
	n := startNode(t, other.database).racedBy(func() {
		must(t, errors.Join(other.Rollback(t.Context(), first), other.Revoke(t.Context(), first)))
		other.run(t, "second")
	})
	if err := n.Rollback(t.Context(), first); !errors.Is(err, approvals.ErrConflict) {
		t.Errorf("got %v", err)
	}
}

func TestUploadsCannotKeepARevocationWaiting(t *testing.T) {
	other := startNode(t, storetest.SQLite(t))
	running, uploads := other.run(t, "first"), ""
	n := startNode(t, other.database).racedBy(func() {
		if uploads += "x"; len(uploads) > 1 {
			t.Fatal("the revocation began again")
		}
		other.storeUnchecked(t, map[string]string{"a.js": uploads})
	})
	must(t, n.Revoke(t.Context(), request(approvals.Version{ID: notes, Hash: running.Hash})))
}
