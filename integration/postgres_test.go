package integration_test

import (
	"debug/buildinfo"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestClusterOnPostgres(t *testing.T) {
	binary := buildCaddyWithPostgres(t) // before Parallel, so that linking slows no other test
	t.Parallel()
	db := newPostgres(t)
	newStorage := func(t *testing.T) sharedStorage {
		db.connect(t, `DROP TABLE IF EXISTS storage;
			CREATE TABLE storage (key text PRIMARY KEY, value bytea NOT NULL, modified timestamptz NOT NULL)`)
		return sharedStorage{binary: binary, option: fmt.Sprintf("storage test_postgres %q", db.connection())}
	}
	checkCluster(t, newStorage)

	t.Run("Stopped", func(t *testing.T) {
		checkOutage(t, newStorage(t), func() (end func()) {
			db.stop()
			return func() { db.start(t) }
		})
	})
	t.Run("Hanging", func(t *testing.T) {
		checkOutage(t, newStorage(t), func() (end func()) {
			blocker := db.connect(t, "BEGIN; LOCK TABLE storage")
			return func() { must(t, blocker.Close(t.Context())) }
		})
	})
}

func checkOutage(t *testing.T, storage sharedStorage, begin func() (end func())) {
	strict := storage.startNode(t, "widget_approval {\nmax_staleness 3s\n}")
	patient := storage.startNode(t, "widget_approval {\nmax_staleness 1h\n}")
	notes := newPackage("acme.notes")
	address := patient.install(notes)
	patient.get(address).wantStatus(http.StatusOK)
	strict.awaitStatus(http.StatusOK, address)

	end := begin()
	strict.awaitStatus(http.StatusServiceUnavailable, address)
	strict.approver().call(http.MethodGet, "/api/widgets", "").wantStatus(http.StatusServiceUnavailable)
	patient.get(address).wantStatus(http.StatusOK)

	end()
	strict.awaitStatus(http.StatusOK, address)
	eventually(t, "a revocation is acknowledged", func() bool {
		return patient.approver().decide("revoke", notes.id).StatusCode == http.StatusOK
	})
	strict.awaitStatus(http.StatusForbidden, address)
}

// buildCaddyWithPostgres builds as the usual binary was built, so that Go has compiled nearly all of it.
func buildCaddyWithPostgres(t *testing.T) string {
	t.Helper()
	usual, err := buildinfo.ReadFile(caddyBinary)
	must(t, err)
	race := slices.Contains(usual.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	binary := filepath.Join(t.TempDir(), "caddy")
	build := exec.Command("go", "build", fmt.Sprint("-race=", race), "-ldflags=-w", "-o", binary, "./pgstorage/caddy")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building Caddy: %v\n%s", err, out)
	}
	return binary
}

// postgres is a private server, which listens only on a socket in its own folder.
type postgres struct {
	bin, dir string
	owner    *syscall.Credential // nil unless the tests run as root, which PostgreSQL refuses
	process  *exec.Cmd
	output   syncBuffer
}

func newPostgres(t *testing.T) *postgres {
	t.Helper()
	dir, err := os.MkdirTemp("", "pg-") // t.TempDir is closed to other users, and too long for a socket
	must(t, err)
	db := &postgres{bin: postgresPrograms(t), dir: dir}
	t.Cleanup(func() {
		db.stop()
		_ = os.RemoveAll(dir)
		if t.Failed() {
			t.Logf("PostgreSQL's log:\n%s", db.output.String())
		}
	})
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		must(t, err)
		uid, err := strconv.Atoi(nobody.Uid)
		must(t, err)
		gid, err := strconv.Atoi(nobody.Gid)
		must(t, err)
		must(t, os.Chown(dir, uid, gid))
		db.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	must(t, db.command("initdb", "--pgdata=data", "--username=caddy", "--auth=trust", "--no-locale", "--encoding=UTF8", "--no-sync").Run())
	db.start(t)
	return db
}

// postgresPrograms returns the folder of the server's programs, which Debian keeps off PATH.
func postgresPrograms(t *testing.T) string {
	t.Helper()
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb)
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is valid
	if len(found) == 0 {
		t.Fatal("there is no PostgreSQL server; run make setup, or put initdb on PATH")
	}
	return filepath.Dir(found[len(found)-1])
}

func (db *postgres) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(db.bin, program), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = db.dir, &db.output, &db.output
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: db.owner}
	return cmd
}

// The port only names the socket.
func (db *postgres) connection() string {
	return "host=" + db.dir + " port=1 user=caddy dbname=postgres sslmode=disable"
}

func (db *postgres) start(t *testing.T) {
	t.Helper()
	process := db.command("postgres", "-D", "data", "-k", db.dir, "-p", "1", "-c", "listen_addresses=")
	must(t, process.Start())
	db.process = process
	eventually(t, "PostgreSQL answers", func() bool {
		conn, err := pgx.Connect(t.Context(), db.connection())
		return err == nil && conn.Close(t.Context()) == nil
	})
}

func (db *postgres) stop() {
	if db.process != nil {
		_ = db.process.Process.Signal(syscall.SIGINT) // a fast shutdown; it may have ended by itself
		_ = db.process.Wait()
		db.process = nil
	}
}

// connect runs statements on a connection that stays open until the test ends.
func (db *postgres) connect(t *testing.T, statements string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), db.connection())
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	_, err = conn.Exec(t.Context(), statements)
	must(t, err)
	return conn
}
