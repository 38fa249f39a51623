package store

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// ErrHeld reports a SQLite file that another process is using.
var ErrHeld = errors.New("another process holds this SQLite file; to run several nodes, give each a PostgreSQL URL as its database")

// ErrMoved reports a SQLite file that was moved, deleted or replaced while it was
// open. What is written to it would be lost. Close the store, and open it again.
var ErrMoved = errors.New("the SQLite file is no longer where it was opened")

// ErrDamagedFile reports a file that SQLite cannot read, and so cannot restore into.
var ErrDamagedFile = damaged("the database")

const (
	lockSuffix    = ".lock"
	sqliteReaders = 4
)

var sqliteDialect = dialect{
	hasSchema:    `SELECT count(*) > 0 FROM sqlite_schema WHERE name = 'installation'`,
	blobType:     "BLOB",
	indexNames:   `SELECT name FROM sqlite_schema WHERE type = 'index'`,
	countColumns: `SELECT count(*) FROM pragma_table_info($1)`,
	readOptions:  &sql.TxOptions{ReadOnly: true},
}

func openSQLite(path string, opts Options) (*engine, error) {
	if opts.Create {
		if err := createPrivate(path); err != nil {
			return nil, err
		}
	}
	opened, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if opened.IsDir() {
		return nil, errors.New("it is a folder; name a file in it")
	}
	var lock *os.File
	if opts.Hold {
		if lock, err = hold(path + lockSuffix); err != nil {
			return nil, err
		}
	}

	// A commit is on the disk before it returns, and what is deleted is overwritten.
	writers := sqlitePool(path, 1, "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(ON)", "secure_delete(ON)", "journal_size_limit(16777216)")
	readers := sqlitePool(path, sqliteReaders, "query_only(ON)")
	return &engine{
		readers: readers,
		writers: writers,
		dialect: sqliteDialect,
		check: func() error {
			if now, err := os.Stat(path); err != nil || !os.SameFile(opened, now) {
				return ErrMoved
			}
			return nil
		},
		isDamage: isSQLiteDamage,
		close: func() {
			// Every commit is durable already, so a failure to close loses nothing.
			_ = readers.Close()
			_ = writers.Close()
			if lock != nil {
				_ = lock.Close()
			}
		},
	}, nil
}

// createPrivate comes before SQLite, which would let everyone read the file. Its
// other files take this one's mode. An existing file is not opened, since closing
// it would drop the locks that this process has on it (fcntl(2)).
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

// hold locks a file until it is closed, or the process ends in any way.
func hold(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := tryLock(file); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func sqlitePool(path string, connections int, pragmas ...string) *sql.DB {
	query := url.Values{
		"mode":    {"rw"},
		"_txlock": {"immediate"},
		"_pragma": append([]string{fmt.Sprintf("busy_timeout(%d)", statementTimeout.Milliseconds())}, pragmas...),
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}
	pool, _ := sql.Open("sqlite", address.String()) // the driver is registered, and nothing connects yet
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool
}

func isSQLiteDamage(err error) bool {
	const primaryCode = 0xff
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && (failure.Code()&primaryCode == sqlite3.SQLITE_CORRUPT || failure.Code()&primaryCode == sqlite3.SQLITE_NOTADB)
}
