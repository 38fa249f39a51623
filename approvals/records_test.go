package approvals_test

import (
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

const checkpointEvery = 128

func TestANodeStartsFromTheCheckpoint(t *testing.T) {
	n := startNode(t, newMemory())
	n.run(signed(v1, firstKey))
	must(t, n.SeeCatalog(ctx, "ci", "https://a.test", time.Unix(1, 0)))
	n.pad(checkpointEvery + 2)

	fresh := newNode(t, n.storage, approvals.Options{})
	fresh.inject(on("Load", entryKey(2), fails))
	must(t, fresh.Sync(ctx))
	n.storage.remove(prefix + "checkpoint.json")
	state := func(n node) []any { s := n.now(); return []any{s.Seq, s.Records, s.Pins, s.Catalogs} }
	for _, other := range []node{fresh, startNode(t, n.storage)} {
		if diff := cmp.Diff(state(n), state(other)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAnUnreadableRecordFailsClosedAndIsNeverOverwritten(t *testing.T) {
	n := startNode(t, newMemory())
	n.run(v1)
	n.pad(checkpointEvery + 1)
	must(t, n.Revoke(ctx, "reviewer", notes))
	intact, last := n.storage.backup(), entryKey(checkpointEvery+2)

	type damage struct{ name, key, value string }
	const missing = "\x00"
	damages := []damage{
		{"another entry", last, intact[entryKey(2)]},
		{"unknown action", last, strings.Replace(intact[last], `"revoke"`, `"suspend"`, 1)},
		{"edited", last, strings.Replace(intact[last], `"record":{`, `"record":{"approved":true,`, 1)},
		{"edited", entryKey(checkpointEvery + 1), strings.Replace(intact[entryKey(checkpointEvery+1)], `"reviewer"`, `"ci"`, 1)},
		{"copy elsewhere", prefix + "checkpoint.json", strings.ReplaceAll(intact[prefix+"checkpoint.json"], `"copy":"`, `"copy":"../`)},
	}
	for _, key := range []string{prefix + "installation.json", prefix + "head.json", prefix + "checkpoint.json", entryKey(checkpointEvery), entryKey(checkpointEvery + 1), last} {
		damages = append(damages, damage{"empty", key, ""}, damage{"null", key, "null"}, damage{"cut", key, intact[key][:len(intact[key])/2]},
			damage{"only a header", key, `{"format":1}`}, damage{"later format", key, strings.Replace(intact[key], `"format":1`, `"format":2`, 1)})
		if !strings.Contains(key, "head") && !strings.Contains(key, "checkpoint") {
			damages = append(damages, damage{"missing", key, missing})
		}
	}
	for _, d := range damages {
		t.Run(strings.TrimPrefix(d.key, prefix)+"/"+d.name, func(t *testing.T) {
			storage := newMemory()
			storage.restore(intact)
			if storage.set(d.key, d.value); d.value == missing {
				storage.remove(d.key)
			}
			before, n := storage.backup(), newNode(t, storage, approvals.Options{Configured: []approvals.Version{version(clock, 1)}})
			err := n.Sync(ctx)
			if wantError(t, err, approvals.ErrUnreadable); !strings.Contains(err.Error(), d.key) {
				t.Errorf("the error does not name the record: %v", err)
			}
			n.wantClosed()
			wantError(t, n.upload(v2), approvals.ErrUnreadable)
			wantError(t, n.setDisabled(notes, true), approvals.ErrUnreadable)
			if !maps.Equal(before, storage.backup()) {
				t.Error("storage was written to")
			}

			storage.restore(intact)
			must(t, n.Sync(ctx))
			n.wantState(v1, approvals.NeedsApproval)
		})
	}
}

func TestTheRemediesForHavingNoBackupWork(t *testing.T) {
	n := startNode(t, newMemory())
	n.run(v1)
	n.pad(checkpointEvery + 1)
	key := n.now().Key(notes, v1.Hash)

	n.storage.set(prefix+"installation.json", `{"format":1,"secret":"`+strings.Repeat("A", 43)+`="}`)
	n.storage.remove(prefix + "head.json")
	n.storage.remove(prefix + "checkpoint.json")
	for seq := 100; seq <= checkpointEvery+1; seq++ {
		n.storage.remove(entryKey(seq))
	}
	n = startNode(t, n.storage)
	n.wantUploads(v1, none)
	if n.run(v2); n.now().Seq != 101 || n.now().IsKey(notes, v1.Hash, key) {
		t.Errorf("the log has %d entries, or the old address holds", n.now().Seq)
	}
}

func TestARunningNodeHasNoGraceForAnUnreadableEntry(t *testing.T) {
	n := startNode(t, newMemory())
	n.run(v1)
	n.storage.set(entryKey(3), `{"format":2}`)
	wantError(t, n.Sync(ctx), approvals.ErrUnreadable)
	n.wantClosed()
	n.inject(always(fails))
	wantError(t, n.Sync(ctx), approvals.ErrStorage)
	n.wantClosed()

	next := newNode(t, n.storage, approvals.Options{})
	next.Succeed(n.Ledger)
	next.wantClosed()
}

func TestADamagedCheckpointIsNotReplacedByTheNext(t *testing.T) {
	const damaged = `{"format":1,"records":7}`
	n := startNode(t, newMemory())
	n.storage.set(prefix+"checkpoint.json", damaged)
	n.pad(checkpointEvery)
	if got := n.storage.backup()[prefix+"checkpoint.json"]; got != damaged {
		t.Errorf("the checkpoint became %.80q", got)
	}
}

func TestAWriteThatLandsOnARevocationFailsClosed(t *testing.T) {
	slow := startNode(t, newMemory())
	slow.run(v1)
	elsewhere := newMemory()
	elsewhere.restore(slow.storage.backup())
	must(t, startNode(t, elsewhere).upload(v2))

	n := startNode(t, slow.storage)
	must(t, n.Revoke(ctx, "reviewer", notes))
	n.storage.set(entryKey(3), elsewhere.backup()[entryKey(3)])
	for _, each := range []node{n, slow, newNode(t, n.storage, approvals.Options{})} {
		wantError(t, each.Sync(ctx), approvals.ErrUnreadable)
		each.wantClosed()
	}
}

func TestARunningNodeFollowsARestore(t *testing.T) {
	// The restored log may be shorter than the one that the node read, as long, or longer.
	for length := uint64(3); length <= 6; length++ {
		var rewinds int
		n := newNode(t, newMemory(), approvals.Options{OnRewind: func(uint64) { rewinds++ }})
		n.run(v1)
		backup := n.storage.backup()
		n.run(v2)

		n.storage.restore(backup)
		other := startNode(t, n.storage)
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
		n := startNode(t, newMemory())
		must(t, n.Sweep(ctx))
		other := startNode(t, n.storage)
		other.run(v1)
		must(t, other.upload(v2))
		n.storage.set(prefix+"packages/notes.txt", "someone else's")
		kept := n.storage.copies()

		other.inject(on("Store", "log/", fails))
		wantError(t, other.upload(v3), approvals.ErrStorage)
		n.storage.set(prefix+"packages/2748190533", "half of a zip")
		for range 2 {
			if must(t, n.Sweep(ctx)); len(n.storage.copies()) != len(kept)+2 {
				t.Fatalf("too soon, only %q are left", n.storage.copies())
			}
			time.Sleep(40 * time.Minute)
		}
		n.inject(on("Load", "log/", fails))
		wantError(t, n.Sweep(ctx), approvals.ErrStorage)
		n.inject(nil)
		must(t, n.Sweep(ctx))
		if diff := cmp.Diff(kept, n.storage.copies()); diff != "" {
			t.Error(diff)
		}
	})
}
