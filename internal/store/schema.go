package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Format is the version of the tables, and of a backup of them.
const Format = 2

type table struct {
	name    string
	columns []string // each "name TYPE", of TEXT, BIGINT or BLOB
	key     string
	indexes []string
}

// tables are created and backed up from this one list. Times are in Unix
// milliseconds. A column named seq holds the event that last changed its row, so
// that a node reads only what is new.
//
// Within a format, a table can gain indexes, and TEXT columns at its end: see [Store.Migrate].
var tables = []table{
	// Its one row is also the lock that a decision holds.
	{"installation", []string{"format BIGINT", "name TEXT", "secret BLOB", "seq BIGINT", "time BIGINT"}, "format", nil},

	{"audit", []string{
		"seq BIGINT", "time BIGINT", "who TEXT", "action TEXT",
		"widget TEXT", "version TEXT", "hash TEXT", "fingerprint TEXT", "publisher TEXT", "catalog TEXT",
		"reason TEXT", "replaced_version TEXT", "replaced_hash TEXT", "replaced_key TEXT",
	}, "seq", auditIndexes},

	// The outcome of the decisions. A record or a pin is JSON, and empty once it is gone.
	{"widgets", []string{"widget TEXT", "seq BIGINT", "record TEXT"}, "widget", []string{"seq"}},
	{"publishers", []string{"publisher TEXT", "seq BIGINT", "pin TEXT"}, "publisher", []string{"seq"}},
	{"catalogs", []string{"url TEXT", "seq BIGINT", "generated TEXT"}, "url", nil},
	{"sign_outs", []string{"who TEXT", "seq BIGINT"}, "who", nil},
	{"endings", []string{"subject TEXT", "seq BIGINT", "time BIGINT"}, "subject", []string{"time", "seq"}},

	// The versions that have had a session under an approve line.
	{"line_sessions", []string{"widget TEXT", "hash TEXT"}, "widget, hash", nil},

	// The latest approved versions, and the files of those and of the packages in records.
	{"versions", []string{"widget TEXT", "copy TEXT", "seq BIGINT", "package TEXT"}, "widget, copy", nil},
	{"copies", []string{"widget TEXT", "copy TEXT"}, "widget, copy", nil},
	{"copy_blobs", []string{"copy TEXT", "digest BLOB"}, "copy, digest", []string{"digest"}},
	{"blobs", []string{"digest BLOB", "data BLOB"}, "digest", nil},

	// What widgets store. A widget's generation is the event that last removed it, and
	// its row is the lock that a write holds. A space is one user's part of a generation.
	{"widget_usage", []string{"widget TEXT", "generation BIGINT", "cost BIGINT"}, "widget", nil},
	{"spaces", []string{
		"space BLOB", "widget TEXT", "generation BIGINT", "owner BLOB", "keys BIGINT", "bytes BIGINT", "messages TEXT", "receipts TEXT",
	}, "space", []string{"widget, generation", "owner"}},
	{"items", []string{"space BLOB", "key BLOB", "value BLOB"}, "space, key", nil},
}

func (q *querier) createTables() {
	for _, t := range tables {
		columns := strings.ReplaceAll(strings.Join(t.columns, " NOT NULL, "), "BLOB", q.dialect.blobType)
		q.exec(fmt.Sprintf("CREATE TABLE %s (%s NOT NULL, PRIMARY KEY (%s))", t.name, columns, t.key))
	}
	q.migrate()
}

// Migrate gives an installation the columns and indexes that it was created without.
func (s *Store) Migrate(ctx context.Context) error {
	var missing []string
	err := s.run(ctx, func(q *querier) error {
		missing = q.missingParts()
		return nil
	})
	if len(missing) == 0 || err != nil {
		return err
	}
	return s.write(ctx, func(q *querier) error {
		q.allowBulk()
		q.exec(q.dialect.beforeSchema)
		q.migrate()
		return nil
	})
}

func (q *querier) migrate() {
	for _, statement := range q.missingParts() {
		q.exec(statement)
	}
}

// missingParts returns the statements that complete the tables.
func (q *querier) missingParts() (statements []string) {
	indexes := column[string](q, q.dialect.indexNames)
	for _, t := range tables {
		for _, added := range t.columns[len(q.asStored(t).columns):] {
			statements = append(statements, fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s NOT NULL DEFAULT ''", t.name, added))
		}
		for _, index := range t.indexes {
			if name := t.name + "_by_" + strings.ReplaceAll(index, ", ", "_"); !slices.Contains(indexes, name) {
				statements = append(statements, fmt.Sprintf("CREATE INDEX %s ON %s (%s)", name, t.name, index))
			}
		}
	}
	return statements
}

// asStored returns a table with only the columns that the database has.
func (q *querier) asStored(t table) table {
	var count int
	q.one(q.dialect.countColumns, []any{t.name}, &count)
	if count == 0 {
		q.fail(damaged("the table " + t.name))
	}
	t.columns = t.columns[:min(count, len(t.columns))]
	return t
}

func (q *querier) hasTables() (exist bool) {
	q.one(q.dialect.hasSchema, nil, &exist)
	return exist
}

func (t table) columnNames() []string {
	names := make([]string, len(t.columns))
	for i, column := range t.columns {
		names[i], _, _ = strings.Cut(column, " ")
	}
	return names
}
