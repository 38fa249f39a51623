package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

// backedUp returns the SQLite file of a new installation, and a backup of it.
func backedUp(t *testing.T, name string) (database, backup string) {
	database, backup = storetest.SQLite(t), filepath.Join(t.TempDir(), "backup.gz")
	s := storetest.Connect(t, database, name)
	must(t, s.Create(t.Context(), make([]byte, store.SecretSize), nil))
	s.Close()
	succeed(t, "backup", backup, "--database", database, "--name", name)
	return database, backup
}

func TestARestoreRenamesOnlyWithAnExplicitName(t *testing.T) {
	database, backup := backedUp(t, "prod")
	fail(t, `"prod", not "default"; give --name`, "restore", backup, "--database", database, "--replace")
	succeed(t, "restore", backup, "--database", database, "--replace", "--name", "default")
}

func TestARestoreOntoADamagedFileSaysWhatWorks(t *testing.T) {
	database, backup := backedUp(t, "default")
	whole, err := os.ReadFile(database)
	must(t, err)
	for _, damaged := range [][]byte{whole[100:], whole[:len(whole)/2]} {
		must(t, os.WriteFile(database, damaged, 0o600))
		fail(t, "move that file away with its -wal and -shm", "restore", backup, "--database", database, "--replace")
		for _, suffix := range []string{"", "-wal", "-shm"} {
			must(t, os.RemoveAll(database+suffix))
		}
		succeed(t, "restore", backup, "--database", database)
	}
}

func TestAnEmptyFlagDoesNotFallBackToAnotherDatabaseOrConsole(t *testing.T) {
	_, backup := backedUp(t, "default")
	t.Chdir(t.TempDir())
	fail(t, "--database is empty", "restore", backup, "--replace", "--database", "")
	fail(t, "--config is empty", "restore", backup, "--replace", "--config", "")
	fail(t, "--console is empty", "revoke", notes, "--console", "")
	fail(t, "--token-file is empty", "revoke", notes, "--token-file", "")
}
