package storetest

import (
	"database/sql"
	"strings"
	"testing"
)

// SQL opens the tables of the installation "default" past the store, to look at them or to damage them.
func SQL(tb testing.TB, setting string) *sql.DB {
	tb.Helper()
	driver, source := "sqlite", setting+"?_busy_timeout=10000"
	if strings.HasPrefix(setting, "postgres://") {
		driver, source = "pgx", setting+"&search_path=widgets_default"
	}
	db, err := sql.Open(driver, source)
	must(tb, err)
	tb.Cleanup(func() { _ = db.Close() })
	return db
}

// Exec runs a statement on [SQL].
func Exec(tb testing.TB, setting, statement string, args ...any) {
	tb.Helper()
	db := SQL(tb, setting)
	defer db.Close()
	_, err := db.Exec(statement, args...)
	must(tb, err)
}

// Number returns the one value that a query selects on [SQL].
func Number(tb testing.TB, setting, query string) (n int64) {
	tb.Helper()
	db := SQL(tb, setting)
	defer db.Close()
	must(tb, db.QueryRow(query).Scan(&n))
	return n
}
