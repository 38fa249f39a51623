package store

import (
	"context"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// NoteSession records that a version has had a session under an approve line. The
// decisions do not show what a configuration approves, so a later process could not tell.
func (s *Store) NoteSession(ctx context.Context, v approvals.Version) error {
	noted := false
	err := s.run(ctx, func(q *querier) error {
		noted = q.one(`SELECT 1 FROM line_sessions WHERE widget = $1 AND hash = $2`, []any{v.ID, v.Hash}, new(int))
		return nil
	})
	if noted || err != nil {
		return err
	}
	return s.write(ctx, func(q *querier) error {
		q.noteSession(v)
		return nil
	})
}

func (q *querier) noteSession(v approvals.Version) {
	q.exec(`INSERT INTO line_sessions (widget, hash) VALUES ($1, $2) ON CONFLICT DO NOTHING`, v.ID, v.Hash)
}

// NotedSessions returns the versions that [Store.NoteSession] was given, with no signer.
func (s *Store) NotedSessions(ctx context.Context) (versions []approvals.Version, err error) {
	err = s.run(ctx, func(q *querier) error {
		var v approvals.Version
		q.each(`SELECT widget, hash FROM line_sessions`, nil, []any{&v.ID, &v.Hash}, func() { versions = append(versions, v) })
		return nil
	})
	return versions, err
}

// ForgetSession undoes [Store.NoteSession].
func (s *Store) ForgetSession(ctx context.Context, v approvals.Version) error {
	return s.write(ctx, func(q *querier) error {
		q.exec(`DELETE FROM line_sessions WHERE widget = $1 AND hash = $2`, v.ID, v.Hash)
		return nil
	})
}
