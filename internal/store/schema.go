package store

import (
	"fmt"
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
var tables = []table{
	// Its one row is also the lock that a decision holds.
	{"installation", []string{"format BIGINT", "name TEXT", "secret BLOB", "seq BIGINT", "time BIGINT"}, "format", nil},

	{"audit", []string{
		"seq BIGINT", "time BIGINT", "who TEXT", "action TEXT",
		"widget TEXT", "version TEXT", "hash TEXT", "fingerprint TEXT", "publisher TEXT", "catalog TEXT",
	}, "seq", nil},

	// The outcome of the decisions. A record or a pin is JSON, and empty once it is gone.
	{"widgets", []string{"widget TEXT", "seq BIGINT", "record TEXT"}, "widget", []string{"seq"}},
	{"publishers", []string{"publisher TEXT", "seq BIGINT", "pin TEXT"}, "publisher", []string{"seq"}},
	{"catalogs", []string{"url TEXT", "seq BIGINT", "generated TEXT"}, "url", nil},
	{"sign_outs", []string{"who TEXT", "seq BIGINT"}, "who", nil},
	{"endings", []string{"subject TEXT", "seq BIGINT", "time BIGINT"}, "subject", []string{"time"}},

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
		"space BLOB", "widget TEXT", "generation BIGINT", "owner BLOB", "keys BIGINT", "bytes BIGINT", "messages TEXT",
	}, "space", []string{"widget, generation", "owner"}},
	{"items", []string{"space BLOB", "key BLOB", "value BLOB"}, "space, key", nil},
}

func (q *session) createTables() {
	for _, t := range tables {
		columns := strings.ReplaceAll(strings.Join(t.columns, " NOT NULL, "), "BLOB", q.dialect.blobType)
		q.exec(fmt.Sprintf("CREATE TABLE %s (%s NOT NULL, PRIMARY KEY (%s))", t.name, columns, t.key))
		for _, index := range t.indexes {
			q.exec(fmt.Sprintf("CREATE INDEX %s_by_%s ON %[1]s (%[3]s)", t.name, strings.ReplaceAll(index, ", ", "_"), index))
		}
	}
}

func (q *session) hasTables() (exist bool) {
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
