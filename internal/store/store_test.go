package store_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

func TestMain(m *testing.M) {
	defer storetest.Stop()
	m.Run()
}

const notes, clock approvals.ID = "acme.notes", "acme.clock"

var ctx = context.Background()

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("the error is %v, want %v", err, kind)
	}
}

// node is a process with its own connections.
type node struct {
	*approvals.Ledger
	*store.Store
	t testing.TB
}

func nodeOn(t testing.TB, s *store.Store) node {
	return node{approvals.NewLedger(approvals.NewReplica(s), approvals.Options{MaxStaleness: time.Hour}), s, t}
}

func startNode(t testing.TB, database string) node { return nodeOn(t, storetest.Open(t, database)) }

func (n node) now() *approvals.Snapshot {
	n.t.Helper()
	must(n.t, n.Sync(ctx))
	s, err := n.Snapshot()
	must(n.t, err)
	return s
}

func blobOf(text string) approvals.Blob {
	return approvals.Blob{Digest: sha256.Sum256([]byte(text)), Data: []byte(text)}
}

// numbered returns a signed package with a file of its own, and one that all share.
func numbered(id approvals.ID, number int) (approvals.Package, approvals.Content) {
	own := blobOf(fmt.Sprint(id, number))
	v := approvals.Version{ID: id, Hash: approvals.Hash(fmt.Sprintf("%x", own.Digest)), Fingerprint: "AAAA-AAAA-AAAA-AAAA"}
	return approvals.Package{Version: v, Copy: string(own.Data)}, func(yield func(approvals.Blob, error) bool) {
		_ = yield(own, nil) && yield(blobOf("a library"), nil)
	}
}

func (n node) tryRun(id approvals.ID, number int) error {
	p, content := numbered(id, number)
	return errors.Join(n.Install(ctx, "ci", p, content), n.ApproveUpload(ctx, "reviewer", p.Version, approvals.Consent{}))
}

func (n node) run(id approvals.ID, number int) {
	n.t.Helper()
	must(n.t, n.tryRun(id, number))
}

func spaceOf(id approvals.ID, generation uint64) store.Space {
	return store.Space{Widget: id, Generation: generation, Owner: store.OwnerOf("user")}
}

func (n node) set(space store.Space, key, value string) error {
	return n.setFor(approvals.Session{}, space, key, value)
}

func (n node) setFor(session approvals.Session, space store.Space, key, value string) error {
	return n.Change(ctx, space, session, []string{key}, false, func(draft *store.Draft) {
		draft.Set(key, []byte(value), func(_, _ store.Usage) bool { return true })
	})
}

func (n node) wantValue(space store.Space, key, want string) {
	n.t.Helper()
	if got, err := n.Value(ctx, space, key); string(got) != want || err != nil {
		n.t.Errorf("%q has %q, %v; want %q", key, got, err, want)
	}
}

// fill stores one of everything.
func (n node) fill() {
	n.t.Helper()
	n.run(clock, 1)
	must(n.t, n.Remove(ctx, "reviewer", clock))
	n.run(notes, 1)
	n.run(notes, 2)
	n.run("other.widget", 1)
	p, _ := numbered(notes, 1)
	must(n.t, errors.Join(
		n.ForgetKey(ctx, "reviewer", "other"),
		n.SignOut(ctx, "reviewer"),
		n.SeeCatalog(ctx, "ci", "https://a.test", time.Unix(7, 5)),
		n.NoteSession(ctx, p.Version),
		n.set(spaceOf(notes, 0), "", "0"),
		n.set(spaceOf(notes, 0), "Käse\x00", `"<b>"`),
	))
}

