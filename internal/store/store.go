// Package store keeps an installation in a SQL database: its decisions, audit
// trail and files, and what its widgets store for their users.
//
// Each query is written once, in the SQL that SQLite and PostgreSQL share. What
// differs between them is in sqlite.go and postgres.go.
package store

import (
	"context"
	"database/sql"
	"fmt"
	"sync/atomic"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// Store is one installation's database. It can be handed out before it is open,
// and fails with [approvals.ErrStorage] until then. It is safe for concurrent use.
type Store struct {
	name   string
	engine atomic.Pointer[engine] // nil while closed
	writes writeQueue
}

// engine is an open database, with all that is particular to its kind.
type engine struct {
	readers, writers *sql.DB
	dialect          dialect

	// check, if set, reports that the database is no longer where it was opened.
	check func() error

	// listen, if set, calls news after each node's decisions, until ctx ends.
	listen func(ctx context.Context, news func())

	// isDamage, if set, tells a damaged database from one that is out of reach.
	isDamage func(error) bool

	close func()
}

// dialect is the SQL and the behaviour that differ between engines. An empty statement is skipped.
type dialect struct {
	hasSchema string // selects whether the tables exist
	blobType  string

	indexNames   string // selects the name of each index
	countColumns string // selects how many columns the table $1 has

	beforeSchema  string // lets one node at a time create the tables
	beforeRestore string // holds off all other writers
	beforeErase   string // holds off all writes of users' data
	beforeBulk    string // allows a transaction to wait for its source
	announce      string // tells the other nodes of a commit

	readOptions, writeOptions *sql.TxOptions

	// isRemote says that a connection may go silent, and that the driver keeps prepared statements itself.
	isRemote bool
}

var errClosed = fmt.Errorf("%w: the database is not open", approvals.ErrStorage)

// New returns the store of the installation that has this name. It is closed.
func New(name string) *Store { return &Store{name: name} }

// Options say how a store is opened. They matter only for SQLite.
type Options struct {
	// Create makes the file and its folder if they are missing. Otherwise the error matches fs.ErrNotExist.
	Create bool

	// Hold keeps other processes that ask for the same from opening the file. They get [ErrHeld].
	Hold bool
}

// Open opens a store that is closed. It writes no table: see [Store.Create].
func (s *Store) Open(location Location, opts Options) (err error) {
	var e *engine
	if location.IsFile() {
		e, err = openSQLite(location.path, opts)
	} else {
		e = openPostgres(location.postgres, s.name)
	}
	if err != nil {
		return fmt.Errorf("%w: opening %s: %w", approvals.ErrStorage, location, err)
	}
	s.engine.Store(e)
	return nil
}

// Close does nothing to a store that is closed. It may be opened again.
func (s *Store) Close() {
	if e := s.engine.Swap(nil); e != nil {
		e.close()
	}
}

// Listen calls news whenever another node may have made a decision, until ctx
// ends. News can be lost, so poll as well. With SQLite there is none, and it returns at once.
func (s *Store) Listen(ctx context.Context, news func()) {
	if e := s.engine.Load(); e != nil && e.listen != nil {
		e.listen(ctx, news)
	}
}
