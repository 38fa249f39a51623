package database_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/caddyserver/certmagic"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/database"
	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

const (
	withConsole, linesOnly = true, false

	maxStaleness = time.Hour
)

func TestMain(m *testing.M) {
	defer storetest.Stop()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// storage is Caddy's, which a node may be told is a plugin.
type storage struct {
	certmagic.FileStorage
	isPlugin bool
	loads    atomic.Int32

	beforeLock func() // is called once
}

func (s *storage) Lock(ctx context.Context, name string) error {
	if do := s.beforeLock; do != nil {
		s.beforeLock = nil
		do()
	}
	return s.FileStorage.Lock(ctx, name)
}

func (s *storage) Load(ctx context.Context, key string) ([]byte, error) {
	s.loads.Add(1)
	return s.FileStorage.Load(ctx, key)
}

func newStorage(t *testing.T, isPlugin bool) *storage {
	return &storage{FileStorage: certmagic.FileStorage{Path: t.TempDir()}, isPlugin: isPlugin}
}

// withFormatOne copies in the released tree, or only those of its files that match.
func (s *storage) withFormatOne(t *testing.T, only string) *storage {
	const tree = "../../integration/testdata/format-1/widgets"
	if only == "" {
		must(t, os.CopyFS(s.Filename("widgets"), os.DirFS(tree)))
		return s
	}
	data, err := os.ReadFile(filepath.Join(tree, "default", only))
	must(t, err)
	must(t, s.Store(t.Context(), "widgets/default/"+only, data))
	return s
}

// node is a process that has tried once to read its installation.
type node struct {
	*database.Owner
	t       *testing.T
	storage *storage
	log     *observer.ObservedLogs
}

func (s *storage) start(t *testing.T, setting string, hasConsole bool) *node {
	t.Helper()
	place := database.Place{Name: "default"}
	if !s.isPlugin {
		place.StorageDir = s.Path
	}
	if setting != "" {
		var err error
		place.Setting, err = store.ParseLocation(setting)
		must(t, err)
	}
	n := &node{Owner: database.NewOwner(place), t: t, storage: s}
	t.Cleanup(n.Close)
	n.load(t.Context(), hasConsole)
	return n
}

func (n *node) load(config context.Context, hasConsole bool) {
	core, log := observer.New(zap.InfoLevel)
	n.log = log
	<-n.Use(config, database.User{Storage: n.storage, HasConsole: hasConsole, MaxStaleness: maxStaleness, Logger: zap.New(core)})
}

func (n *node) snapshot() (*approvals.Snapshot, error) {
	return approvals.NewLedger(n.Replica, approvals.Options{MaxStaleness: maxStaleness}).Snapshot()
}

// identity is the same for two nodes that give widgets the same addresses.
func (n *node) identity() string {
	n.t.Helper()
	s, err := n.snapshot()
	if err != nil {
		n.t.Fatalf("%v: %v", err, n.log.All())
	}
	return s.Sign("test")
}

func (n *node) wantRefusal(remedy string) {
	n.t.Helper()
	logged := n.log.FilterLevelExact(zap.ErrorLevel).All()
	if _, err := n.snapshot(); err == nil || len(logged) != 1 || !strings.Contains(logged[0].ContextMap()["error"].(string), remedy) {
		n.t.Errorf("got %v and the log %v; want a refusal with %q", err, logged, remedy)
	}
	n.Close()
}

func TestOnAPluginOnlyApproveLinesNeedNoDatabase(t *testing.T) {
	t.Parallel()
	plugin := newStorage(t, true)
	gate := plugin.start(t, "", linesOnly)
	identity := gate.identity()
	if plugin.start(t, "", linesOnly).identity() != identity {
		t.Error("two nodes have two secrets")
	}
	loads := plugin.loads.Load()
	if time.Sleep(2500 * time.Millisecond); plugin.loads.Load() != loads {
		t.Error("a gate with no database polls")
	}

	plugin.start(t, "", withConsole).wantRefusal("set database <postgres URL>")
	if plugin.start(t, storetest.SQLite(t), withConsole).identity() != identity {
		t.Error("the addresses changed with the database")
	}
	gate.load(t.Context(), linesOnly)
	gate.wantRefusal("set database to that")
}

func TestAConfigThatFailsToLoadLeavesTheRunningOneServing(t *testing.T) {
	t.Parallel()
	n := newStorage(t, true).start(t, "", linesOnly)
	failing, fail := context.WithCancel(t.Context())
	n.load(failing, withConsole)
	fail()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(time.Millisecond) {
		if _, err := n.snapshot(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func TestFormatOneOnAPluginIsImportedOnlyIntoANamedDatabase(t *testing.T) {
	t.Parallel()
	plugin := newStorage(t, true).withFormatOne(t, "")
	plugin.start(t, "", linesOnly).wantRefusal("set database <postgres URL>") // a widget may be disabled there

	identity := newStorage(t, true).withFormatOne(t, "installation.json").start(t, "", linesOnly).identity()
	n := plugin.start(t, storetest.SQLite(t), linesOnly)
	if s, _ := n.snapshot(); n.identity() != identity || s.Seq() != 129 {
		t.Errorf("the import has %d events, or other addresses", s.Seq())
	}
	if counted := n.log.FilterFieldKey("keys").All(); len(counted) != 1 || counted[0].ContextMap()["keys"].(int64) < 3 {
		t.Errorf("the log does not count the keys: %v", n.log.All())
	}
}

func TestAnotherInstallationsDatabaseDoesNotTakeThePlaceOfThisOne(t *testing.T) {
	t.Parallel()
	theirs := storetest.SQLite(t)
	founder := newStorage(t, false).start(t, theirs, withConsole)
	identity := founder.identity()
	founder.Close()

	newStorage(t, false).withFormatOne(t, "").start(t, theirs, withConsole).wantRefusal("holds another installation")
	used := newStorage(t, false)
	used.start(t, "", withConsole).Close()
	used.start(t, theirs, withConsole).wantRefusal("holds another installation")
	used.start(t, storetest.SQLite(t), withConsole).wantRefusal("holds no installation")

	// A node that has nothing but a secret of its own can join.
	joining := newStorage(t, false)
	joining.start(t, "", linesOnly).Close()
	if joining.start(t, theirs, linesOnly).identity() != identity {
		t.Error("a node has not joined")
	}
}

func TestRecordsWithNoSecretAreNotTakenForAnEmptyStorage(t *testing.T) {
	t.Parallel()
	newStorage(t, false).withFormatOne(t, "log/000000000001.json").start(t, "", withConsole).wantRefusal("installation.json is missing")
}

func TestASQLiteFileWhoseNoteIsLostIsStillUsed(t *testing.T) {
	t.Parallel()
	files := newStorage(t, false)
	first := files.start(t, "", withConsole)
	identity := first.identity()
	first.Close()
	must(t, files.Delete(t.Context(), "widgets/default/installation.json"))
	if files.start(t, "", linesOnly).identity() != identity {
		t.Error("a second installation was created")
	}
}

func TestOfTwoNodesThatStartTogetherOnlyOneFillsItsDatabase(t *testing.T) {
	t.Parallel()
	withSecret := newStorage(t, true)
	withSecret.start(t, "", linesOnly).Close()
	for _, shared := range []*storage{newStorage(t, true), withSecret, newStorage(t, true).withFormatOne(t, "")} {
		var quicker *node
		shared.beforeLock = func() { quicker = shared.start(t, storetest.SQLite(t), withConsole) }
		shared.start(t, storetest.SQLite(t), withConsole).wantRefusal("holds no installation")
		if quicker == nil {
			t.Fatal("the note was written without the lock")
		}
		quicker.identity()
	}
}

func TestNodesThatShareOnlyAnEmptyDatabaseCanStartTogether(t *testing.T) {
	t.Parallel()
	shared, own, identity := storetest.Postgres(t), newStorage(t, false), ""
	own.beforeLock = func() {
		quicker := newStorage(t, false).start(t, shared, withConsole)
		identity = quicker.identity()
	}
	if own.start(t, shared, withConsole).identity() != identity {
		t.Error("the slower node has not joined")
	}
}

func TestADatabaseThatWasLeftIsRefused(t *testing.T) {
	t.Parallel()
	files := newStorage(t, false)
	first, second := files.Filename("widgets/default/widgets.db"), storetest.SQLite(t)
	n := files.start(t, "", withConsole)
	identity := n.identity()
	n.Close()
	data, err := os.ReadFile(first)
	must(t, err)
	must(t, os.WriteFile(second, data, 0o600))

	n = files.start(t, second, withConsole)
	if n.identity() != identity || n.log.FilterMessageSnippet("has moved").Len() != 1 {
		t.Errorf("the move changed the addresses, or is not in the log %v", n.log.All())
	}
	n.Close()
	files.start(t, first, withConsole).wantRefusal(`take it out of "left"`)

	const key = "widgets/default/installation.json"
	note, err := files.Load(t.Context(), key)
	must(t, err)
	must(t, files.Store(t.Context(), key, []byte(strings.Replace(string(note), `["default"]`, "[]", 1))))
	files.start(t, first, withConsole).identity()
	files.start(t, second, withConsole).wantRefusal("has moved")
}

func TestAnUnfinishedImportIsNotTakenForALostDatabase(t *testing.T) {
	t.Parallel()
	const key = "widgets/default/installation.json"
	files := newStorage(t, false).withFormatOne(t, "")
	saved, err := files.Load(t.Context(), key)
	must(t, err)
	must(t, files.Store(t.Context(), key, []byte(strings.Replace(string(saved), `"format":1`, `"format":2,"database":"default"`, 1))))
	other := storetest.SQLite(t)
	files.start(t, other, withConsole).wantRefusal(`the import into the database "default" is unfinished`)
	must(t, files.Store(t.Context(), key, saved))
	files.start(t, other, withConsole).identity()
}
