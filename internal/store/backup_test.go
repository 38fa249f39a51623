package store_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

func (n node) backup() []byte {
	n.t.Helper()
	var out bytes.Buffer
	_, err := n.Backup(ctx, &out)
	must(n.t, err)
	return out.Bytes()
}

func (n node) restore(backup []byte, replace bool) error {
	_, err := n.Restore(ctx, bytes.NewReader(backup), store.RestoreOptions{Replace: replace})
	return err
}

func unpacked(t testing.TB, backup []byte) string {
	t.Helper()
	r, err := gzip.NewReader(bytes.NewReader(backup))
	must(t, err)
	text, err := io.ReadAll(r)
	must(t, err)
	return string(text)
}

func packed(text string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text) // writing to memory cannot fail
	_ = w.Close()
	return out.Bytes()
}

// rows returns all that a node's database holds, in an order that no engine chooses.
func (n node) rows() []string {
	return slices.Sorted(strings.Lines(unpacked(n.t, n.backup())))
}

func TestABackupMovesEverythingBetweenEngines(t *testing.T) {
	t.Parallel()
	from := startNode(t, storetest.SQLite(t))
	from.fill()
	want, backup := from.rows(), from.backup()
	for _, engine := range []storetest.Engine{storetest.Postgres, storetest.SQLite} {
		to := nodeOn(t, storetest.Connect(t, engine(t), "default"))
		_, err := to.Backup(ctx, io.Discard)
		wantError(t, err, store.ErrNoInstallation)
		must(t, to.restore(backup, false))
		if diff := cmp.Diff(want, to.rows()); diff != "" {
			t.Error(diff)
		}
		backup = to.backup()
		to.wantValue(spaceOf(notes, 0), "", "0")
		to.wantValue(spaceOf(notes, 0), "Käse\x00", `"<b>"`)
		if to.run(notes, 3); to.now().Sign("a") != from.now().Sign("a") || to.now().Seq() != from.now().Seq()+2 {
			t.Error("the restored installation has another secret or history")
		}
	}
}

func TestARunningNodeFollowsARestore(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		database := engine(t)
		running, operator := startNode(t, database), startNode(t, database)
		running.run(notes, 1)
		backup := operator.backup()
		must(t, running.Revoke(ctx, "reviewer", notes))
		must(t, running.set(spaceOf(notes, 0), "later", "1"))

		wantError(t, operator.restore(backup, false), store.ErrNotEmpty)
		must(t, operator.restore(backup, true))
		operator.run(clock, 1) // the numbers repeat, and pass the one that was last read
		if s := running.now(); !s.Knows(notes) || !s.Knows(clock) {
			t.Errorf("the node knows %v", s.Record(notes))
		}
		running.wantValue(spaceOf(notes, 0), "later", "")
	})
}

func TestARestoreUnderAnotherNameMustBeAskedFor(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		backup := startNode(t, storetest.SQLite(t)).backup()
		database := engine(t)
		prod := nodeOn(t, storetest.Connect(t, database, "prod"))
		wantError(t, prod.restore(backup, true), store.ErrOtherName)
		_, err := prod.Backup(ctx, io.Discard)
		wantError(t, err, store.ErrNoInstallation)
		_, err = prod.Restore(ctx, bytes.NewReader(backup), store.RestoreOptions{Rename: true})
		must(t, err)

		if !strings.HasPrefix(database, "postgres://") { // there each name has tables of its own
			wantError(t, nodeOn(t, storetest.Connect(t, database, "default")).restore(backup, true), store.ErrOtherName)
		}
	})
}

// pause is an empty reader that calls itself when it is read.
type pause func()

func (p pause) Read([]byte) (int, error) { p(); return 0, io.EOF }

// SQLite has one writer at a time, so only PostgreSQL can run the two together.
func TestAPurgeSparesWhatARestoreBringsBack(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	running, operator := startNode(t, database), startNode(t, database)
	running.run(notes, 1)
	must(t, running.set(spaceOf(notes, 0), "k", "1"))
	var backup bytes.Buffer
	w := gzip.NewWriter(&backup)
	_, err := io.WriteString(w, unpacked(t, operator.backup()))
	must(t, err)
	must(t, w.Flush())
	allRows := io.LimitReader(&backup, int64(backup.Len()))
	must(t, w.Close())
	must(t, running.Remove(ctx, "reviewer", notes))

	purged := make(chan error, 1)
	beginPurge := pause(func() {
		go func() { purged <- running.Purge(ctx) }()
		for len(purged) == 0 && storetest.Number(t, database, `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) == 0 {
			time.Sleep(10 * time.Millisecond)
		}
	})
	_, err = operator.Restore(ctx, io.MultiReader(allRows, beginPurge, &backup), store.RestoreOptions{Replace: true})
	must(t, err)
	must(t, <-purged)
	running.wantValue(spaceOf(notes, 0), "k", "1")
}

func TestABadBackupRestoresNothing(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		n := startNode(t, engine(t))
		n.fill()
		backup := n.backup()
		n.run(notes, 3)
		before, text := n.rows(), unpacked(t, backup)
		withoutItems, _, _ := strings.Cut(text, `{"table":"items"`)
		flipped := bytes.Clone(backup)
		flipped[len(flipped)-6]++ // in its checksum
		for name, bad := range map[string]struct {
			backup []byte
			cause  string
		}{
			"empty":         {nil, "not a backup"},
			"unpacked":      {[]byte(text), "not a backup"},
			"another file":  {packed("{}"), "not a backup"},
			"cut":           {backup[:len(backup)-20], "cut short"},
			"flipped":       {flipped, "damaged"},
			"later":         {packed(strings.Replace(text, ":2}", ":3}", 1)), "upgrade"},
			"missing table": {packed(withoutItems), "damaged"},
			"extra table":   {packed(text + `{"table":"more"}`), "damaged"},
			"short row":     {packed(text + `["AA=="]`), "damaged"},
			"bad record":    {packed(strings.ReplaceAll(text, `\"last\"`, `\"lost\"`)), "damaged"},
		} {
			if err := n.restore(bad.backup, true); err == nil || !strings.Contains(err.Error(), bad.cause) {
				t.Errorf("%s: got %v, want %q in it", name, err, bad.cause)
			}
		}
		if diff := cmp.Diff(before, n.rows()); diff != "" {
			t.Error(diff)
		}
	})
}

func FuzzABackupIsRestoredReadablyOrRefused(f *testing.F) {
	n := startNode(f, storetest.SQLite(f))
	n.fill()
	text := unpacked(f, n.backup())
	f.Add(text)
	f.Add(text + "[null,null,null]")
	f.Fuzz(func(t *testing.T, text string) {
		_ = n.restore(packed(text), true) // refused or not, the database stays readable
		_, err := n.Read(ctx, approvals.Position{})
		must(t, err)
	})
}
