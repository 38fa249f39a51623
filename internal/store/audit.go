package store

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// auditIndexes give each search an index that is in the order of the trail and has
// all that it asks about. So the most that one costs is a pass over an index, and it
// reads only the rows that it returns.
var auditIndexes = []string{
	"seq, time",
	"action, seq, time",
	"who, seq, time, action",
	"widget, seq, time, action, who",
	"widget, action, seq",
	"publisher, seq",
}

const eventColumns = "seq, time, who, action, widget, version, hash, fingerprint, publisher, catalog, reason, replaced_version, replaced_hash, replaced_key"

// eventFields returns a pointer for each of eventColumns.
func eventFields(e *approvals.Event, milliseconds *int64) []any {
	return []any{
		&e.Seq, milliseconds, &e.Who, &e.Action, &e.ID, &e.Version, &e.Hash, &e.Fingerprint, &e.Publisher, &e.Catalog,
		&e.Reason, &e.ReplacedVersion, &e.ReplacedHash, &e.ReplacedKey,
	}
}

func (q *querier) addEvent(e approvals.Event) {
	fields := eventFields(&e, new(e.Time.UnixMilli()))
	q.exec("INSERT INTO audit ("+eventColumns+") VALUES "+placeholders(1, len(fields)), fields...)
}

// Audit implements [approvals.Store].
func (s *Store) Audit(ctx context.Context, query approvals.AuditQuery, limit int) (events []approvals.Event, err error) {
	err = s.run(ctx, func(q *querier) error {
		events = []approvals.Event{}
		var where conditions
		if query.Who != "" {
			names := q.namesOf(query.Who)
			if len(names) == 0 {
				return nil
			}
			where.add("who IN", names...)
		}
		where.addQuery(query)

		var (
			e  approvals.Event
			at int64
		)
		q.each(fmt.Sprintf("SELECT %s FROM audit WHERE seq IN (SELECT seq FROM audit WHERE %s ORDER BY seq DESC LIMIT %d) ORDER BY seq DESC",
			eventColumns, strings.Join(where.tests, " AND "), limit), where.args, eventFields(&e, &at), func() {
			e.Time = timeOf(at)
			events = append(events, e)
		})
		return nil
	})
	return events, err
}

// namesOf returns the names in the trail that [approvals.AuditQuery] takes for who.
// It steps through the index from each name to the next, so it reads one entry for each.
func (q *querier) namesOf(who string) (names []any) {
	for _, name := range column[string](q, `WITH RECURSIVE names (who) AS (
		SELECT min(who) FROM audit
		UNION ALL SELECT (SELECT min(who) FROM audit WHERE audit.who > names.who) FROM names WHERE who IS NOT NULL
	) SELECT who FROM names WHERE who IS NOT NULL`) {
		if short, _, _ := strings.Cut(name, " ("); strings.EqualFold(name, who) || strings.EqualFold(short, who) {
			names = append(names, name)
		}
	}
	return names
}

// conditions are the parts of a WHERE clause.
type conditions struct {
	tests []string
	args  []any
}

// add ends a test, such as "seq <", with its values.
func (c *conditions) add(test string, values ...any) {
	marks := make([]string, len(values))
	for i, value := range values {
		c.args = append(c.args, value)
		marks[i] = fmt.Sprint("$", len(c.args))
	}
	c.tests = append(c.tests, test+" ("+strings.Join(marks, ", ")+")")
}

func (c *conditions) addQuery(query approvals.AuditQuery) {
	if query.Before == 0 {
		query.Before = math.MaxInt64
	}
	c.add("seq <", min(query.Before, math.MaxInt64))
	for _, optional := range []struct {
		isSet bool
		test  string
		value any
	}{
		{query.After != 0, "seq >", min(query.After, math.MaxInt64)},
		{query.ID != "", "widget =", query.ID},
		{query.Hash != "", "hash =", query.Hash},
		{query.Publisher != "", "publisher =", query.Publisher},
		{query.Action != "", "action =", query.Action},
		{!query.Since.IsZero(), "time >=", query.Since.UnixMilli()},
		{!query.Until.IsZero(), "time <=", query.Until.UnixMilli()},
	} {
		if optional.isSet {
			c.add(optional.test, optional.value)
		}
	}
}
