package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// Files are written and deleted only in a decision's own transaction. So a crash
// leaves nothing half there, and nobody deletes a blob that another is about to share.

// Blob returns the bytes that are stored under a digest, unchecked. If there are
// none, the error matches both [approvals.ErrStorage] and fs.ErrNotExist.
func (s *Store) Blob(ctx context.Context, digest [sha256.Size]byte) (data []byte, err error) {
	err = s.run(ctx, func(q *querier) error {
		if !q.one(`SELECT data FROM blobs WHERE digest = $1`, []any{digest[:]}, &data) {
			q.fail(fmt.Errorf("blob %x: %w", digest, fs.ErrNotExist))
		}
		return nil
	})
	return data, err
}

// Versions returns the approved versions of a widget whose files are kept, the latest approval first.
func (s *Store) Versions(ctx context.Context, id approvals.ID) (kept []approvals.Package, err error) {
	err = s.run(ctx, func(q *querier) error {
		for _, text := range column[string](q, `SELECT package FROM versions WHERE widget = $1 ORDER BY seq DESC`, id) {
			var p approvals.Package
			if json.Unmarshal([]byte(text), &p) != nil {
				return damaged("a version of " + string(id))
			}
			kept = append(kept, p)
		}
		return nil
	})
	return kept, err
}

// addCopy returns an error of the content's own.
func (q *querier) addCopy(id approvals.ID, name string, content approvals.Content) error {
	q.exec(`INSERT INTO copies (widget, copy) VALUES ($1, $2) ON CONFLICT DO NOTHING`, id, name)
	for blob, err := range content {
		if err != nil || q.err != nil {
			return err
		}
		q.exec(`INSERT INTO copy_blobs (copy, digest) VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, blob.Digest[:])
		// Uploading a file again repairs it.
		q.exec(`INSERT INTO blobs (digest, data) VALUES ($1, $2)
			ON CONFLICT (digest) DO UPDATE SET data = excluded.data WHERE blobs.data <> excluded.data`, blob.Digest[:], notNull(blob.Data))
	}
	return nil
}

// notNull is for bytes that may be nil, which a driver would store as NULL.
func notNull(data []byte) []byte {
	if data == nil {
		return []byte{}
	}
	return data
}

func (q *querier) keepVersion(p *approvals.Package, seq uint64) {
	q.exec(`INSERT INTO versions (widget, copy, seq, package) VALUES ($1, $2, $3, $4)
		ON CONFLICT (widget, copy) DO UPDATE SET seq = $3, package = $4`, p.ID, p.Copy, seq, q.json(p))
	q.exec(`DELETE FROM versions WHERE widget = $1 AND seq NOT IN (SELECT seq FROM versions WHERE widget = $1 ORDER BY seq DESC LIMIT $2)`,
		p.ID, approvals.KeptVersions)
}

// deleteUnusedCopies keeps those of a widget's record and of its kept versions.
func (q *querier) deleteUnusedCopies(id approvals.ID, record approvals.Record) {
	for _, name := range column[string](q, `SELECT copy FROM copies WHERE widget = $1 AND copy NOT IN (SELECT copy FROM versions WHERE widget = $1)`, id) {
		if slices.ContainsFunc(record.Kept(), func(p *approvals.Package) bool { return p.Copy == name }) {
			continue
		}
		q.exec(`DELETE FROM blobs WHERE digest IN (SELECT digest FROM copy_blobs AS own WHERE copy = $1
			AND NOT EXISTS (SELECT 1 FROM copy_blobs WHERE digest = own.digest AND copy <> $1))`, name)
		q.exec(`DELETE FROM copy_blobs WHERE copy = $1`, name)
		q.exec(`DELETE FROM copies WHERE widget = $1 AND copy = $2`, id, name)
	}
}
