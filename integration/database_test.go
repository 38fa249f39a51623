package integration_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/internal/storetest"
	"github.com/caddywidgets/caddy-widgets/scfhash"
)

// gateOn returns a widget_approval that has a database, or with none the default.
func gateOn(database string, lines ...string) string {
	if database != "" {
		lines = append(lines, fmt.Sprintf("database %q", database))
	}
	return "widget_approval {\n" + strings.Join(lines, "\n") + "\n}\n"
}

// onEachEngine runs a test with no database setting, and with that of a PostgreSQL.
func onEachEngine(t *testing.T, test func(t *testing.T, database string)) {
	t.Run("SQLite", func(t *testing.T) { t.Parallel(); test(t, "") })
	t.Run("PostgreSQL", func(t *testing.T) { t.Parallel(); test(t, storetest.Postgres(t)) })
}

// defaultDatabase returns the SQLite file of the installation that has no name.
func (s *server) defaultDatabase() string {
	return filepath.Join(s.widgetStorage(), "default", "widgets.db")
}

// awaitApprovals waits for an import, or for the database to be back.
func (s *server) awaitApprovals() {
	s.t.Helper()
	eventually(s.t, "the approvals can be read", func() bool {
		return s.admin(http.MethodGet, "/widgets/default", "").StatusCode == http.StatusOK
	})
}

func (s *server) wantClosed(cause string) {
	s.t.Helper()
	s.awaitLog(cause)
	s.admin(http.MethodGet, "/widgets/default", "").wantStatus(http.StatusServiceUnavailable)
}

func TestASecondProcessWaitsForTheSQLiteFile(t *testing.T) {
	t.Parallel()
	first, opened := serveSession(t, "widget_approval", "storage")
	opened.result("storage.set", `{"key": "k", "value": 1}`)

	second := first.peer()
	second.start(second.site("widget_approval")) // even with no console of its own
	second.wantClosed("PostgreSQL")
	second.get(opened.Path).wantStatus(http.StatusServiceUnavailable)
	first.reload(first.config)
	first.get(opened.Path).wantStatus(http.StatusOK)
	second.get(opened.Path).wantStatus(http.StatusServiceUnavailable)

	first.kill()
	second.awaitStatus(http.StatusOK, opened.Path)
	opened.on(second).wantResult("storage.get", `{"key": "k"}`, `{"value":1}`)
}

func TestAGateWithOnlyApproveLinesHasNoDatabaseUntilItHasAConsole(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	s, root := serveApproved(t, notes)
	address, linesOnly := s.addressOf(notes), s.config
	if kept, err := os.ReadDir(filepath.Dir(s.defaultDatabase())); err != nil || len(kept) != 1 {
		t.Errorf("storage holds %v, %v; want only the secret", kept, err)
	}

	s.reload(s.caddyfile("", consoleSites(gateBlock(root, notes.approveLine()))))
	s.get(address).wantStatus(http.StatusOK)
	s.approver().decide("disable", notes.id).wantStatus(http.StatusOK)

	// Taking the console away undoes none of its decisions.
	s.stop()
	s.start(linesOnly)
	s.get(address).wantStatus(http.StatusForbidden)
}

func TestANodeWithNoDatabaseSettingDoesNotStartASecondInstallation(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	first, opened := serveSession(t, gateOn(database))
	second := first.peer()
	second.start(second.caddyfile("", consoleSites("widget_approval")))
	second.wantClosed("set database to that")
	if _, err := os.Stat(second.defaultDatabase()); err == nil {
		t.Error("it has made a SQLite file")
	}
	second.reload(second.caddyfile("", consoleSites(gateOn(database))))
	second.get(opened.Path).wantStatus(http.StatusOK)
}

func TestValidateOpensNoDatabaseAndNoPasswordIsShown(t *testing.T) {
	t.Parallel()
	const password = "hunter2"
	s := newServer(t)
	file := filepath.Join(s.dir, "state", "widgets.db")
	for _, database := range []string{"", file} {
		s.mustRun("validate", "--config", s.configFile(s.caddyfile("", consoleSites(gateOn(database)))))
	}
	for _, path := range []string{s.widgetStorage(), filepath.Dir(file)} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("validate has made %s", path)
		}
	}

	s.env = []string{"DATABASE_URL=" + strings.Replace(storetest.Postgres(t), "caddy@", "stranger:"+password+"@", 1), "MISTAKEN=postgres://app:%" + password + "@db.test"}
	s.start(s.caddyfile("", consoleSites(gateOn("{env.DATABASE_URL}"))))
	s.wantClosed("does not exist")
	backup, err := s.run("widgets", "backup", "out", "--config", "Caddyfile")
	shown := []string{backup, s.admin(http.MethodGet, "/config/", "").body, s.approver().decide("revoke", "acme.notes").wantStatus(http.StatusServiceUnavailable).body}
	for _, mistake := range []string{"{env.MISTAKEN}", "{env.UNSET}", "mysql://app:" + password + "@db.test", "postgres://app:{" + password + "}@db.test"} {
		refusal := s.tryReload(s.site(gateOn(mistake)))
		if shown = append(shown, refusal); !strings.Contains(refusal, "database ") {
			t.Errorf("the refusal of %s is %q", mistake, refusal)
		}
	}
	if all := strings.Join(shown, "\n") + s.log(); strings.Contains(all, password) || err == nil {
		t.Errorf("the password is shown, or the backup gave %v: %s", err, shown)
	}
}

