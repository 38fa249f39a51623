package approvals_test

import (
	"errors"
	"maps"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/storagetest"
)

func FuzzAVersionIsReadInOneWayAndSafeInAKey(f *testing.F) {
	f.Add("acme.notes", strings.ToUpper(string(v1.Hash)), "aaaaaaaaaaaaaaaa")
	f.Add("-.-", string(v1.Hash), "-"+string(firstKey))
	f.Add("../a.b", "", "ſ")
	f.Fuzz(func(t *testing.T, id, hash, fingerprint string) {
		v, err := approvals.ParseVersion(id, hash, fingerprint)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\n\x1b") || len(err.Error()) > 1200 {
				t.Fatalf("the error is unfit for a log: %q", err)
			}
			return
		}
		undashed := func(text string) string { return strings.ReplaceAll(text, "-", "") }
		again, err := approvals.ParseVersion(string(v.ID), string(v.Hash), string(v.Fingerprint))
		if again != v || err != nil || !strings.EqualFold(string(v.Hash), hash) || !strings.EqualFold(undashed(string(v.Fingerprint)), undashed(fingerprint)) {
			t.Fatalf("it is read as %v, and that as %v, %v", v, again, err)
		}
		if name := string(v.ID) + string(v.Hash); strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-.") != "" || strings.Count(name, ".") != 1 {
			t.Fatalf("%q is unsafe in a key", name)
		}
	})
}

func FuzzAStoredRecordIsUsableOrRefused(f *testing.F) {
	n := startNode(f, storagetest.NewMemory())
	n.run(signed(v1, firstKey))
	must(f, n.SeeCatalog(ctx, "ci", "https://a.test", time.Unix(1, 0)))
	must(f, n.upload(v2))
	n.pad(checkpointEvery)
	must(f, n.upload(v3))
	stored := n.Storage.Backup()
	maps.DeleteFunc(stored, func(key, _ string) bool { // those before the checkpoint are not read
		return path.Ext(key) == ".json" && path.Base(key) < path.Base(entryKey(checkpointEvery))
	})
	last := entryKey(checkpointEvery + 1)
	keys := []string{last, prefix + "checkpoint.json", receiptKey(checkpointEvery + 1), prefix + "installation.json"}
	for i, key := range keys {
		f.Add(uint8(i), stored[key])
	}
	f.Add(uint8(0), strings.ReplaceAll(stored[last], `"copy":`, `"c0py":`))
	f.Add(uint8(0), strings.Replace(stored[last], `"last":{"id":"acme.notes"`, `"last":{"id":"acme.other"`, 1))
	f.Add(uint8(1), strings.ReplaceAll(stored[keys[1]], string(v1.Hash), "../"))

	f.Fuzz(func(t *testing.T, which uint8, record string) {
		storage, key := storagetest.NewMemory(), keys[int(which)%len(keys)]
		storage.Restore(stored)
		if key == last || key == keys[1] {
			storage.Remove(keys[2]) // or no edit would get past the digest
			storage.Remove(last)    // or it would replace the checkpoint's record
		}
		storage.Set(key, record)
		before, n := storage.Backup(), newNode(t, storage, approvals.Options{})
		if err := n.Sync(ctx); err != nil {
			wantError(t, err, approvals.ErrUnreadable)
			if n.wantClosed(); n.upload(v1) == nil || !maps.Equal(before, storage.Backup()) {
				t.Fatal("storage was written to")
			}
			return
		}
		s := n.now()
		s.Publishers()
		for _, id := range s.IDs() {
			wantUsable(t, id, s.Record(id))
			if err := errors.Join(n.Revoke(ctx, "reviewer", id), n.Remove(ctx, "reviewer", id)); err != nil && s.Record(id) != (approvals.Record{}) {
				t.Fatalf("%s cannot be got rid of: %v", id, err)
			}
		}
		must(t, n.setDisabled(clock, true))
		startNode(t, storage).wantState(version(clock, 1), approvals.Disabled)
	})
}

// wantUsable checks what the callers of a snapshot rely on.
func wantUsable(t *testing.T, id approvals.ID, r approvals.Record) {
	for _, p := range []*approvals.Package{r.Last, r.Installed, r.Staged} {
		if p == nil {
			continue
		}
		if v, err := approvals.ParseVersion(string(id), string(p.Hash), string(p.Fingerprint)); err != nil || v != p.Version || path.Ext(p.Copy) != ".zip" || strings.Contains(p.Copy, "/") {
			t.Fatalf("%s has the package %+v", id, p)
		}
	}
}
