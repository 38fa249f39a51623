package approvals_test

import (
	"errors"
	"maps"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/storagetest"
)

const checkpointEvery = 128

func TestANodeStartsFromTheCheckpoint(t *testing.T) {
	n := startNode(t, storagetest.NewMemory())
	n.run(signed(v1, firstKey))
	must(t, n.SeeCatalog(ctx, "ci", "https://a.test", time.Unix(1, 0)))
	must(t, n.SignOut(ctx, "reviewer"))
	n.pad(checkpointEvery + 2)

	fresh := newNode(t, n.Storage, approvals.Options{})
	fresh.Inject(storagetest.On("Load", entryKey(2), storagetest.Fails))
	must(t, fresh.Sync(ctx))
	n.Storage.Remove(prefix + "checkpoint.json")
	state := func(n node) []any {
		s := n.now()
		wantError(t, n.SeeCatalog(ctx, "ci", "https://a.test", time.Unix(0, 0)), approvals.ErrConflict)
		if s.SignOuts("reviewer") == s.SignOuts("other") {
			t.Error("the sign-out is forgotten")
		}
		return []any{s.Seq(), s.IDs(), s.Record(notes), s.Publishers()}
	}
	for _, other := range []node{fresh, startNode(t, n.Storage)} {
		if diff := cmp.Diff(state(n), state(other)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAnUnreadableRecordFailsClosedAndIsNeverOverwritten(t *testing.T) {
	n := startNode(t, storagetest.NewMemory())
	n.run(v1)
	n.pad(checkpointEvery + 1)
	must(t, n.Revoke(ctx, "reviewer", notes))
	intact, last := n.Storage.Backup(), entryKey(checkpointEvery+2)

	type damage struct{ name, key, value string }
	const missing = "\x00"
	damages := []damage{
		{"another entry", last, intact[entryKey(2)]},
		{"unknown action", last, strings.Replace(intact[last], `"revoke"`, `"suspend"`, 1)},
		{"edited", last, strings.Replace(intact[last], `"record":{`, `"record":{"approved":true,`, 1)},
		{"edited", entryKey(checkpointEvery + 1), strings.Replace(intact[entryKey(checkpointEvery+1)], `"reviewer"`, `"ci"`, 1)},
		{"copy elsewhere", prefix + "checkpoint.json", strings.ReplaceAll(intact[prefix+"checkpoint.json"], `"copy":"`, `"copy":"../`)},
	}
	for _, key := range []string{prefix + "installation.json", receiptKey(checkpointEvery + 2), prefix + "checkpoint.json", entryKey(checkpointEvery), entryKey(checkpointEvery + 1), last} {
		damages = append(damages, damage{"empty", key, ""}, damage{"null", key, "null"}, damage{"cut", key, intact[key][:len(intact[key])/2]},
			damage{"only a header", key, `{"format":1}`}, damage{"later format", key, strings.Replace(intact[key], `"format":1`, `"format":2`, 1)})
		if !strings.Contains(key, "receipts") && !strings.Contains(key, "checkpoint") {
			damages = append(damages, damage{"missing", key, missing})
		}
	}
	for _, d := range damages {
		t.Run(strings.TrimPrefix(d.key, prefix)+"/"+d.name, func(t *testing.T) {
			storage := storagetest.NewMemory()
			storage.Restore(intact)
			if storage.Set(d.key, d.value); d.value == missing {
				storage.Remove(d.key)
			}
			before, n := storage.Backup(), newNode(t, storage, approvals.Options{Configured: []approvals.Version{version(clock, 1)}})
			err := n.Sync(ctx)
			if wantError(t, err, approvals.ErrUnreadable); !strings.Contains(err.Error(), d.key) {
				t.Errorf("the error does not name the record: %v", err)
			}
			n.wantClosed()
			wantError(t, n.upload(v2), approvals.ErrUnreadable)
			wantError(t, n.setDisabled(notes, true), approvals.ErrUnreadable)
			if !maps.Equal(before, storage.Backup()) {
				t.Error("storage was written to")
			}

			storage.Restore(intact)
			must(t, n.Sync(ctx))
			n.wantState(v1, approvals.NeedsApproval)
		})
	}
}

func TestTheRemediesForHavingNoBackupWork(t *testing.T) {
	n := startNode(t, storagetest.NewMemory())
	n.run(v1)
	n.pad(checkpointEvery + 1)
	key := n.now().Key(notes, v1.Hash)

	n.Storage.Set(prefix+"installation.json", `{"format":1,"secret":"`+strings.Repeat("A", 43)+`="}`)
	n.Storage.Remove(prefix + "checkpoint.json")
	for seq := 100; seq <= checkpointEvery+1; seq++ {
		n.Storage.Remove(entryKey(seq))
		n.Storage.Remove(receiptKey(seq))
	}
	n = startNode(t, n.Storage)
	n.wantUploads(v1, none)
	if n.run(v2); n.now().Seq() != 101 || n.now().IsKey(notes, v1.Hash, key) {
		t.Errorf("the log has %d entries, or the old address holds", n.now().Seq())
	}
}

func TestARunningNodeHasNoGraceForAnUnreadableEntry(t *testing.T) {
	n := startNode(t, storagetest.NewMemory())
	n.run(v1)
	n.Storage.Set(entryKey(3), `{"format":2}`)
	wantError(t, n.Sync(ctx), approvals.ErrUnreadable)
	n.wantClosed()
	n.Inject(storagetest.Always(storagetest.Fails))
	wantError(t, n.Sync(ctx), approvals.ErrStorage)
	n.wantClosed()

	next := newNode(t, n.Storage, approvals.Options{})
	next.Succeed(n.Ledger)
	next.wantClosed()
}

func TestADamagedCheckpointIsNotReplacedByTheNext(t *testing.T) {
	const damaged = `{"format":1,"records":7}`
	n := startNode(t, storagetest.NewMemory())
	n.Storage.Set(prefix+"checkpoint.json", damaged)
	n.pad(checkpointEvery)
	if got := n.Storage.Backup()[prefix+"checkpoint.json"]; got != damaged {
		t.Errorf("the checkpoint became %.80q", got)
	}
}

func TestAWriteThatLandsOnARevocationFailsClosed(t *testing.T) {
	slow := startNode(t, storagetest.NewMemory())
	slow.run(v1)
	elsewhere := storagetest.NewMemory()
	elsewhere.Restore(slow.Storage.Backup())
	must(t, startNode(t, elsewhere).upload(v2))

	n := startNode(t, slow.Storage)
	must(t, n.Revoke(ctx, "reviewer", notes))
	n.Storage.Set(entryKey(3), elsewhere.Backup()[entryKey(3)])
	for _, each := range []node{n, slow, newNode(t, n.Storage, approvals.Options{})} {
		wantError(t, each.Sync(ctx), approvals.ErrUnreadable)
		each.wantClosed()
	}
}

// Caddy's file storage gives a lock to another once its holder has stalled for
// ten seconds, and the holder then goes on as if nothing had happened.
func TestAStalledWriterNeverUndoesARevocationUnnoticed(t *testing.T) {
	const calls = 16 // more than either decision makes
	replaced := 0
	for stall := range calls {
		for resume := range calls {
			synctest.Test(t, func(t *testing.T) {
				slow := startNode(t, storagetest.NewMemory())
				slow.run(v1)
				revoker, resumed, done := startNode(t, slow.Storage), make(chan struct{}), make(chan struct{})
				letGo := sync.OnceFunc(func() { close(resumed); <-done })
				slow.Inject(storagetest.AtCall(stall, func() { <-resumed }))
				revoker.Inject(storagetest.AtCall(resume, letGo))
				go func() {
					defer close(done)
					_ = slow.SeeCatalog(ctx, "ci", "https://a.test", time.Unix(1, 0))
				}()
				synctest.Wait()
				time.Sleep(storagetest.LockLife)
				err := revoker.Revoke(ctx, "reviewer", notes)
				if letGo(); err != nil {
					return
				}
				for _, n := range []node{revoker, slow, newNode(t, slow.Storage, approvals.Options{})} {
					if errors.Is(n.Sync(ctx), approvals.ErrUnreadable) {
						n.wantClosed()
						replaced++
					} else if n.now().Judge(v1) == approvals.Approved {
						t.Errorf("a writer that stalled at its call %d, until call %d of a revocation, undid it", stall, resume)
					}
				}
			})
		}
	}
	if replaced == 0 {
		t.Error("no revocation was replaced")
	}
}

func TestAStalledWriterThatCannotConfirmDoesNotBuryARevocation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := startNode(t, storagetest.NewMemory())
		slow.run(v1)
		revoker := startNode(t, slow.Storage)
		slow.Inject(func(op, _ string) storagetest.Fault {
			if op != "Store" {
				return storagetest.Works
			}
			time.Sleep(storagetest.LockLife)
			must(t, revoker.Revoke(ctx, "reviewer", notes))
			slow.Inject(storagetest.On("Load", "receipts/", storagetest.Fails))
			return storagetest.Lingers
		})
		wantError(t, slow.SeeCatalog(ctx, "ci", "https://a.test", time.Unix(1, 0)), approvals.ErrStorage)
		slow.Inject(nil)
		wantError(t, slow.SeeCatalog(ctx, "ci", "https://a.test", time.Unix(2, 0)), approvals.ErrUnreadable)
		slow.wantClosed()
		wantError(t, revoker.Sync(ctx), approvals.ErrUnreadable)
	})
}

