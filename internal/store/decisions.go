package store

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// SecretSize is the length of an installation's secret.
const SecretSize = 32

// Read implements [approvals.Store].
func (s *Store) Read(ctx context.Context, since approvals.Position) (changes approvals.Changes, err error) {
	err = s.run(ctx, func(q *querier) error {
		// Nearly always nothing has changed, which one statement tells.
		q.checkInPlace()
		if changes = q.readPosition(s.name, since); !changes.Whole && changes.Seq == since.Seq {
			return nil
		}
		return q.transact(q.readers, q.dialect.readOptions, func(q *querier) error {
			changes = q.readChanges(s.name, since)
			return nil
		})
	})
	return changes, err
}

// Append implements [approvals.Store].
func (s *Store) Append(ctx context.Context, since approvals.Position, decide func(approvals.Changes) (*approvals.Decision, error)) error {
	return s.write(ctx, func(q *querier) error {
		q.exec(`UPDATE installation SET seq = seq`) // this locks the row
		changes := q.readChanges(s.name, since)
		if q.err != nil {
			return q.err
		}
		d, err := decide(changes)
		if d == nil || err != nil {
			return err
		}
		if d.Content != nil {
			if err := q.addCopy(d.Package.ID, d.Package.Copy, d.Content); err != nil {
				return err
			}
		}
		q.addEvent(d.Event)
		q.writeState(d.Outcome)
		switch d.Event.Action {
		case approvals.ActionApprove, approvals.ActionRollback:
			q.keepVersion(d.Package, d.Event.Seq)
		case approvals.ActionEraseUserData:
			d.Erasure.Keys = q.erase(OwnerOf(d.Erasure.User), d.Erasure.Publishers)
		case approvals.ActionRemove:
			q.exec(`DELETE FROM versions WHERE widget = $1`, d.Event.ID)
		}
		for id, record := range d.Outcome.Records {
			q.deleteUnusedCopies(id, record)
		}
		q.exec(q.dialect.announce)
		return nil
	})
}

func timeOf(milliseconds int64) time.Time { return time.UnixMilli(milliseconds).UTC() }

// readPosition returns where the installation stands, and whether since is of another history.
func (q *querier) readPosition(name string, since approvals.Position) (c approvals.Changes) {
	var (
		format     int
		storedName string
		at         int64
		hasEvent   bool
	)
	found := q.one(`SELECT format, name, secret, seq, time, EXISTS (SELECT 1 FROM audit WHERE seq = $1 AND time = $2) FROM installation`,
		[]any{since.Seq, since.Time.UnixMilli()}, &format, &storedName, &c.Secret, &c.Seq, &at, &hasEvent)
	switch {
	case format > Format:
		q.fail(fmt.Errorf("%w: the database has format %d, and this build reads up to %d; upgrade it", approvals.ErrUnreadable, format, Format))
	case !found || len(c.Secret) != SecretSize:
		q.fail(damaged("the table installation"))
	case storedName != name:
		q.fail(fmt.Errorf("%w: the database is that of the installation %.80q; give %q a file of its own", approvals.ErrUnreadable, storedName, name))
	}
	c.Time = timeOf(at)
	c.Whole = !bytes.Equal(c.Secret, since.Secret) || since.Seq > 0 && !hasEvent
	return c
}

func (q *querier) readChanges(name string, since approvals.Position) approvals.Changes {
	c := q.readPosition(name, since)
	if c.Whole {
		since.Seq = 0
	} else if c.Seq == since.Seq {
		return c
	}
	c.Records = changed[approvals.ID, approvals.Record](q, `SELECT widget, record FROM widgets WHERE seq > $1`, since.Seq)
	for id, record := range c.Records {
		if record.Check(id) != nil {
			q.fail(damaged(fmt.Sprintf("the record of %.80q", id)))
		}
	}
	c.Changed = changed[approvals.ID, uint64](q, `SELECT widget, seq FROM widgets WHERE seq > $1`, since.Seq)
	c.Pins = changed[string, approvals.Pin](q, `SELECT publisher, pin FROM publishers WHERE seq > $1`, since.Seq)
	c.Catalogs = changed[string, time.Time](q, `SELECT url, generated FROM catalogs WHERE seq > $1`, since.Seq)
	c.SignedOut = changed[string, uint64](q, `SELECT who, seq FROM sign_outs WHERE seq > $1`, since.Seq)
	c.Removed = changed[approvals.ID, uint64](q, `SELECT widget, generation FROM widget_usage WHERE generation > $1`, since.Seq)

	var (
		subject string
		seq     uint64
		at      int64
	)
	c.Ended = map[string]approvals.Ending{}
	q.each(`SELECT subject, seq, time FROM endings WHERE seq > $1`, []any{since.Seq}, []any{&subject, &seq, &at}, func() {
		c.Ended[subject] = approvals.Ending{Seq: seq, Time: timeOf(at)}
	})
	return c
}

// changed reads rows of a name and a JSON value. A number is one too.
func changed[K ~string, V any](q *querier, query string, since uint64) map[K]V {
	var (
		name K
		text string
	)
	values := map[K]V{}
	q.each(query, []any{since}, []any{&name, &text}, func() {
		var value V
		if json.Unmarshal([]byte(text), &value) != nil {
			q.fail(damaged(fmt.Sprintf("the record of %.80q", name)))
		}
		values[name] = value
	})
	return values
}

func (q *querier) json(value any) string {
	text, err := json.Marshal(value)
	q.fail(err)
	return string(text)
}

// writeState stores the outcome of a decision, or all that an import has read.
func (q *querier) writeState(s approvals.Decided) {
	q.exec(`UPDATE installation SET seq = $1, time = $2`, s.Seq, s.Time.UnixMilli())
	for id, record := range s.Records {
		q.exec(`INSERT INTO widgets (widget, seq, record) VALUES ($1, $2, $3)
			ON CONFLICT (widget) DO UPDATE SET seq = $2, record = $3`, id, s.Seq, q.json(record))
	}
	for publisher, pin := range s.Pins {
		q.exec(`INSERT INTO publishers (publisher, seq, pin) VALUES ($1, $2, $3)
			ON CONFLICT (publisher) DO UPDATE SET seq = $2, pin = $3`, publisher, s.Seq, q.json(pin))
	}
	for url, generated := range s.Catalogs {
		q.exec(`INSERT INTO catalogs (url, seq, generated) VALUES ($1, $2, $3)
			ON CONFLICT (url) DO UPDATE SET seq = $2, generated = $3`, url, s.Seq, q.json(generated))
	}
	for who, seq := range s.SignedOut {
		q.exec(`INSERT INTO sign_outs (who, seq) VALUES ($1, $2) ON CONFLICT (who) DO UPDATE SET seq = $2`, who, seq)
	}
	for id, seq := range s.Removed {
		q.exec(`INSERT INTO widget_usage (widget, generation, cost) VALUES ($1, $2, 0)
			ON CONFLICT (widget) DO UPDATE SET generation = $2, cost = 0`, id, seq)
	}
	for subject, end := range s.Ended {
		q.exec(`INSERT INTO endings (subject, seq, time) VALUES ($1, $2, $3)
			ON CONFLICT (subject) DO UPDATE SET seq = $2, time = $3`, subject, end.Seq, end.Time.UnixMilli())
	}
	q.exec(`DELETE FROM endings WHERE time < $1`, s.Time.Add(-approvals.EndingRetention).UnixMilli())
}

var _ approvals.Store = (*Store)(nil)
