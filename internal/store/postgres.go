package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	postgresReaders = 6

	// A node has one decision and one group of users' writes under way at a time.
	postgresWriters = 2

	// pauseLimit is how long the server lets a silent node keep its locks. One of
	// a node's two writers may wait for the other, so others wait twice this at most.
	pauseLimit = 4 * time.Second

	listenRetry = 500 * time.Millisecond
	listenProbe = 30 * time.Second
)

// schemaOf gives each installation in a database tables of its own.
func schemaOf(name string) string {
	const longestIdentifier = 63
	schema := "widgets_" + name
	if len(schema) > longestIdentifier {
		sum := sha256.Sum256([]byte(name))
		schema = fmt.Sprintf("%.46s_%x", schema, sum[:8])
	}
	return schema
}

func openPostgres(config *pgx.ConnConfig, name string) *engine {
	schema := pgx.Identifier{schemaOf(name)}.Sanitize()
	sum := sha256.Sum256([]byte(schema))
	schemaLock := int64(binary.BigEndian.Uint32(sum[:]))

	// The server's own setting stands if it waits for the disk.
	setUp := fmt.Sprintf(`SET search_path = %s; SET idle_in_transaction_session_timeout = %d; SET lock_timeout = %d;
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`,
		schema, pauseLimit.Milliseconds(), statementTimeout.Milliseconds())
	pool := func(connections int) *sql.DB {
		db := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
			_, err := conn.Exec(ctx, setUp)
			return err
		}))
		db.SetMaxOpenConns(connections)
		db.SetMaxIdleConns(connections)
		return db
	}
	readers, writers := pool(postgresReaders), pool(postgresWriters)

	return &engine{
		readers: readers,
		writers: writers,
		dialect: dialect{
			// This reads the catalog as a table, since a lookup by name may be answered from a cache.
			hasSchema:    fmt.Sprintf(`SELECT count(*) > 0 FROM pg_tables WHERE schemaname = '%s' AND tablename = 'installation'`, schemaOf(name)),
			blobType:     "BYTEA",
			indexNames:   fmt.Sprintf(`SELECT indexname FROM pg_indexes WHERE schemaname = '%s'`, schemaOf(name)),
			countColumns: fmt.Sprintf(`SELECT count(*) FROM information_schema.columns WHERE table_schema = '%s' AND table_name = $1`, schemaOf(name)),
			// A role may own a schema that it has no right to create.
			beforeSchema: fmt.Sprintf(`SELECT pg_advisory_xact_lock(%d);
				DO $$ BEGIN IF to_regnamespace('%[2]s') IS NULL THEN CREATE SCHEMA %[2]s; END IF; END $$`, schemaLock, schema),
			beforeRestore: `LOCK TABLE installation, widget_usage IN EXCLUSIVE MODE`,
			beforeErase:   `LOCK TABLE widget_usage IN EXCLUSIVE MODE`,
			beforeBulk:    `SET LOCAL idle_in_transaction_session_timeout = '3min'`,
			announce:      `NOTIFY ` + schema,
			readOptions:   &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true},
			writeOptions:  &sql.TxOptions{Isolation: sql.LevelReadCommitted},
			isRemote:      true,
		},
		listen: func(ctx context.Context, news func()) {
			for ctx.Err() == nil {
				_ = listen(ctx, config, schema, news) // the poll reports a database that is out of reach
				select {
				case <-time.After(listenRetry):
				case <-ctx.Done():
				}
			}
		},
		close: func() {
			// Every commit is durable already, so a failure to close loses nothing.
			_ = readers.Close()
			_ = writers.Close()
		},
	}
}

// listen returns when its connection fails.
func listen(ctx context.Context, config *pgx.ConnConfig, channel string, news func()) error {
	connecting, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(connecting, config)
	if err != nil {
		return err
	}
	defer conn.Close(connecting)

	// Repeating LISTEN changes nothing, but shows a connection that has gone silent.
	for {
		asking, cancel := context.WithTimeout(ctx, statementTimeout)
		_, err := conn.Exec(asking, "LISTEN "+channel)
		cancel()
		if err != nil {
			return err
		}
		waiting, cancel := context.WithTimeout(ctx, listenProbe)
		for err == nil {
			news() // the first time, for what came before LISTEN
			_, err = conn.WaitForNotification(waiting)
		}
		cancel()
	}
}
