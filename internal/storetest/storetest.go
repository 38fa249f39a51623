// Package storetest gives tests and benchmarks real databases of their own.
package storetest

import (
	"crypto/rand"
	"path/filepath"
	"sync"
	"testing"

	"github.com/caddywidgets/caddy-widgets/internal/store"
)

// Engine returns the setting for a new, empty database.
type Engine func(testing.TB) string

// SQLite is an [Engine].
func SQLite(tb testing.TB) string { return filepath.Join(tb.TempDir(), "widgets.db") }

var shared struct {
	start  sync.Once
	server *Server
	err    error
}

// Postgres is an [Engine]. Its databases are on one server, so call [Stop] when all tests have run.
func Postgres(tb testing.TB) string {
	tb.Helper()
	shared.start.Do(func() { shared.server, shared.err = NewServer() })
	must(tb, shared.err)
	url, err := shared.server.NewDatabase()
	must(tb, err)
	return url
}

// Stop ends the server that [Postgres] started, if it did.
func Stop() {
	if shared.server != nil {
		shared.server.Close()
	}
}

// OnEachEngine runs a test on SQLite, and on PostgreSQL.
func OnEachEngine(t *testing.T, test func(*testing.T, Engine)) {
	t.Helper()
	for name, engine := range map[string]Engine{"SQLite": SQLite, "PostgreSQL": Postgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, engine)
		})
	}
}

// Connect opens the installation of a name until the test ends, whether or not it has been created.
func Connect(tb testing.TB, setting, name string) *store.Store {
	tb.Helper()
	location, err := store.ParseLocation(setting)
	must(tb, err)
	s := store.New(name)
	must(tb, s.Open(location, store.Options{Create: true}))
	tb.Cleanup(s.Close)
	return s
}

// Open is one node's store of the installation "default", which it creates if nobody has.
func Open(tb testing.TB, setting string) *store.Store {
	tb.Helper()
	s := Connect(tb, setting, "default")
	secret := make([]byte, store.SecretSize)
	_, _ = rand.Read(secret) // it never fails
	must(tb, s.Create(tb.Context(), secret, nil))
	return s
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