func TestADecisionIsNotAcknowledgedWithoutItsReceipt(t *testing.T) {
	n := startNode(t, storagetest.NewMemory())
	n.run(v1)
	n.Inject(storagetest.On("Store", "receipts/", storagetest.Fails))
	for range 2 {
		wantError(t, n.Revoke(ctx, "reviewer", notes), approvals.ErrStorage)
		n.wantState(v1, approvals.NeedsApproval)
	}
	n.Inject(nil)
	must(t, n.Revoke(ctx, "reviewer", notes))
	n.Storage.Remove(entryKey(3))
	wantError(t, n.Sync(ctx), approvals.ErrUnreadable)
}

func TestARunningNodeFollowsARestore(t *testing.T) {
	// The restored log may be shorter than the one that the node read, as long, or longer.
	for length := uint64(3); length <= 6; length++ {
		var rewinds int
		n := newNode(t, storagetest.NewMemory(), approvals.Options{OnRewind: func(uint64) { rewinds++ }})
		n.run(v1)
		backup := n.Storage.Backup()
		n.run(v2)

		n.Storage.Restore(backup)
		other := startNode(t, n.Storage)
		must(t, other.Revoke(ctx, "reviewer", notes))
		other.pad(length)
		must(t, n.Sync(ctx))
		n.wantUploads(none, v1)
		n.wantCopiesWhole()
		if n.run(v3); rewinds != 1 {
			t.Errorf("with %d entries, %d rewinds were reported", length, rewinds)
		}
		must(t, other.Sync(ctx))
		other.wantUploads(v3, none)
	}
}

func TestSweepDeletesOnlyWhatIsLongAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t, storagetest.NewMemory())
		must(t, n.Sweep(ctx))
		other := startNode(t, n.Storage)
		other.run(v1)
		must(t, other.upload(v2))
		n.Storage.Set(prefix+"packages/notes.txt", "someone else's")
		kept := n.copies()

		other.Inject(storagetest.On("Store", "log/", storagetest.Fails))
		wantError(t, other.upload(v3), approvals.ErrStorage)
		n.Storage.Set(prefix+"packages/2748190533", "half of a zip")
		for range 2 {
			if must(t, n.Sweep(ctx)); len(n.copies()) != len(kept)+2 {
				t.Fatalf("too soon, only %q are left", n.copies())
			}
			time.Sleep(40 * time.Minute)
		}
		n.Inject(storagetest.On("Load", "log/", storagetest.Fails))
		wantError(t, n.Sweep(ctx), approvals.ErrStorage)
		n.Inject(nil)
		must(t, n.Sweep(ctx))
		if diff := cmp.Diff(kept, n.copies()); diff != "" {
			t.Error(diff)
		}
	})
}
