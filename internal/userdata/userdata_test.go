package userdata

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

// TestMain fixes rapid's seed. Pass -rapid.seed=0 for a random one.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "20")
	defer storetest.Stop()
	m.Run()
}

// node returns the data in a database as one more process would see it.
func node(t *testing.T, database string) Data {
	return Data{Store: storetest.Open(t, database), Quota: 1 << 30}
}

func (d Data) of(user string) Space { return d.Space("acme.notes", 0, user, approvals.Session{}) }

// Set makes one write that comes alone.
func (s Space) Set(ctx context.Context, key string, value json.RawMessage) error {
	refusals, err := s.Write(ctx, Sender{}, []Write{{Key: key, Value: value}}, time.Now())
	return cmp.Or(err, refusals[0])
}

func text(size int) json.RawMessage { return json.RawMessage(`"` + strings.Repeat("a", size-2) + `"`) }

func must(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func isLimit(err error, limit int64) bool {
	refusal, ok := errors.AsType[*LimitError](err)
	return ok && refusal.Limit == limit
}

func TestASpaceIsAMapThatLeavesNothingBehind(t *testing.T) {
	keys := []string{"", "a", "A", "a/b", "a%", "a_", "a\x00", "\x00", "ключ", "a\U0010ffff", "b", strings.Repeat("x", MaxKeyBytes)}
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		ctx, database := t.Context(), engine(t)
		nodes := []Space{node(t, database).of("user"), node(t, database).of("user")}
		empty := func() {
			for _, key := range keys {
				must(t, nodes[0].Set(ctx, key, nil))
			}
		}
		rapid.Check(t, func(t *rapid.T) {
			defer empty()
			model := map[string]string{}
			for range rapid.IntRange(1, 20).Draw(t, "writes") {
				key := rapid.SampledFrom(keys).Draw(t, "key")
				value := rapid.SampledFrom([]json.RawMessage{[]byte("null"), []byte(`{"a":["\u0000"]}`), text(100), nil}).Draw(t, "value")
				must(t, rapid.SampledFrom(nodes).Draw(t, "node").Set(ctx, key, value))
				if model[key] = string(value); value == nil {
					delete(model, key)
				}
			}
			for _, key := range keys {
				if got, err := nodes[1].Get(ctx, key); string(got) != model[key] || err != nil {
					t.Fatalf("%q has %s, %v; want %s", key, got, err, model[key])
				}
				want := slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(k string) bool { return !strings.HasPrefix(k, key) })
				if listed, err := nodes[1].List(ctx, key); err != nil || !slices.Equal(listed, want) {
					t.Fatalf("under %q are %q, %v; want %q", key, listed, err, want)
				}
			}
		})
		if left := storetest.Number(t, database, "SELECT (SELECT count(*) FROM spaces) + (SELECT count(*) FROM items) + cost FROM widget_usage"); left != 0 {
			t.Errorf("with every key deleted, rows and cost come to %d", left)
		}
	})
}

func TestARefusedWriteChangesNothing(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		s := node(t, engine(t)).of("user")
		for i := range 5 {
			must(t, s.Set(t.Context(), fmt.Sprint(i), text(MaxValueBytes-1)))
		}
		for limit, err := range map[int64]error{
			MaxBytes:      s.Set(t.Context(), "more", []byte("1")),
			MaxValueBytes: s.Set(t.Context(), "0", text(MaxValueBytes+1)),
			MaxKeyBytes:   s.Set(t.Context(), strings.Repeat("é", MaxKeyBytes/2+1), []byte("1")),
		} {
			if !isLimit(err, limit) {
				t.Errorf("got %v, want the limit of %d", err, limit)
			}
		}
		if keys, err := s.List(t.Context(), ""); len(keys) != 5 {
			t.Errorf("the keys are %q, %v", keys, err)
		}
		must(t, s.Set(t.Context(), "0", text(10)))
		must(t, s.Set(t.Context(), "more", []byte("1")))
	})
}

func TestOnlyGrowthIsRefused(t *testing.T) {
	d := Data{Quota: 1000}
	for limit, full := range map[int64]store.Usage{MaxKeys: {Keys: MaxKeys}, MaxBytes: {Bytes: MaxBytes}, d.Quota: {WidgetCost: d.Quota}} {
		over := store.Usage{Keys: full.Keys + 1, Bytes: full.Bytes + 1, WidgetCost: full.WidgetCost + 1}
		if !isLimit(d.explain(d.checkRoom(full, over)), limit) || d.checkRoom(store.Usage{}, full) != 0 || d.checkRoom(over, over) != 0 {
			t.Errorf("the limit of %d does not hold at %+v", limit, full)
		}
	}
}

