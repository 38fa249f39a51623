package approvals_test

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/storagetest"
)

func TestAnOutageFailsClosedAfterMaxStaleness(t *testing.T) {
	for name, f := range map[string]storagetest.Fault{"fails": storagetest.Fails, "hangs": storagetest.Hangs, "is not there": storagetest.IsNotThere} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := startNode(t, storagetest.NewMemory())
				n.run(v1)
				end := time.Now().Add(maxStaleness)
				n.Inject(storagetest.Always(f))
				wantError(t, n.Sync(ctx), approvals.ErrStorage)
				wantError(t, n.Revoke(ctx, "reviewer", notes), approvals.ErrStorage)
				time.Sleep(time.Until(end))
				n.wantState(v1, approvals.Approved)
				time.Sleep(time.Nanosecond)
				n.wantClosed()

				n.Inject(nil)
				must(t, n.Sync(ctx))
				n.wantState(v1, approvals.Approved)
			})
		})
	}
}

func TestALedgerThatHasReadNothingIsClosedHoweverPatient(t *testing.T) {
	ledger, err := approvals.NewLedger(storagetest.NewMemory(), approvals.Options{Name: "default", MaxStaleness: math.MaxInt64})
	must(t, err)
	_, err = ledger.Snapshot()
	wantError(t, err, approvals.ErrStale)
}

func TestStorageThatVanishesDuringAReadIsNoEmptyLog(t *testing.T) {
	storage := storagetest.NewMemory()
	must(t, startNode(t, storage, v1).setDisabled(notes, true))
	for call := range 10 {
		running, starting := startNode(t, storage, v1), newNode(t, storage, approvals.Options{Configured: []approvals.Version{v1}})
		for _, n := range []node{running, starting} {
			n.Inject(storagetest.Between(call, math.MaxInt, storagetest.IsNotThere))
			_ = n.Sync(ctx) // it may be done before that call
			if s, err := n.Snapshot(); err == nil && s.Judge(v1) != approvals.Disabled {
				t.Errorf("with storage gone from call %d, a disabled widget is %s", call, s.Judge(v1))
			}
		}
	}
}

// A call that never returned would end the test in a deadlock.
func TestNoSilentCallHoldsANodeForGood(t *testing.T) {
	for _, op := range []string{"Load", "Store", "Delete", "List", "Lock", "Unlock"} {
		synctest.Test(t, func(t *testing.T) {
			n := startNode(t, storagetest.NewMemory())
			must(t, n.upload(v1))
			_, waiting := n.now().Uploads(notes)
			n.Inject(storagetest.On(op, "", storagetest.Hangs))
			start := time.Now()
			_, _ = n.Copy(ctx, waiting)
			_ = n.upload(v2)
			_ = n.Sweep(ctx)
			if took := time.Since(start); took == 0 || took > 5*time.Minute {
				t.Errorf("with %s silent, the calls took %s", op, took)
			}
			n.Inject(nil)
			n.run(v3)
			n.wantUploads(v3, none)
		})
	}
}

func TestAWriteWhoseAnswerIsLostIsStillReported(t *testing.T) {
	var told int
	n := newNode(t, storagetest.NewMemory(), approvals.Options{OnDecision: func(context.Context, approvals.Event) { told++ }})
	n.run(v1)
	n.Inject(storagetest.On("Store", "log/", storagetest.FailsLate))
	must(t, n.Revoke(ctx, "reviewer", notes))
	if n.wantState(v1, approvals.NeedsApproval); told != 3 {
		t.Errorf("%d of 3 decisions were reported", told)
	}
}

func TestADeadNodesLockDelaysOnlyAnEntryThatItDidNotWrite(t *testing.T) {
	for diesAfter, want := range map[string]time.Duration{"Lock": storagetest.LockLife, "Store": 0} {
		synctest.Test(t, func(t *testing.T) {
			dying, dead := startNode(t, storagetest.NewMemory()), false
			dying.run(v1)
			dying.Inject(func(op, _ string) storagetest.Fault {
				if dead {
					return storagetest.Fails
				}
				dead = op == diesAfter
				return storagetest.Works
			})
			_ = dying.setDisabled(clock, true)

			start, n := time.Now(), startNode(t, dying.Storage)
			n.wantState(v1, approvals.Approved)
			must(t, n.Revoke(ctx, "reviewer", notes))
			if took := time.Since(start); took != want {
				t.Errorf("after a death after %s, a decision took %s, want %s", diesAfter, took, want)
			}
		})
	}
}

func TestASuccessorInheritsGraceButGainsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		earlier := startNode(t, storagetest.NewMemory(), version(clock, 1))
		earlier.run(v1)
		time.Sleep(maxStaleness)
		n := newNode(t, earlier.Storage, approvals.Options{Configured: []approvals.Version{version(clock, 2)}})
		n.Succeed(earlier.Ledger)
		n.wantState(v1, approvals.Approved)
		n.wantState(version(clock, 1), approvals.Changed)
		n.wantState(version(clock, 2), approvals.Approved)
		time.Sleep(time.Nanosecond)
		n.wantClosed()
	})
}

func TestASiblingKnowsADecisionWithoutReadingIt(t *testing.T) {
	storage := storagetest.NewMemory()
	remote := startNode(t, storage)
	remote.run(v1)
	remote.run(version(clock, 1))
	sibling, stranger := startNode(t, storage), startNode(t, storagetest.NewMemory(), v1)
	sibling.Inject(storagetest.Always(storagetest.Fails))
	outdated := sibling.now().Outdated()
	n := newNode(t, storage, approvals.Options{Siblings: slices.Values([]*approvals.Ledger{sibling.Ledger, stranger.Ledger})})

	must(t, n.setDisabled(notes, true))
	sibling.wantState(v1, approvals.Disabled)
	stranger.wantState(v1, approvals.Approved)
	select {
	case <-outdated:
	default:
		t.Error("those who wait for a decision were not woken")
	}

	must(t, remote.Revoke(ctx, "reviewer", clock))
	must(t, n.Revoke(ctx, "reviewer", clock)) // it changes nothing, but is acknowledged
	sibling.wantState(version(clock, 1), approvals.NeedsApproval)
}

func TestASlowReadDoesNotUndoASiblingsDecision(t *testing.T) {
	for _, hasRead := range []bool{false, true} {
		storage := storagetest.NewMemory()
		slow := newNode(t, storage, approvals.Options{})
		n := newNode(t, storage, approvals.Options{Siblings: slices.Values([]*approvals.Ledger{slow.Ledger})})
		if n.run(v1); hasRead {
			must(t, slow.Sync(ctx))
		}
		sawTheEnd := false
		slow.Inject(func(_, key string) storagetest.Fault {
			if sawTheEnd && strings.HasSuffix(key, "installation.json") {
				must(t, n.Revoke(ctx, "reviewer", notes))
			}
			sawTheEnd = sawTheEnd || key == receiptKey(3)
			return storagetest.Works
		})
		must(t, slow.Sync(ctx))
		slow.wantState(v1, approvals.NeedsApproval)
	}
}
