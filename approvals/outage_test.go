package approvals_test

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

func TestAnOutageFailsClosedAfterMaxStaleness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t, newStore(t))
		n.run(v1)
		n.link.failure = approvals.ErrStorage
		wantError(t, n.Sync(ctx), approvals.ErrStorage)
		wantError(t, n.Revoke(ctx, "reviewer", notes), approvals.ErrStorage)
		time.Sleep(maxStaleness)
		n.wantState(v1, approvals.Approved)
		time.Sleep(time.Nanosecond)
		n.wantClosed()

		n.link.failure = nil
		must(t, n.Sync(ctx))
		n.wantState(v1, approvals.Approved)
	})
}

func TestAnUnreadableRecordHasNoGrace(t *testing.T) {
	n := startNode(t, newStore(t))
	n.run(v1)
	n.link.failure = approvals.ErrUnreadable
	wantError(t, n.Sync(ctx), approvals.ErrUnreadable)
	n.wantClosed()
}

func TestALedgerThatHasReadNothingIsClosedHoweverPatient(t *testing.T) {
	_, err := approvals.NewLedger(approvals.NewReplica(nil), approvals.Options{MaxStaleness: math.MaxInt64}).Snapshot()
	wantError(t, err, approvals.ErrStale)
}

func TestAFixedSecretNeedsNoStoreAndNeverGoesStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		replica := approvals.NewReplica(nil)
		replica.UseSecret([]byte("secret"))
		n := node{Ledger: approvals.NewLedger(replica, approvals.Options{Configured: []approvals.Version{v1}, MaxStaleness: maxStaleness}), t: t}
		time.Sleep(24 * time.Hour)
		n.wantState(v1, approvals.Approved)
		replica.Expire()
		n.wantClosed()
	})
}

func TestANewConfigurationInheritsGraceButGainsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		earlier := startNode(t, newStore(t), version(clock, 1))
		earlier.run(v1)
		time.Sleep(maxStaleness)
		n := earlier.reloaded(version(clock, 2))
		n.wantState(v1, approvals.Approved)
		n.wantState(version(clock, 1), approvals.Changed)
		n.wantState(version(clock, 2), approvals.Approved)
		earlier.wantState(version(clock, 1), approvals.Approved)
		time.Sleep(time.Nanosecond)
		n.wantClosed()
	})
}

func TestBothConfigurationsKnowADecisionWithoutReadingIt(t *testing.T) {
	remote := startNode(t, newStore(t))
	remote.run(v1)
	remote.run(version(clock, 1))
	old := startNode(t, remote.store)
	n, outdated := old.reloaded(), old.now().Outdated()

	must(t, n.setDisabled(notes, true))
	old.wantState(v1, approvals.Disabled)
	select {
	case <-outdated:
	default:
		t.Error("those who wait for a decision were not woken")
	}

	must(t, remote.Revoke(ctx, "reviewer", clock))
	must(t, n.Revoke(ctx, "reviewer", clock)) // it changes nothing, but is acknowledged
	old.wantState(version(clock, 1), approvals.NeedsApproval)
}

func TestASlowReadDoesNotUndoADecision(t *testing.T) {
	for _, hasRead := range []bool{false, true} {
		remote := startNode(t, newStore(t))
		n := newNode(t, remote.store, approvals.Options{})
		if hasRead {
			must(t, n.Sync(ctx))
		}
		remote.run(v1)
		n.link.afterRead = func() { must(t, n.Revoke(ctx, "reviewer", notes)) }
		must(t, n.Sync(ctx))
		n.wantState(v1, approvals.NeedsApproval)
	}
}

func TestASlowReadDoesNotUndoARestore(t *testing.T) {
	n, restored := startNode(t, newStore(t)), newStore(t)
	n.run(v1)
	n.link.afterRead = func() {
		n.link.afterRead, n.link.Store = nil, restored
		must(t, n.Sync(ctx))
	}
	must(t, n.Sync(ctx))
	n.wantState(v1, approvals.NeedsApproval)
	must(t, n.Sync(ctx))
}

func TestADecisionDoesNotDependOnItsCallerStaying(t *testing.T) {
	n := startNode(t, newStore(t))
	caller, leave := context.WithCancel(ctx)
	p, content := packageOf(v1)
	must(t, n.Install(caller, "ci", p, func(yield func(approvals.Blob, error) bool) {
		leave()
		content(yield)
	}))
	n.wantUploads(none, v1)
}