// Each user stays far below their own limit, and the keys and values alone come to a few kilobytes.
func TestAWidgetsQuotaCountsWhatAKeyCosts(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		database := engine(t)
		d := node(t, database)
		d.Quota = 128 << 10
		diskUse := func() int64 {
			if strings.HasPrefix(database, "postgres://") {
				return storetest.Number(t, database, "SELECT pg_total_relation_size('items') + pg_total_relation_size('spaces')")
			}
			return storetest.Number(t, database, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
		}
		before := diskUse()
		var stored atomic.Int32
		var users sync.WaitGroup
		for user := range 20 {
			users.Go(func() {
				for key := 0; ; key++ {
					if err := d.of(fmt.Sprint(user)).Set(t.Context(), fmt.Sprint(key), []byte("1")); err != nil {
						if !isLimit(err, d.Quota) {
							t.Error(err)
						}
						return
					}
					stored.Add(1)
				}
			})
		}
		users.Wait()
		// PostgreSQL takes whole pages, and a few for each table's own books.
		if used := diskUse() - before; stored.Load() < 500 || used > 2*d.Quota {
			t.Errorf("%d keys took %d bytes of disk, under a quota of %d", stored.Load(), used, d.Quota)
		}
		must(t, d.Space("acme.other", 0, "0", approvals.Session{}).Set(t.Context(), "key", []byte("1")))
		must(t, d.of("0").Set(t.Context(), "0", []byte("2")))
		must(t, d.of("0").Set(t.Context(), "0", nil))
		must(t, d.of("0").Set(t.Context(), "x", []byte("1")))
	})
}

func TestConcurrentWritersLoseNothingAndKeepTheLimit(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		database := engine(t)
		var accepted sync.Map
		var writers sync.WaitGroup
		for n, s := range []Space{node(t, database).of("user"), node(t, database).of("user"), node(t, database).of("user")} {
			for i := range 12 {
				writers.Go(func() {
					key := fmt.Sprintf("%d-%02d", n, i)
					if err := s.Set(t.Context(), key, text(MaxBytes/20-len(key))); err == nil {
						accepted.Store(key, nil)
					} else if !isLimit(err, MaxBytes) {
						t.Error(err)
					}
				})
			}
		}
		writers.Wait()
		var want []string
		for key := range accepted.Range {
			want = append(want, key.(string))
		}
		slices.Sort(want)
		if got, err := node(t, database).of("user").List(t.Context(), ""); err != nil || len(want) != 20 || !slices.Equal(got, want) {
			t.Errorf("stored %v, %v; accepted %v, and 20 fit", got, err, want)
		}
	})
}

// Writes that arrive together share a transaction, in which each has to see the others.
func TestWritesOfOneKeyAtOnceAreCountedOnce(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		database := engine(t)
		d := node(t, database)
		var writers sync.WaitGroup
		for i := range 90 {
			writers.Go(func() {
				if err := d.of(fmt.Sprint(i%3)).Set(t.Context(), fmt.Sprint(i%2), []json.RawMessage{text(2 + i), text(2 + i), nil, text(9), text(5)}[i%5]); err != nil {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		const miscount = "SELECT (SELECT coalesce(sum(bytes + keys), 0) FROM spaces) - coalesce(sum(length(key) + length(value) + 1), 0) FROM items"
		if off := storetest.Number(t, database, miscount); off != 0 {
			t.Errorf("the totals are off by %d", off)
		}
	})
}

func TestSpacesShareNothing(t *testing.T) {
	d := node(t, storetest.SQLite(t))
	must(t, d.of("user").Set(t.Context(), "key", []byte("1")))
	for name, s := range map[string]Space{
		"user": d.of("User"), "path": d.of("x/../user"), "widget": d.Space("acme.note", 0, "user", approvals.Session{}), "generation": d.Space("acme.notes", 7, "user", approvals.Session{}),
	} {
		if got, err := s.Get(t.Context(), "key"); got != nil || err != nil {
			t.Errorf("another %s got %s, %v", name, got, err)
		}
	}
}

func TestADamagedValueIsNotPassedOn(t *testing.T) {
	database := storetest.SQLite(t)
	s := node(t, database).of("user")
	must(t, s.Set(t.Context(), "key", []byte("1")))
	storetest.Exec(t, database, "UPDATE items SET value = $1", []byte("{"))
	if got, err := s.Get(t.Context(), "key"); !errors.Is(err, approvals.ErrUnreadable) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAtMostTenMessagesInAnyMinuteOnAllNodes(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		database, now := engine(t), time.Now()
		nodes := []Space{node(t, database).of("user"), node(t, database).of("user")}
		must(t, nodes[0].CountMessage(t.Context(), now))
		for _, step := range []struct {
			after, wait time.Duration
			want        int32
		}{{40, 20, 9}, {15, 5, 0}, {10, 35, 1}, {40, 20, 9}} {
			now = now.Add(step.after * time.Second)
			var sent atomic.Int32
			var senders sync.WaitGroup
			for i := range 2 * MaxMessages {
				senders.Go(func() {
					err := nodes[i%2].CountMessage(t.Context(), now)
					if refusal, ok := errors.AsType[*LimitError](err); err == nil {
						sent.Add(1)
					} else if !ok || refusal.RetryAfter != step.wait*time.Second {
						t.Errorf("got %v, want to wait %d s", err, step.wait)
					}
				})
			}
			if senders.Wait(); sent.Load() != step.want {
				t.Errorf("%d s later, %d were sent, want %d", step.after, sent.Load(), step.want)
			}
		}
		must(t, nodes[0].UncountMessage(t.Context(), now))
		must(t, nodes[1].CountMessage(t.Context(), now))
	})
}
