package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

const (
	// statementTimeout gives up on a connection that has gone silent, so that the
	// next call can try another. It is longer than a paused node can hold a lock.
	statementTimeout = 12 * time.Second

	// bulkTimeout is for one step of an import, a backup or a restore.
	bulkTimeout = 10 * time.Minute
)

// querier runs statements, in a transaction or on their own. The first failure
// sticks, and later statements do nothing, so callers check err once at the end.
type querier struct {
	*engine
	ctx    context.Context
	runner interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
	err      error
	answered bool // the database has begun a transaction, or answered a query

	tx       *sql.Tx
	prepared map[string]*sql.Stmt

	watchdog *time.Timer // ends ctx if no statement begins for timeout
	timeout  time.Duration
}

// run returns the error of do as it is, unless a statement failed. If the very
// first one did, do may be called again.
func (s *Store) run(ctx context.Context, do func(*querier) error) error {
	e := s.engine.Load()
	if e == nil {
		return errClosed
	}
	// SQLite's statements are short, and watching a context costs each a goroutine.
	q := &querier{engine: e, ctx: context.WithoutCancel(ctx), runner: e.readers, timeout: statementTimeout}
	if e.dialect.isRemote {
		// An idle connection keeps its last context, so that must not lead to a request and its whole config.
		var cancel context.CancelFunc
		q.ctx, cancel = context.WithCancel(context.Background())
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		q.err = ctx.Err() // AfterFunc would cancel only after a statement may have begun
		q.watchdog = time.AfterFunc(q.timeout, cancel)
		defer q.watchdog.Stop()
	}
	err := do(q)
	if e.dialect.isRemote && q.err != nil && !q.answered && ctx.Err() == nil {
		// A connection that broke while it was idle shows only now, and the others have likely broken with it.
		dropIdle(e.readers)
		dropIdle(e.writers)
		if q.ctx.Err() == nil {
			q.err = nil
			err = do(q)
		}
	}
	switch {
	case q.err == nil:
		return err
	case errors.Is(q.err, approvals.ErrUnreadable):
		return q.err
	case e.isDamage != nil && e.isDamage(q.err):
		return ErrDamagedFile
	case q.ctx.Err() != nil && ctx.Err() == nil:
		return fmt.Errorf("%w: the database did not answer within %s", approvals.ErrStorage, q.timeout)
	}
	return fmt.Errorf("%w: %w", approvals.ErrStorage, q.err)
}

func dropIdle(pool *sql.DB) {
	pool.SetMaxIdleConns(0)
	pool.SetMaxIdleConns(pool.Stats().MaxOpenConnections)
}

// read runs do on one moment of the database.
func (s *Store) read(ctx context.Context, do func(*querier) error) error {
	return s.run(ctx, func(q *querier) error { return q.transact(q.readers, q.dialect.readOptions, do) })
}

// write commits what do has written, unless it returns an error.
func (s *Store) write(ctx context.Context, do func(*querier) error) error {
	return s.run(ctx, func(q *querier) error {
		q.checkInPlace()
		return q.transact(q.writers, q.dialect.writeOptions, do)
	})
}

func (q *querier) checkInPlace() {
	if q.check != nil {
		q.fail(q.check())
	}
}

func (q *querier) transact(pool *sql.DB, opts *sql.TxOptions, do func(*querier) error) error {
	if !q.proceed() {
		return q.err
	}
	if q.tx, q.err = pool.BeginTx(q.ctx, opts); q.err != nil {
		return q.err
	}
	defer q.tx.Rollback() //nolint:errcheck // after a commit there is nothing to undo, and otherwise the cause is known
	q.answered = true
	q.runner, q.prepared = q.tx, map[string]*sql.Stmt{}
	if err := do(q); err != nil || !q.proceed() {
		return err
	}
	q.err = q.tx.Commit()
	return q.err
}

// allowBulk is for a transaction that moves a whole installation.
func (q *querier) allowBulk() {
	q.timeout = bulkTimeout
	q.exec(q.dialect.beforeBulk)
}

func (q *querier) fail(err error) {
	if q.err == nil {
		q.err = err
	}
}

func (q *querier) proceed() bool {
	if q.watchdog != nil {
		q.watchdog.Reset(q.timeout)
	}
	return q.err == nil
}

// statement returns nil if the query is to be run as it is. SQLite takes longer
// to parse a statement than to run it, so a transaction parses each only once.
func (q *querier) statement(query string) *sql.Stmt {
	if q.tx != nil && !q.dialect.isRemote && q.prepared[query] == nil {
		q.prepared[query], _ = q.tx.PrepareContext(q.ctx, query) // running it reports the same error
	}
	return q.prepared[query]
}

func (q *querier) exec(query string, args ...any) {
	if query == "" || !q.proceed() {
		return
	}
	if statement := q.statement(query); statement != nil {
		_, q.err = statement.ExecContext(q.ctx, args...)
	} else {
		_, q.err = q.runner.ExecContext(q.ctx, query, args...)
	}
}

// each scans every row into dest, and calls visit after each. Visit must run no statement.
func (q *querier) each(query string, args, dest []any, visit func()) {
	if !q.proceed() {
		return
	}
	var rows *sql.Rows
	if statement := q.statement(query); statement != nil {
		rows, q.err = statement.QueryContext(q.ctx, args...)
	} else {
		rows, q.err = q.runner.QueryContext(q.ctx, query, args...)
	}
	if q.err != nil {
		return
	}
	defer rows.Close()
	for q.proceed() && rows.Next() {
		q.answered = true
		if q.err = rows.Scan(dest...); q.err == nil {
			visit()
		}
	}
	q.fail(rows.Err())
	q.answered = q.answered || q.err == nil
}

// one scans the row of a query that has at most one, and reports whether it has.
func (q *querier) one(query string, args []any, dest ...any) (found bool) {
	q.each(query, args, dest, func() { found = true })
	return found
}

// column returns the values of a query that selects one column.
func column[T any](q *querier, query string, args ...any) []T {
	var value T
	values := []T{}
	q.each(query, args, []any{&value}, func() { values = append(values, value) })
	return values
}

func damaged(what string) error {
	return fmt.Errorf("%w: %s is damaged; restore a backup", approvals.ErrUnreadable, what)
}