func TestANodeThatReadsEachChangeKnowsWhatANewOneDoes(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		s := storetest.Open(t, engine(t))
		var followed approvals.Decided
		follow := func(context.Context, approvals.Event) {
			changes, err := s.Read(ctx, followed.Position)
			if must(t, err); changes.Whole != (followed.Secret == nil) || len(changes.Records) > 1 {
				t.Errorf("after one decision, a node reads %+v", changes)
			}
			followed.Secret = changes.Secret
			followed.Merge(changes.Decided)
		}
		node{approvals.NewLedger(approvals.NewReplica(s), approvals.Options{OnDecision: follow}), s, t}.fill()

		whole, err := s.Read(ctx, approvals.Position{})
		must(t, err)
		fresh := approvals.Decided{Position: whole.Position}
		fresh.Merge(whole.Decided)
		if diff := cmp.Diff(fresh, followed); diff != "" {
			t.Error(diff)
		}
		if len(fresh.Records) != 2 || len(fresh.Pins) != 1 || len(fresh.Ended) != 1 || fresh.Changed[notes] != 7 || fresh.Removed[clock] != 3 ||
			fresh.SignedOut["reviewer"] != 11 || !fresh.Catalogs["https://a.test"].Equal(time.Unix(7, 5)) {
			t.Errorf("the state is %+v", fresh)
		}
	})
}

func TestConcurrentNodesFoundOneInstallationAndLoseNothing(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		const writers, each = 4, 5
		database, nodes := engine(t), make([]node, writers)
		if !strings.HasPrefix(database, "postgres://") { // one process creates a file
			storetest.Open(t, database)
		}
		var all sync.WaitGroup
		for w := range writers {
			nodes[w] = nodeOn(t, storetest.Connect(t, database, "default"))
			all.Go(func() {
				err := nodes[w].Create(ctx, bytes.Repeat([]byte{byte(w)}, store.SecretSize), nil)
				for i := range each {
					err = errors.Join(err, nodes[w].tryRun(approvals.ID(fmt.Sprintf("acme.w%d-%d", w, i)), 1))
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		for _, n := range nodes {
			events, err := n.Ledger.Audit(ctx, approvals.AuditQuery{}, math.MaxInt32)
			must(t, err)
			if len(events) != 2*writers*each || events[0].Seq != 2*writers*each || len(n.now().IDs()) != writers*each || n.now().Sign("a") != nodes[0].now().Sign("a") {
				t.Errorf("a node has %d events, %d widgets, or another secret", len(events), len(n.now().IDs()))
			}
		}
	})
}

func TestADecisionIsStoredWholeOrNotAtAll(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		database := engine(t)
		n := startNode(t, database)
		p, content := numbered(notes, 1)
		wantError(t, n.Install(ctx, "ci", p, func(yield func(approvals.Blob, error) bool) {
			content(yield)
			yield(approvals.Blob{}, fs.ErrClosed)
		}), fs.ErrClosed)

		// The last statements of a decision fail.
		storetest.Exec(t, database, "ALTER TABLE versions RENAME TO away")
		wantError(t, n.Install(ctx, "ci", p, content), approvals.ErrStorage)
		if rows := storetest.Number(t, database, "SELECT (SELECT count(*) FROM audit) + (SELECT count(*) FROM blobs) + (SELECT count(*) FROM widgets) + seq FROM installation"); rows != 0 || len(n.now().IDs()) > 0 {
			t.Errorf("%d rows were left", rows)
		}
		storetest.Exec(t, database, "ALTER TABLE away RENAME TO versions")
		n.run(notes, 1)
	})
}

func TestFilesAreStoredOnceAndTheLastTenVersionsKept(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		database := engine(t)
		n := startNode(t, database)
		wantBlobs := func(want int64) {
			t.Helper()
			if got := storetest.Number(t, database, "SELECT count(*) FROM blobs"); got != want {
				t.Errorf("%d blobs are stored, want %d", got, want)
			}
		}
		n.run(clock, 1)
		for _, number := range []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 2, 11, 12} {
			n.run(notes, number)
		}
		for number := 20; number < 23; number++ { // each takes the place of the one before
			p, content := numbered(notes, number)
			must(t, n.Install(ctx, "ci", p, content))
		}
		kept, err := n.Versions(ctx, notes)
		must(t, err)
		var got []string
		for _, p := range kept {
			got = append(got, strings.TrimPrefix(p.Copy, string(notes)))
			_, err := n.Blob(ctx, blobOf(p.Copy).Digest)
			must(t, err)
		}
		if want := strings.Fields("12 11 2 10 9 8 7 6 5 4"); !slices.Equal(got, want) {
			t.Errorf("the versions are %q, want %q", got, want)
		}
		wantBlobs(approvals.KeptVersions + 4) // one whose sessions may be finishing, one that waits, the clock's, and the library

		must(t, n.Remove(ctx, "reviewer", notes))
		wantBlobs(2)
		must(t, n.Remove(ctx, "reviewer", clock))
		wantBlobs(0)
		_, err = n.Blob(ctx, blobOf("a library").Digest)
		wantError(t, err, fs.ErrNotExist)
	})
}

