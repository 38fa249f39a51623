package store

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Location is a SQLite file or a PostgreSQL database. The zero value is neither.
type Location struct {
	path     string
	postgres *pgx.ConnConfig
}

const maxLocationBytes = 4096

// notAPath matches what is meant for some other database, and may hold a password.
var notAPath = regexp.MustCompile(`(?i)://|^\s*(postgres|postgresql|sqlite3?|file):|^:memory:$|(^|\s)(host|user|password|dbname)\s*=|:.*@`)

// ParseLocation reads a postgres:// URL or a path. It opens no database, and its
// errors never repeat the text, which may hold a password.
func ParseLocation(text string) (Location, error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")) // it may come from a file
	scheme, rest, _ := strings.Cut(text, "://")
	switch scheme = strings.ToLower(scheme); {
	case len(text) > maxLocationBytes:
		return Location{}, fmt.Errorf("database is over %d bytes; write only its URL or path", maxLocationBytes)
	case rest != "" && (scheme == "postgres" || scheme == "postgresql"):
		return parsePostgres(rest)
	case text == "" || notAPath.MatchString(text) || strings.ContainsAny(text, "\x00\n"):
		return Location{}, errors.New("database is not understood; write postgres://user@host/name, or the path of a SQLite file")
	}
	return FileLocation(text)
}

// FileLocation returns the location of a SQLite file.
func FileLocation(path string) (Location, error) {
	path, err := filepath.Abs(path)
	return Location{path: path}, err
}

func parsePostgres(rest string) (Location, error) {
	// A password with a bare @ / ? or # would end up in the name of the host or the database.
	end := strings.IndexAny(rest, "/?#")
	if _, err := url.Parse("postgres://" + rest); err != nil || strings.Count(rest, "@") > 1 || end >= 0 && strings.Contains(rest[end:], "@") {
		return Location{}, errors.New("database is not a valid URL; write postgres://user:password@host/name, with punctuation in the user and password percent-encoded")
	}
	config, err := pgx.ParseConfig("postgres://" + rest)
	if err != nil {
		// Only the outer error quotes the URL.
		if cause := errors.Unwrap(err); cause != nil {
			return Location{}, fmt.Errorf("database: %w; check the URL's parameters", cause)
		}
		return Location{}, errors.New("database has a parameter that PostgreSQL's driver refuses; check the URL's parameters")
	}
	return Location{postgres: config}, nil
}

// IsZero reports whether l names no database.
func (l Location) IsZero() bool { return l == Location{} }

// IsFile reports whether l is a SQLite file.
func (l Location) IsFile() bool { return l.path != "" }

// Files returns the absolute paths of all that SQLite keeps at l, none of which may be served.
func (l Location) Files() []string {
	if !l.IsFile() {
		return nil
	}
	return []string{l.path, l.path + "-wal", l.path + "-shm", l.path + "-journal", l.path + lockSuffix}
}

// HasPassword reports whether text, before its placeholders are replaced, has a password in the clear.
func HasPassword(text string) bool { return clearPassword.MatchString(text) }

var clearPassword = regexp.MustCompile(`://[^/@:]*:[^{}@]+@|[?&]password=[^{]`)

// String names the database with no user or password.
func (l Location) String() string {
	if l.postgres == nil {
		return l.path
	}
	return "postgres://" + net.JoinHostPort(l.postgres.Host, strconv.Itoa(int(l.postgres.Port))) + "/" + l.postgres.Database
}

// Identity is equal for two locations that connect in the same way. It may hold a password.
func (l Location) Identity() string {
	if l.postgres == nil {
		return l.path
	}
	return l.postgres.ConnString()
}