func TestADatabaseFileIsNeverServed(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	www := folderOf(t, files{"acme/other.db": "public", "state.db": "public"})
	database := filepath.Join(www, "acme", "state.db")
	link := filepath.Join(s.dir, "link")
	if err := os.Symlink(www, link); err != nil {
		t.Fatal(err)
	}
	s.start(s.caddyfile("", consoleSites(gateOn(database))+
		block("http://stock.test", "root * "+www, "file_server")+
		block("http://linked.test", "root * "+link, "file_server")+
		block("http://*.v.test", "scf_origin {\ndomain v.test\npublisher acme\n}", "file_server {\nroot "+www+"\n}")+
		block("http://folder.test", "remote_components {\nroot "+www+"\n}")+
		block("http://*.w.test", "scf_origin {\ndomain w.test\nroot "+www+"\n}", "file_server")))
	s.install(newPackage("acme.notes"))

	for host, dir := range map[string]string{
		"folder.test": "/acme/", "stock.test": "/acme/", "linked.test": "/acme/",
		scfhash.Publisher("acme") + ".v.test": "/acme/", scfhash.Publisher("acme") + ".w.test": "/",
	} {
		s.get(dir+"other.db", "Host: "+host).wantBody("public")
		for _, name := range []string{"state.db", "state.db-wal", "state.db-shm", "state.db.lock"} {
			s.get(dir+name, "Host: "+host).wantStatus(http.StatusNotFound)
		}
	}
	s.get("/state.db", "Host: stock.test").wantBody("public")
	other := serve(t, "root * "+www+"\nfile_server") // it has no such database, so this is what there was to hide
	other.get("/acme/state.db-wal").wantStatus(http.StatusOK)
	if refusal := s.tryReload(s.site(gateBlock(www, fmt.Sprintf("database %q", database)))); !strings.Contains(refusal, "inside root") {
		t.Errorf("the refusal is %q", refusal)
	}
}

func TestBackupAndRestoreMoveARunningInstallationToPostgres(t *testing.T) {
	t.Parallel()
	s, opened := serveSession(t, "widget_approval", "storage")
	opened.result("storage.set", `{"key": "k", "value": 1}`)
	wantRefusal := func(cause string, args ...string) {
		t.Helper()
		if output, err := s.run(append([]string{"widgets"}, args...)...); err == nil || !strings.Contains(output, cause) {
			t.Errorf("%s gave %v, %q; want %q in it", args, err, output, cause)
		}
	}
	if summary := s.mustRun("widgets", "backup", "first.gz", "--json"); !strings.Contains(summary, `"keys": 1`) {
		t.Errorf("the summary is %s", summary)
	}
	wantRefusal("exists", "backup", "first.gz")
	wantRefusal("no widget_approval with the name", "backup", "other.gz", "--name", "other")
	wantRefusal("holds no installation", "backup", "other.gz", "--database", "none.db")
	wantRefusal("not a backup", "restore", "Caddyfile", "--replace")

	// An empty database is not taken for the installation, until the backup is in it.
	database := storetest.Postgres(t)
	s.reload(s.caddyfile("", consoleSites(gateOn(database))))
	s.wantClosed("holds no installation")
	s.configFile(s.config)
	s.mustRun("widgets", "restore", "first.gz")
	s.awaitStatus(http.StatusOK, opened.Path)
	opened.wantResult("storage.get", `{"key": "k"}`, `{"value":1}`)

	s.approver().decide("revoke", "acme.notes").wantStatus(http.StatusOK)
	wantRefusal("--replace", "restore", "first.gz")
	s.mustRun("widgets", "restore", "first.gz", "--replace")
	s.awaitStatus(http.StatusOK, opened.Path)
	s.awaitLog("as after a restore")
}

func TestALostSQLiteFileIsNotReplacedByAnEmptyOne(t *testing.T) {
	t.Parallel()
	s, opened := serveSession(t, "widget_approval", "storage")
	s.mustRun("widgets", "backup", "backup.gz")
	for _, suffix := range []string{"", "-wal", "-shm"} {
		must(t, os.Remove(s.defaultDatabase()+suffix))
	}
	opened.wantError("storage.set", `{"key": "k", "value": 1}`, 1005)
	s.wantClosed("holds no installation")

	s.mustRun("widgets", "restore", "backup.gz")
	s.awaitStatus(http.StatusOK, opened.Path)
	opened.result("storage.set", `{"key": "k", "value": 1}`)
}