func TestALatePurgeLeavesTheDataOfAWidgetInstalledAgain(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		database := engine(t)
		a, b := startNode(t, database), startNode(t, database)
		a.run(notes, 1)
		must(t, errors.Join(a.set(spaceOf(notes, 0), "key", "1"), a.set(spaceOf(clock, 0), "key", "1")))
		must(t, a.Remove(ctx, "reviewer", notes))

		b.run(notes, 1)
		fresh := spaceOf(notes, b.now().Generation(notes))
		b.wantValue(fresh, "key", "")
		must(t, b.set(fresh, "key", "2"))
		wantError(t, a.set(spaceOf(notes, 0), "late", "1"), store.ErrSessionEnded)

		must(t, a.Purge(ctx))
		b.wantValue(fresh, "key", "2")
		b.wantValue(spaceOf(clock, 0), "key", "1")
		if items := storetest.Number(t, database, "SELECT count(*) FROM items"); items != 2 {
			t.Errorf("%d keys are stored, want the removed one gone", items)
		}
	})
}

func TestListingReadsOnlyTheKeysThatMatch(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		database, values := engine(t), map[string][]byte{}
		for i := range 1000 {
			values[fmt.Sprint("key ", i)] = []byte("1")
		}
		s := storetest.Connect(t, database, "default")
		must(t, s.Create(ctx, make([]byte, store.SecretSize), func(f store.Filler) error { return f.AddSpace(spaceOf(notes, 0), values, nil) }))
		if keys, err := s.Keys(ctx, spaceOf(notes, 0), "key 999"); err != nil || !slices.Equal(keys, []string{"key 999"}) {
			t.Errorf("got %q, %v", keys, err)
		}

		// The engine's plan shows that both ends of the prefix bound its look in the index.
		explain, want := "EXPLAIN QUERY PLAN ", "INDEX sqlite_autoindex_items_1 (space=? AND key>? AND key<?)"
		if strings.HasPrefix(database, "postgres://") {
			explain, want = "EXPLAIN (FORMAT JSON) ", `"Index Cond": "((space = '\\x00'::bytea) AND (key >= '\\x01'::bytea) AND (key < '\\x02'::bytea))"`
		}
		rows, err := storetest.SQL(t, database).Query(explain+store.SelectKeys, []byte{0}, []byte{1}, []byte{2})
		must(t, err)
		defer rows.Close()
		columns, err := rows.Columns()
		must(t, err)
		var plan string // the last column
		rows.Next()
		must(t, rows.Scan(slices.Repeat([]any{&plan}, len(columns))...))
		if !strings.Contains(plan, want) {
			t.Errorf("the plan is %s", plan)
		}
	})
}

func TestWhatCannotBeReadFailsClosedAndIsNotOverwritten(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		for damage, cause := range map[string]string{
			"UPDATE installation SET format = 3":                "has format 3",
			"DELETE FROM installation":                          "installation is damaged",
			"UPDATE widgets SET record = '{'":                   `"acme.notes" is damaged`,
			`UPDATE widgets SET record = '{"approved":true}'`:   `"acme.notes" is damaged`,
			"UPDATE installation SET name = 'another-location'": "give \"default\" a file of its own",
		} {
			database := engine(t)
			startNode(t, database).run(notes, 1)
			storetest.Exec(t, database, damage)
			n := startNode(t, database)
			for _, err := range []error{n.Sync(ctx), n.Revoke(ctx, "reviewer", notes)} {
				if !errors.Is(err, approvals.ErrUnreadable) || !strings.Contains(err.Error(), cause) {
					t.Errorf("after %s, got %v", damage, err)
				}
			}
			if events := storetest.Number(t, database, "SELECT count(*) FROM audit"); events != 2 {
				t.Errorf("after %s, there are %d events", damage, events)
			}
		}
	})
}

