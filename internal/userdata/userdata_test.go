package userdata

import (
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
	"testing/synctest"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/storagetest"
)

// TestMain fixes rapid's seed. Pass -rapid.seed=0 for a random one.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

// over returns a user's data as one more process would see it.
func over(storage approvals.Storage) Space {
	return New(storage, "default").Space("acme.notes", 0, "user")
}

func text(size int) json.RawMessage { return json.RawMessage(`"` + strings.Repeat("a", size-2) + `"`) }

func must(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func isLimit(err error, limit int) bool {
	refusal, ok := errors.AsType[*LimitError](err)
	return ok && refusal.Limit == limit
}

func TestSpaceIsAMapWhoseFailedWritesAreWholeOrAbsent(t *testing.T) {
	keys := []string{"", "a", "A", "a/b", "../x", "k-", "\x00", "ключ", strings.Repeat("x", longestNamedKey), strings.Repeat("x", MaxKeyBytes)}
	check := func(t *rapid.T) {
		ctx, m, model := context.Background(), &storagetest.Link{Storage: storagetest.NewMemory()}, map[string]string{}
		nodes := []Space{over(m), over(m)}
		m.Storage.Set(nodes[0].dir+"items/123456", "") // as a temporary file shows
		for range rapid.IntRange(1, 30).Draw(t, "writes") {
			key := rapid.SampledFrom(keys).Draw(t, "key")
			value := rapid.SampledFrom([]json.RawMessage{nil, []byte("null"), []byte(`{"a":[1]}`), text(100)}).Draw(t, "value")
			call := rapid.IntRange(0, 12).Draw(t, "call")
			m.Inject(storagetest.Between(call, call, rapid.SampledFrom([]storagetest.Fault{storagetest.Fails, storagetest.FailsLate}).Draw(t, "fault")))
			err := nodes[rapid.IntRange(0, 1).Draw(t, "node")].Set(ctx, key, value)
			m.Inject(nil)

			got, getErr := nodes[0].Get(ctx, key)
			must(t, getErr)
			if string(got) != string(value) && (err == nil || string(got) != model[key]) {
				t.Fatalf("after writing %s (%v), %q has %s", value, err, key, got)
			}
			if model[key] = string(got); got == nil {
				delete(model, key)
			}
		}

		size := 0
		for _, key := range keys {
			if got, _ := nodes[1].Get(ctx, key); string(got) != model[key] {
				t.Fatalf("%q has %s, want %s", key, got, model[key])
			} else if got != nil {
				size += len(key) + len(got)
			}
		}
		if listed, err := nodes[1].List(ctx, ""); err != nil || !slices.Equal(listed, slices.Sorted(maps.Keys(model))) {
			t.Fatalf("listed %q, %v; want the keys of %q", listed, err, model)
		}
		var h head
		if must(t, nodes[0].load(ctx, nodes[0].dir+"head.json", &h)); h.Bytes != size || h.Keys != len(model) {
			t.Fatalf("counted %d bytes in %d keys, want %d in %d", h.Bytes, h.Keys, size, len(model))
		}
	}
	rapid.Check(t, func(t *rapid.T) { rapid.SyncTest(t, check) })
}

func TestRefusedWriteChangesNothing(t *testing.T) {
	m := storagetest.NewMemory()
	s := over(m)
	for i := range 5 {
		must(t, s.Set(t.Context(), fmt.Sprint(i), text(MaxValueBytes-1)))
	}
	before := m.Backup()
	for limit, err := range map[int]error{
		MaxBytes:      s.Set(t.Context(), "more", []byte("1")),
		MaxValueBytes: s.Set(t.Context(), "0", text(MaxValueBytes+1)),
		MaxKeyBytes:   s.Set(t.Context(), strings.Repeat("é", MaxKeyBytes/2+1), []byte("1")),
	} {
		if !isLimit(err, limit) {
			t.Errorf("got %v, want the limit of %d", err, limit)
		}
	}
	if !maps.Equal(before, m.Backup()) {
		t.Error("storage has changed")
	}
	must(t, s.Set(t.Context(), "0", text(10)))
	must(t, s.Set(t.Context(), "more", []byte("1")))
}

func TestWriteCostsTheSameHoweverMuchIsStored(t *testing.T) {
	m := &storagetest.Link{Storage: storagetest.NewMemory()}
	s, costs := over(m), map[int][2]int64{}
	for i := range MaxKeys {
		calls, moved := m.Calls.Load(), m.Moved.Load()
		must(t, s.Set(t.Context(), fmt.Sprintf("%05d", i), text(20)))
		costs[i] = [2]int64{m.Calls.Load() - calls, m.Moved.Load() - moved}
	}
	if few, many := costs[50], costs[5000]; many[0] != few[0] || many[1] > few[1]*11/10 {
		t.Errorf("calls and bytes: %v with 50 keys, %v with 5,000", few, many)
	}
	if err := s.Set(t.Context(), "one more", []byte("1")); !isLimit(err, MaxKeys) {
		t.Errorf("got %v, want the limit on keys", err)
	}
}

func TestConcurrentWritersLoseNothingAndKeepTheQuota(t *testing.T) {
	synctest.Test(t, checkConcurrentWriters)
}

func checkConcurrentWriters(t *testing.T) {
	m := storagetest.NewMemory()
	var accepted sync.Map
	var writers sync.WaitGroup
	for n := range 3 {
		s := over(m)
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
	if got, err := over(m).List(t.Context(), ""); err != nil || len(want) != 20 || !slices.Equal(got, want) {
		t.Errorf("stored %v, %v; accepted %v, and 20 fit", got, err, want)
	}
}

func TestSpacesShareNothing(t *testing.T) {
	m := storagetest.NewMemory()
	store := New(m, "default")
	must(t, store.Space("acme.notes", 0, "user").Set(t.Context(), "key", []byte("1")))
	for name, s := range map[string]Space{
		"user": store.Space("acme.notes", 0, "User"), "path": store.Space("acme.notes", 0, "x/../user"),
		"widget": store.Space("acme.note", 0, "user"), "life": store.Space("acme.notes", 7, "user"),
		"installation": New(m, "other").Space("acme.notes", 0, "user"),
	} {
		if got, err := s.Get(t.Context(), "key"); got != nil || err != nil {
			t.Errorf("another %s got %s, %v", name, got, err)
		}
	}
	if must(t, store.Drop(t.Context(), "acme.note")); len(m.Backup()) == 0 {
		t.Error("dropping one widget deleted another's data")
	}
	if must(t, store.Drop(t.Context(), "acme.notes")); len(m.Backup()) > 0 {
		t.Errorf("left %v", m.Backup())
	}
}

func TestUnreadableDataIsNeverOverwritten(t *testing.T) {
	for _, record := range []string{"{", `{"format": 2}`} {
		m := storagetest.NewMemory()
		s := over(m)
		m.Set(s.dir+"head.json", record)
		if err := s.Set(t.Context(), "key", []byte("1")); !errors.Is(err, approvals.ErrUnreadable) || m.Backup()[s.dir+"head.json"] != record {
			t.Errorf("%s: got %v", record, err)
		}
	}
}

func TestAtMostTenMessagesInAnyMinuteOnAllNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := storagetest.NewMemory()
		burst := func() int {
			var sent atomic.Int32
			var senders sync.WaitGroup
			for range 2 * MaxMessages {
				senders.Go(func() {
					if err := over(m).CountMessage(t.Context()); err == nil {
						sent.Add(1)
					} else if !isLimit(err, MaxMessages) {
						t.Error(err)
					}
				})
			}
			senders.Wait()
			return int(sent.Load())
		}
		must(t, over(m).CountMessage(t.Context()))
		for _, step := range []struct {
			after time.Duration
			want  int
		}{{40 * time.Second, 9}, {15 * time.Second, 0}, {10 * time.Second, 1}, {40 * time.Second, 9}} {
			time.Sleep(step.after)
			if got := burst(); got != step.want {
				t.Errorf("%s later, %d were sent, want %d", step.after, got, step.want)
			}
		}
	})
}

