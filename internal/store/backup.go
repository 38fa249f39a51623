package store

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// A backup is JSON Lines in gzip, whose checksum shows one that is cut short or
// damaged. After a first line with the format, each table has an object with its
// name and columns, and then an array for each row, with bytes in base64.
type backupHeading struct {
	Format  int      `json:"caddy_widgets_backup,omitempty"`
	Table   string   `json:"table,omitempty"`
	Columns []string `json:"columns,omitempty"`
}

// maxBackupLine is far above the largest row, which is the list of a package's files.
const maxBackupLine = 64 << 20

// The refusals of a backup and a restore.
var (
	ErrNoInstallation = errors.New("the database holds no installation")
	ErrNotEmpty       = errors.New("the database has decisions or users' data")
	ErrOtherName      = errors.New("the names differ")
)

// RestoreOptions say what a restore may overwrite.
type RestoreOptions struct {
	// Replace discards decisions and data. Otherwise the error is [ErrNotEmpty].
	Replace bool

	// Rename allows a backup or a database of another name than the store's. Otherwise the error matches [ErrOtherName].
	Rename bool
}

// Summary says how much a backup holds.
type Summary struct {
	Events int64 `json:"events"`
	Keys   int64 `json:"keys"`
}

func (s *Summary) count(t table) {
	switch t.name {
	case "audit":
		s.Events++
	case "items":
		s.Keys++
	}
}

// newRow returns a pointer for each column, of its type.
func (t table) newRow() []any {
	row := make([]any, len(t.columns))
	for i, column := range t.columns {
		switch _, kind, _ := strings.Cut(column, " "); kind {
		case "TEXT":
			row[i] = new(string)
		case "BIGINT":
			row[i] = new(int64)
		default:
			row[i] = new([]byte)
		}
	}
	return row
}

// fillNulls makes nil bytes empty. SQLite's driver reads an empty blob as nil, and both drivers write nil as NULL.
func fillNulls(row []any) {
	for _, value := range row {
		if data, ok := value.(*[]byte); ok {
			*data = notNull(*data)
		}
	}
}

// Backup writes the whole installation as it is at one moment. Nodes go on meanwhile.
func (s *Store) Backup(ctx context.Context, w io.Writer) (summary Summary, err error) {
	packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	lines := json.NewEncoder(packed)
	err = s.read(ctx, func(q *querier) error {
		if !q.hasTables() {
			return ErrNoInstallation
		}
		q.allowBulk()
		q.readPosition(s.name, approvals.Position{})
		q.fail(lines.Encode(backupHeading{Format: Format}))
		for _, t := range tables {
			t = q.asStored(t)
			q.fail(lines.Encode(backupHeading{Table: t.name, Columns: t.columnNames()}))
			row := t.newRow()
			q.each("SELECT "+strings.Join(t.columnNames(), ", ")+" FROM "+t.name, nil, row, func() {
				summary.count(t)
				fillNulls(row)
				q.fail(lines.Encode(row))
			})
		}
		return nil
	})
	if err != nil {
		return Summary{}, err
	}
	return summary, packed.Close()
}

// Restore puts a backup in the place of all that the database holds, whole or not
// at all. Nodes that are running follow it.
func (s *Store) Restore(ctx context.Context, r io.Reader, opts RestoreOptions) (summary Summary, err error) {
	backup, err := openBackup(r)
	if err != nil {
		return Summary{}, err
	}
	err = s.write(ctx, func(q *querier) error {
		q.allowBulk()
		q.exec(q.dialect.beforeSchema)
		if !q.hasTables() {
			q.createTables()
		}
		q.migrate()
		q.exec(q.dialect.beforeRestore)
		if err := q.checkName("the database", s.name); err != nil && !opts.Rename {
			return err
		}
		if !opts.Replace && q.one(`SELECT 1 FROM installation WHERE seq > 0 OR EXISTS (SELECT 1 FROM spaces)`, nil, new(int)) {
			return ErrNotEmpty
		}
		for _, t := range tables {
			if err := q.restoreTable(t, backup, &summary); err != nil || q.err != nil {
				return err
			}
		}
		if backup.line != nil || backup.Err() != nil {
			return backup.damaged()
		}
		if err := q.checkName("the backup", s.name); err != nil && !opts.Rename {
			return err
		}
		q.exec(`UPDATE installation SET name = $1`, s.name)
		q.readChanges(s.name, approvals.Position{}) // what no node could read is not committed
		q.exec(q.dialect.announce)
		return nil
	})
	return summary, err
}

func (q *querier) checkName(source, name string) error {
	var stored string
	if q.one(`SELECT name FROM installation`, nil, &stored) && stored != name {
		return fmt.Errorf("%w: %s is of the installation %.80q, not %q", ErrOtherName, source, stored, name)
	}
	return nil
}

func (q *querier) restoreTable(t table, backup *backupReader, summary *Summary) error {
	names := t.columnNames()
	var heading backupHeading
	if json.Unmarshal(backup.line, &heading) != nil || heading.Table != t.name || !t.startsWith(heading.Columns) {
		return backup.damaged()
	}
	rows := batch{insert: "INSERT INTO " + t.name + " (" + strings.Join(names, ", ") + ") VALUES %s"}
	defer rows.flush(q)

	q.exec("DELETE FROM " + t.name)
	for backup.advance(); bytes.HasPrefix(backup.line, []byte("[")) && q.err == nil; backup.advance() {
		row := t.newRow()
		// Decoding goes through the pointers, but sets one to nil for a null.
		decoded := slices.Clone(row)
		if json.Unmarshal(backup.line, &decoded) != nil || len(decoded) != len(heading.Columns) {
			return backup.damaged()
		}
		fillNulls(row)
		rows.add(q, len(backup.line), row...)
		summary.count(t)
	}
	return nil
}

// startsWith admits a backup from before a table grew. The columns that it lacks stay empty.
func (t table) startsWith(names []string) bool {
	return len(names) > 0 && len(names) <= len(t.columns) && slices.Equal(names, t.columnNames()[:len(names)])
}

type backupReader struct {
	*bufio.Scanner
	line   []byte // nil at the end
	number int
}

// openBackup returns a reader that is at the first table's heading.
func openBackup(r io.Reader) (*backupReader, error) {
	errNoBackup := errors.New("this is not a backup; give a file that `caddy widgets backup` wrote, as it wrote it")
	unpacked, err := gzip.NewReader(r)
	if err != nil {
		return nil, errNoBackup
	}
	backup := &backupReader{Scanner: bufio.NewScanner(unpacked)}
	backup.Buffer(nil, maxBackupLine)
	backup.advance()
	var heading backupHeading
	switch err := json.Unmarshal(backup.line, &heading); {
	case err != nil || heading.Format < Format:
		return nil, errNoBackup
	case heading.Format > Format:
		return nil, fmt.Errorf("the backup has format %d, and this build reads up to %d; upgrade it", heading.Format, Format)
	}
	backup.advance()
	return backup, nil
}

func (b *backupReader) advance() {
	b.line = nil
	b.number++
	if b.Scan() {
		b.line = b.Bytes()
	}
}

func (b *backupReader) damaged() error {
	return fmt.Errorf("the backup is damaged or cut short near line %d, and nothing was restored; copy it again, or use another", b.number)
}
