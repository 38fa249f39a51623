package integration_test

import (
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

// ownPostgres returns a server that a test may stop, and a database on it.
func ownPostgres(t *testing.T) (_ *storetest.Server, database string) {
	t.Helper()
	db, err := storetest.NewServer()
	must(t, err)
	t.Cleanup(db.Close)
	database, err = db.NewDatabase()
	must(t, err)
	return db, database
}

// cable carries connections to a PostgreSQL server, until they are cut.
type cable struct {
	mu   sync.Mutex
	open []net.Conn
}

// newCable returns a cable to a database, and the URL that goes through it.
func newCable(t *testing.T, db *storetest.Server, database string) (*cable, string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	c := new(cable)
	t.Cleanup(func() {
		_ = listener.Close()
		c.cut()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			c.join(near, db.Socket())
		}
	}()
	address, _, _ := strings.Cut(database, "&")
	return c, strings.Replace(address, "@/", "@"+listener.Addr().String()+"/", 1)
}

func (c *cable) join(near net.Conn, socket string) {
	far, err := net.Dial("unix", socket)
	if err != nil {
		_ = near.Close()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open = append(c.open, near, far)
	carry := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either end may go away
		_ = to.Close()
	}
	go carry(near, far)
	go carry(far, near)
}

func (c *cable) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.open {
		_ = conn.Close()
	}
	c.open = nil
}

func TestAnOutageOfPostgresIs503OnlyAfterMaxStaleness(t *testing.T) {
	t.Parallel()
	db, database := ownPostgres(t)
	strict, patient := serveConsole(t, gateOn(database, "max_staleness 2s")), serveConsole(t, gateOn(database, "max_staleness 1h"))
	notes := newPackage("acme.notes")
	address := patient.install(notes)

	for name, begin := range map[string]func() (end func()){
		"stopped": func() func() {
			db.Crash()
			return func() { must(t, db.Start()) }
		},
		"hanging": func() func() {
			blocker, err := storetest.SQL(t, database).Begin()
			must(t, err)
			_, err = blocker.Exec("LOCK TABLE installation")
			must(t, err)
			return func() { must(t, blocker.Rollback()) }
		},
	} {
		t.Log("the database is", name)
		strict.awaitStatus(http.StatusOK, address)
		patient.awaitStatus(http.StatusOK, address)
		end := begin()
		strict.awaitStatus(http.StatusServiceUnavailable, address)
		strict.approver().call(http.MethodGet, "/api/widgets", "").wantStatus(http.StatusServiceUnavailable)
		patient.get(address).wantStatus(http.StatusOK)
		if name == "stopped" {
			patient.reload(patient.config)
			patient.wantState(notes.id, "approved")
		}
		end()
	}

	strict.awaitStatus(http.StatusOK, address)
	eventually(t, "a revocation is acknowledged", func() bool {
		return patient.approver().decide("revoke", notes.id).StatusCode == http.StatusOK
	})
	strict.awaitStatus(http.StatusForbidden, address)
}