func FuzzAStoredRecordIsUsableOrRefused(f *testing.F) {
	f.Add(`{"format":1,"seq":2,"bytes":4,"keys":2,"last":{"format":1,"key":"a","value":1,"bytes":2}}`, `{"format":1,"key":"b","value":2,"bytes":2}`, "b")
	f.Add(`{"format":1,"seq":18446744073709551615}`, `{"format":2}`, "")
	f.Add(`{"format":1,"seq":1,"sent":["2026-01-02T00:00:00Z"]}`, "null", strings.Repeat("é", longestNamedKey))
	f.Fuzz(func(t *testing.T, head, item, key string) {
		if !utf8.ValidString(key) || len(key) > MaxKeyBytes {
			return // a call's key is neither
		}
		m := storagetest.NewMemory()
		s := over(m)
		m.Restore(map[string]string{s.dir + "head.json": head, s.dir + "messages.json": head, s.itemKey(key): item})
		_, _ = s.List(t.Context(), "")
		_ = s.CountMessage(t.Context())
		if value, _ := s.Get(t.Context(), key); value != nil && !json.Valid(value) {
			t.Fatalf("got %q", value)
		}
		before := m.Backup()
		if err := s.Set(t.Context(), key, []byte("7")); err != nil {
			if !maps.Equal(before, m.Backup()) {
				t.Fatalf("storage has changed, after %v", err)
			}
		} else if value, err := s.Get(t.Context(), key); string(value) != "7" {
			t.Fatalf("what was stored is now %q, %v", value, err)
		}
	})
}
