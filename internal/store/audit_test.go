package store_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

func oneOf[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func matches(q approvals.AuditQuery, e approvals.Event) bool {
	who := strings.ToLower(e.Who) + " ("
	return (q.ID == "" || q.ID == e.ID) && (q.Action == "" || q.Action == e.Action) && (q.Hash == "" || q.Hash == e.Hash) &&
		(q.Who == "" || strings.HasPrefix(who, strings.ToLower(q.Who)+" (")) &&
		!e.Time.Before(q.Since) && (q.Until.IsZero() || !e.Time.After(q.Until)) && e.Seq > q.After && (q.Before == 0 || e.Seq < q.Before)
}

func TestASearchOfTheAuditTrailFindsWhatReadingAllOfItWould(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		random, s := rand.New(rand.NewPCG(1, 2)), storetest.Connect(t, engine(t), "default")
		// The nodes' clocks differ, so the times are not in order.
		around := func(seq int) time.Time { return time.Unix(int64(1000+seq+random.IntN(40)), 0).UTC() }
		var trail []approvals.Event
		must(t, s.Create(ctx, make([]byte, store.SecretSize), func(f store.Filler) error {
			for seq := range 200 {
				trail = append(trail, approvals.Event{
					Seq: uint64(seq + 1), Time: around(seq), ID: oneOf(random, notes, clock, ""), Hash: oneOf[approvals.Hash](random, "a", "b"),
					Who:    oneOf(random, "ci", "ci2", "ada@example.com", "Ada@example.com (Ada (Dev))", "%"),
					Action: oneOf(random, approvals.ActionInstall, approvals.ActionRevoke), Reason: "Käse ' $1", ReplacedVersion: "1.0.0", ReplacedHash: "c", ReplacedKey: "d",
				})
				must(t, f.AddEvent(trail[seq]))
			}
			return nil
		}))
		slices.Reverse(trail)

		found := 0
		for range 200 {
			query, limit := approvals.AuditQuery{
				ID: oneOf(random, "", notes), Hash: oneOf[approvals.Hash](random, "", "", "a"), Action: oneOf(random, "", approvals.ActionRevoke),
				Who:   oneOf(random, "", "", "ci", "ADA@example.com", "%", "c", "\x00\xff"),
				Since: oneOf(random, time.Time{}, around(50)), Until: oneOf(random, time.Time{}, around(120)),
				After: oneOf[uint64](random, 0, 20), Before: oneOf[uint64](random, 0, 150),
			}, oneOf(random, 3, 500)
			want := slices.DeleteFunc(slices.Clone(trail), func(e approvals.Event) bool { return !matches(query, e) })
			got, err := s.Audit(ctx, query, limit)
			must(t, err)
			if diff := cmp.Diff(want[:min(limit, len(want))], got); diff != "" {
				t.Fatalf("%+v, -want +got:\n%s", query, diff)
			}
			found += len(got)
		}
		if found == 0 {
			t.Error("no search found anything")
		}
	})
}

func TestADatabaseFromBeforeATableGrewIsBackedUpRestoredAndGrown(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		database := engine(t)
		n := startNode(t, database)
		n.run(notes, 1)
		want := n.rows()
		shrink := func() {
			for _, statement := range []string{"DROP INDEX audit_by_seq_time", "ALTER TABLE audit DROP COLUMN replaced_key", "ALTER TABLE audit DROP COLUMN replaced_hash"} {
				storetest.Exec(t, database, statement)
			}
		}
		for name, complete := range map[string]func() error{
			"grown":    func() error { return n.Migrate(ctx) },
			"restored": func() error { return n.restore(n.backup(), true) },
		} {
			shrink() // which also fails if the index was not put back
			must(t, complete())
			if diff := cmp.Diff(want, n.rows()); diff != "" {
				t.Errorf("%s, -want +got:\n%s", name, diff)
			}
		}
		shrink()
	})
}

// In this trail, ci only uploads and reviewer only approves, over 1,000 widgets and 1,000,000 seconds.
func BenchmarkSearchOfAMillionEntries(b *testing.B) {
	const entries = 1_000_000
	for _, engine := range []struct {
		name string
		make storetest.Engine
	}{{"SQLite", storetest.SQLite}, {"PostgreSQL", storetest.Postgres}} {
		b.Run(engine.name, func(b *testing.B) {
			database := engine.make(b)
			s := storetest.Open(b, database)
			storetest.Exec(b, database, fmt.Sprintf(`WITH RECURSIVE numbers (n) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)
				INSERT INTO audit SELECT n, n * 1000, CASE n %% 2 WHEN 0 THEN 'ci' ELSE 'reviewer' END,
				CASE WHEN n = 7 THEN 'revoke' WHEN n %% 2 = 0 THEN 'install' ELSE 'approve' END,
				'acme.w' || (n / 2 %% 1000), '1.0.0', '%s', '', '', '', '', '', '', '' FROM numbers`, entries, strings.Repeat("0", 64)))
			if engine.name == "PostgreSQL" {
				storetest.Exec(b, database, "VACUUM ANALYZE audit") // as the server does by itself
			}
			for _, c := range []struct {
				name  string
				query approvals.AuditQuery
				want  int
			}{
				{"Latest", approvals.AuditQuery{}, 50},
				{"Widget", approvals.AuditQuery{ID: "acme.w5"}, 50},
				{"Who", approvals.AuditQuery{Who: "ci"}, 50},
				{"RareAction", approvals.AuditQuery{Action: approvals.ActionRevoke}, 1},
				{"AllThree", approvals.AuditQuery{ID: "acme.w5", Who: "ci", Action: approvals.ActionApprove}, 0},
				{"CommonButNeverTogether", approvals.AuditQuery{Who: "ci", Action: approvals.ActionApprove}, 0},
				{"LastSeconds", approvals.AuditQuery{Since: time.Unix(entries-9, 0)}, 10},
				{"FirstSeconds", approvals.AuditQuery{Until: time.Unix(10, 0)}, 10},
				{"FirstHalf", approvals.AuditQuery{Until: time.Unix(entries/2, 0)}, 50},
			} {
				b.Run(c.name, func(b *testing.B) {
					for b.Loop() {
						if got, err := s.Audit(ctx, c.query, 50); len(got) != c.want || err != nil {
							b.Fatalf("got %d entries, %v", len(got), err)
						}
					}
				})
			}
		})
	}
}