func TestInstallationsInOnePostgresShareNothing(t *testing.T) {
	t.Parallel()
	database, long := storetest.Postgres(t), strings.Repeat("a-", 31)
	for _, name := range []string{"default", "other", long + "b", long + "c"} {
		n := nodeOn(t, storetest.Connect(t, database, name))
		must(t, n.Create(ctx, make([]byte, store.SecretSize), nil))
		if n.wantValue(spaceOf(notes, 0), "key", ""); n.now().Seq() != 0 {
			t.Errorf("%s has decisions", name)
		}
		n.run(notes, 1)
		must(t, n.set(spaceOf(notes, 0), "key", "1"))
	}
}

func TestNewsOfADecisionArrivesAgainAfterTheConnectionIsCut(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	a, b, news := startNode(t, database), startNode(t, database), make(chan struct{}, 100)
	go b.Listen(t.Context(), func() { news <- struct{}{} })
	await := func(what string) {
		t.Helper()
		select {
		case <-news:
		case <-time.After(20 * time.Second): // before the listener's own probe
			t.Fatalf("no news of %s", what)
		}
	}
	for range 2 {
		await("listening")
		must(t, a.SignOut(ctx, "reviewer"))
		await("a decision")
		storetest.Exec(t, database, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'`)
	}
}

func TestConnectionsThatBrokeWhileIdleFailNoCall(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	n := startNode(t, database)
	cut := func() {
		storetest.Exec(t, database, `SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`)
	}
	for number := range 2 {
		n.run(notes, number)
		n.now()
		cut()
		n.now()
		must(t, n.set(spaceOf(notes, 0), "key", "1"))
		cut()
	}
}

func TestASQLiteFileIsPrivateAndHeldByOneProcess(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "a folder?#%")
	location, err := store.ParseLocation(filepath.Join(dir, "widgets.db"))
	must(t, err)
	first, second := store.New("default"), store.New("default")
	wantError(t, first.Open(location, store.Options{}), fs.ErrNotExist)
	must(t, first.Open(location, store.Options{Create: true, Hold: true}))
	must(t, first.Create(ctx, make([]byte, store.SecretSize), nil))
	wantError(t, second.Open(location, store.Options{Hold: true}), store.ErrHeld)

	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && (info.Mode().Perm()&0o077 != 0 || path != dir && !slices.Contains(location.Files(), path)) {
			t.Errorf("%s has the mode %s, or is not among the files to hide", path, info.Mode())
		}
		return err
	}))

	n := nodeOn(t, first)
	must(t, os.Rename(dir, dir+".away"))
	wantError(t, n.set(spaceOf(notes, 0), "key", "1"), store.ErrMoved)
	wantError(t, n.Sync(ctx), store.ErrMoved)
	must(t, os.Rename(dir+".away", dir))
	first.Close()
	wantError(t, n.Sync(ctx), approvals.ErrStorage)
	must(t, second.Open(location, store.Options{Hold: true}))
	second.Close()
}

func TestAFileThatIsNoDatabaseIsLeftAlone(t *testing.T) {
	t.Parallel()
	path, content := storetest.SQLite(t), bytes.Repeat([]byte("someone's notes\n"), 1000)
	must(t, os.WriteFile(path, content, 0o600))
	wantError(t, storetest.Connect(t, path, "default").Create(ctx, make([]byte, store.SecretSize), nil), approvals.ErrUnreadable)
	if now, err := os.ReadFile(path); !bytes.Equal(now, content) {
		t.Errorf("the file has changed, %v", err)
	}
}
