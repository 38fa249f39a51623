// Package pgstorage keeps Caddy's storage in PostgreSQL. It is for tests, where
// it stands in for the storage plugin of a real cluster.
//
//	storage test_postgres <connection string>
//
// It expects this table:
//
//	CREATE TABLE storage (key text PRIMARY KEY, value bytea NOT NULL, modified timestamptz NOT NULL)
package pgstorage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/caddyserver/certmagic"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

func init() { caddy.RegisterModule(new(Storage)) }

// Storage is a certmagic.Storage in one table.
type Storage struct {
	Connection string `json:"connection"`

	pool  *pgxpool.Pool
	locks sync.Map // name to the *pgx.Conn that holds it
}

// CaddyModule returns the Caddy module information.
func (*Storage) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "caddy.storage.test_postgres", New: func() caddy.Module { return new(Storage) }}
}

// UnmarshalCaddyfile reads the connection string.
func (s *Storage) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	if !d.Next() || !d.AllArgs(&s.Connection) {
		return d.ArgErr()
	}
	return nil
}

// Provision does not connect, so Caddy starts while PostgreSQL is down.
func (s *Storage) Provision(caddy.Context) (err error) {
	s.pool, err = pgxpool.New(context.Background(), s.Connection)
	return err
}

// Cleanup closes the connections.
func (s *Storage) Cleanup() error {
	if s.pool != nil {
		go s.pool.Close() // it waits for queries that may hang
	}
	return nil
}

// CertMagicStorage returns s.
func (s *Storage) CertMagicStorage() (certmagic.Storage, error) { return s, nil }

// Store replaces a value.
func (s *Storage) Store(ctx context.Context, key string, value []byte) error {
	_, err := s.pool.Exec(ctx, `INSERT INTO storage VALUES ($1, $2, now()) ON CONFLICT (key) DO UPDATE SET value = $2, modified = now()`, key, value)
	return err
}

// Load returns a value.
func (s *Storage) Load(ctx context.Context, key string) (value []byte, err error) {
	err = s.pool.QueryRow(ctx, `SELECT value FROM storage WHERE key = $1`, key).Scan(&value)
	return value, notExist(err)
}

// Delete deletes a key and all that are under it.
func (s *Storage) Delete(ctx context.Context, key string) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM storage WHERE key = $1 OR starts_with(key, $1 || '/')`, key)
	return err
}

// Exists reports whether Stat succeeds.
func (s *Storage) Exists(ctx context.Context, key string) bool {
	_, err := s.Stat(ctx, key)
	return err == nil
}

// Stat describes a key, which may be a prefix of others.
func (s *Storage) Stat(ctx context.Context, key string) (certmagic.KeyInfo, error) {
	info := certmagic.KeyInfo{Key: key}
	err := s.pool.QueryRow(ctx, `SELECT modified, length(value), key = $1 FROM storage WHERE key = $1 OR starts_with(key, $1 || '/') LIMIT 1`, key).
		Scan(&info.Modified, &info.Size, &info.IsTerminal)
	return info, notExist(err)
}

// List returns the keys under a prefix.
func (s *Storage) List(ctx context.Context, prefix string, recursive bool) ([]string, error) {
	rows, err := s.pool.Query(ctx, `SELECT DISTINCT CASE WHEN $2 THEN key ELSE $1 || split_part(substr(key, length($1) + 1), '/', 1) END
		FROM storage WHERE starts_with(key, $1)`, prefix+"/", recursive)
	if err != nil {
		return nil, err
	}
	keys, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err == nil && len(keys) == 0 {
		err = fs.ErrNotExist
	}
	return keys, err
}

// Lock takes an advisory lock on a connection of its own, so it ends with the process.
func (s *Storage) Lock(ctx context.Context, name string) error {
	conn, err := pgx.Connect(ctx, s.Connection)
	if err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock(hashtextextended($1, 0))`, name); err != nil {
		return errors.Join(err, conn.Close(ctx))
	}
	s.locks.Store(name, conn)
	return nil
}

// Unlock closes the connection that holds the lock.
func (s *Storage) Unlock(ctx context.Context, name string) error {
	conn, held := s.locks.LoadAndDelete(name)
	if !held {
		return fmt.Errorf("the lock %s is not held", name)
	}
	return conn.(*pgx.Conn).Close(ctx)
}

func notExist(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return fs.ErrNotExist
	}
	return err
}

// Interface guards
var (
	_ caddy.StorageConverter = (*Storage)(nil)
	_ caddy.Provisioner      = (*Storage)(nil)
	_ caddy.CleanerUpper     = (*Storage)(nil)
	_ caddyfile.Unmarshaler  = (*Storage)(nil)
)
