package gate

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

const notes approvals.ID = "acme.notes"

const notesManifest = `{"manifestVersion": 1, "id": "acme.notes", "name": "Notes", "version": "1.0.0", "contributes": {"panes": [{"name": "main", "label": "Main"}]}}`

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// node is a gate for uploads, with its own way to a database.
type node struct {
	*Gate
	database string
	link     *link
}

// link counts what a node reads of its files.
type link struct {
	*store.Store
	beforeBlob func() // is called once
	bytesRead  int
}

func (l *link) Blob(ctx context.Context, digest [sha256.Size]byte) ([]byte, error) {
	if do := l.beforeBlob; do != nil {
		l.beforeBlob = nil
		do()
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	data, err := l.Store.Blob(ctx, digest)
	l.bytesRead += len(data)
	return data, err
}

func startNode(t testing.TB, database string) node {
	t.Helper()
	way := &link{Store: storetest.Open(t, database)}
	ledger := approvals.NewLedger(approvals.NewReplica(way), approvals.Options{MaxStaleness: time.Hour})
	must(t, ledger.Sync(context.Background()))
	g := New(ledger, way, NewPackageIndex(""), filecache.New(1<<20, func(*http.Request, []string) []string { return nil }), func(approvals.ID) string { return "" })
	t.Cleanup(g.Close)
	return node{g, database, way}
}

// request is the reviewer's, about one version.
func request(v approvals.Version) Request {
	return Request{Who: "reviewer", ID: v.ID, Named: Named{&v.Hash, &v.Fingerprint}}
}

// run uploads and approves a version of notes.
func (n node) run(t testing.TB, page string) Address {
	t.Helper()
	var zip bytes.Buffer
	_, err := widget.Pack(&zip, fstest.MapFS{
		"widget.json": {Data: []byte(notesManifest)},
		"index.html":  {Data: []byte(page)},
	})
	must(t, err)
	v, err := n.Install(t.Context(), "ci", io.NewSectionReader(bytes.NewReader(zip.Bytes()), 0, int64(zip.Len())), nil)
	must(t, err)
	must(t, n.Approve(t.Context(), request(v.Version), approvals.Consent{Shown: approvals.Unsigned}))
	address, err := n.Running(notes)
	must(t, err)
	return address
}

func TestASessionStaysEndedWhenARestoreRepeatsItsNumber(t *testing.T) {
	n, ctx := startNode(t, storetest.SQLite(t)), t.Context()
	n.run(t, "page")
	var backup bytes.Buffer
	_, err := n.link.Backup(ctx, &backup)
	must(t, err)
	openAfterAStop := func() string {
		for _, disabled := range []bool{true, false} {
			must(t, n.ledger.SetDisabled(ctx, "reviewer", &approvals.Package{Version: approvals.Version{ID: notes}}, disabled))
		}
		session, err := n.OpenSession(ctx, notes, "user")
		must(t, err)
		_, err = n.Authenticate(ctx, session.Token, 0)
		must(t, err)
		return session.Token
	}
	token := openAfterAStop()
	time.Sleep(1100 * time.Millisecond) // a token counts whole seconds
	_, err = n.link.Restore(ctx, &backup, store.RestoreOptions{Replace: true})
	must(t, err)
	openAfterAStop()
	if _, err := n.Authenticate(ctx, token, 0); !errors.Is(err, ErrDeadToken) {
		t.Errorf("got %v, want the session to have ended", err)
	}
}

func TestAnUpdateDuringARequestIsNoStorageFailure(t *testing.T) {
	for name, c := range map[string]struct {
		ask  func(node, Address) error
		want error
	}{
		"file":    {func(n node, a Address) error { _, _, err := n.File(t.Context(), a, Form{}); return err }, ErrRevoked},
		"session": {func(n node, _ Address) error { _, err := n.OpenSession(t.Context(), notes, "u1"); return err }, nil},
		"diff":    {func(n node, _ Address) error { _, err := n.Diff(t.Context(), notes, ""); return err }, nil},
	} {
		other := startNode(t, storetest.SQLite(t))
		address := other.run(t, "first")
		n, updated := startNode(t, other.database), false
		n.link.beforeBlob = func() {
			must(t, other.Remove(t.Context(), Request{Who: "reviewer", ID: notes}))
			other.run(t, "second")
			updated = true
		}
		if err := c.ask(n, address); !errors.Is(err, c.want) || !updated {
			t.Errorf("a %s gave %v, want %v", name, err, c.want)
		}
	}
}

func TestACopyThatIsLostIsAStorageFailure(t *testing.T) {
	n := startNode(t, storetest.SQLite(t))
	address := n.run(t, "first")
	storetest.Exec(t, n.database, "DELETE FROM blobs")
	if _, _, err := n.File(t.Context(), address, Form{}); !errors.Is(err, ErrStale) {
		t.Errorf("got %v, want %v", err, ErrStale)
	}
}

// All who ask meanwhile share that read, and would share its failure.
func TestAVisitorWhoLeavesDoesNotEndTheReadOfACopy(t *testing.T) {
	n := startNode(t, storetest.SQLite(t))
	address := n.run(t, "first")
	ctx, leave := context.WithCancel(t.Context())
	n.link.beforeBlob = leave
	_, _, err := n.File(ctx, address, Form{})
	must(t, err)
}

func TestAnExpiredTokenCallsNothingAndIsRenewedOnlyIfItsVersionRuns(t *testing.T) {
	n := startNode(t, storetest.SQLite(t))
	first := n.run(t, "one")
	snapshot, err := n.ledger.Snapshot()
	must(t, err)
	expired := claims{notes, first.Hash, "user", snapshot.Seq(), time.Now()}.token(snapshot)
	want := func(state SessionState) {
		t.Helper()
		if _, err := n.Authenticate(t.Context(), expired, 0); !errors.Is(err, ErrDeadToken) {
			t.Errorf("got %v, want the session to have ended", err)
		}
		if got, err := n.Standing(t.Context(), expired, 0); err != nil || got.State != state || got.Permissions != nil {
			t.Errorf("got %+v, %v, want %s", got, err, state)
		}
	}
	want(Expired)
	n.run(t, "two")
	want(Reopenable)
	must(t, n.ledger.SetDisabled(t.Context(), "reviewer", &approvals.Package{Version: approvals.Version{ID: notes}}, true))
	want(Ended)
}

func FuzzOnlyATokenAsItWasIssuedIsRead(f *testing.F) {
	snapshot, err := startNode(f, storetest.SQLite(f)).ledger.Snapshot()
	must(f, err)
	f.Add("u1", uint64(7), "~", uint(3), uint(0))
	f.Add("a~b\x00\xff", uint64(1<<63), "", uint(200), uint(1))
	f.Add(strings.Repeat("u", MaxUserBytes), uint64(0), "a.b~~~0~99999999999", uint(0), uint(0))
	f.Fuzz(func(t *testing.T, user string, seq uint64, inserted string, at, removed uint) {
		issued := claims{approvals.ID("a." + strings.Repeat("b", 62)), approvals.Hash(strings.Repeat("0", 64)), user[:min(len(user), MaxUserBytes)], seq, time.Unix(1<<40, 0)}
		token := issued.token(snapshot)
		if got, ok := readToken(token, snapshot); !ok || got != issued {
			t.Fatalf("%q was read as %+v, %v", token, got, ok)
		}
		at %= uint(len(token)) + 1
		edited := token[:at] + inserted + token[at+removed%(uint(len(token))-at+1):]
		if _, ok := readToken(edited, snapshot); ok && edited != token {
			t.Fatalf("%q was accepted", edited)
		}
		// Past the signature, the fields' parser must not panic either.
		readToken(inserted+"~"+snapshot.Sign(tokenPurpose, inserted), snapshot)
	})
}

func FuzzNoPathLeavesAVersionUnnoticed(f *testing.F) {
	base := "/acme.notes/" + strings.Repeat("0", 64) + "/key/"
	for _, seed := range []string{"", "a/b.js", "../x", "a/../../x", `..\x`, "..;/x", "a..b", "//", base} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		if a := ParseAddress(base + file); a.Base() != base || a.File != file {
			t.Fatalf("%q was cut into %+v", base+file, a)
		}
		if a := ParseAddress("/" + file); !strings.HasPrefix(a.Base()+a.File, "/"+file) || strings.Count(a.Base(), "/") != 4 {
			t.Fatalf("%q was cut into %+v", "/"+file, a)
		}
		for _, asRead := range []string{file, strings.ReplaceAll(file, `\`, "/")} {
			if !strings.HasPrefix(path.Clean(base+asRead)+"/", base) && !ClimbsOut("/prefix"+base+file) {
				t.Fatalf("%q leaves its version", file)
			}
		}
	})
}

func TestAnAbsolutePathIsNoProblemUnderOwnOrigins(t *testing.T) {
	for want, ownOrigin := range []func(string) string{func(string) string { return "" }, nil} {
		n := startNode(t, storetest.SQLite(t))
		n.OwnOrigin = ownOrigin
		address := n.run(t, `<script type=module>import "/widget.json" with { type: "json" }</script>`)
		w, err := n.Widget(notes)
		must(t, err)
		if len(w.Running.Problems) != want || len(n.ScriptProblems(t.Context(), address, "index.html")) != want {
			t.Errorf("got %q, want %d", w.Running.Problems, want)
		}
	}
}

func TestAReportHasThePagesProblems(t *testing.T) {
	n := startNode(t, storetest.SQLite(t))
	address := n.run(t, "<link rel=stylesheet href=gone.css>\n<script>let = = 1</script>")
	w, err := n.Widget(notes)
	must(t, err)
	if got := w.Running.Problems; len(got) != 2 || !strings.Contains(got[0], "gone.css") {
		t.Errorf("the report has %q", got)
	}
	if got := n.ScriptProblems(t.Context(), address, "index.html"); len(got) != 1 || !strings.Contains(got[0], "syntax error on line 2") {
		t.Errorf("the scripts' problems are %q", got)
	}
}
