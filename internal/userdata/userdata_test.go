package userdata

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// TestMain fixes rapid's seed. Pass -rapid.seed=0 for a random one.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

// memory is a storage that counts its calls, and can fail one of them.
type memory struct {
	mu     sync.Mutex
	values map[string][]byte
	locks  map[string]bool
	calls  int
	moved  int // bytes

	failAt   int  // the number of a call
	failLate bool // after it has taken effect
}

func newMemory() *memory { return &memory{values: map[string][]byte{}, locks: map[string]bool{}} }

func (m *memory) do(call func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.calls++; m.calls != m.failAt {
		return call()
	}
	if m.failLate {
		_ = call()
	}
	return errors.New("injected")
}

func (m *memory) Load(_ context.Context, key string) (value []byte, err error) {
	err = m.do(func() error {
		if value = m.values[key]; value == nil {
			return fs.ErrNotExist
		}
		m.moved += len(value)
		return nil
	})
	return value, err
}

func (m *memory) Store(_ context.Context, key string, value []byte) error {
	return m.do(func() error { m.values[key], m.moved = value, m.moved+len(value); return nil })
}

func (m *memory) Delete(_ context.Context, key string) error {
	return m.do(func() error {
		maps.DeleteFunc(m.values, func(k string, _ []byte) bool { return k == key || strings.HasPrefix(k, key+"/") })
		return nil
	})
}

func (m *memory) List(_ context.Context, prefix string, _ bool) (keys []string, err error) {
	err = m.do(func() error {
		keys = slices.DeleteFunc(slices.Collect(maps.Keys(m.values)), func(k string) bool { return !strings.HasPrefix(k, prefix+"/") })
		keys = append(keys, prefix+"/123456") // as a temporary file shows
		return nil
	})
	return keys, err
}

func (m *memory) Lock(ctx context.Context, name string) error {
	for ctx.Err() == nil {
		m.mu.Lock()
		taken := m.locks[name]
		m.locks[name] = true
		m.mu.Unlock()
		if !taken {
			return nil
		}
		time.Sleep(100 * time.Microsecond)
	}
	return ctx.Err()
}

func (m *memory) Unlock(_ context.Context, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.locks, name)
	return nil
}

// node returns a user's data as one more process would see it.
func node(m *memory) Space { return New(m, "default").Space("acme.notes", 0, "user") }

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
	rapid.Check(t, func(t *rapid.T) {
		ctx, m, model := context.Background(), newMemory(), map[string]string{}
		nodes := []Space{node(m), node(m)}
		for range rapid.IntRange(1, 30).Draw(t, "writes") {
			key := rapid.SampledFrom(keys).Draw(t, "key")
			value := rapid.SampledFrom([]json.RawMessage{nil, []byte("null"), []byte(`{"a":[1]}`), text(100)}).Draw(t, "value")
			m.failAt, m.failLate = m.calls+rapid.IntRange(0, 12).Draw(t, "failAt"), rapid.Bool().Draw(t, "late")
			err := nodes[rapid.IntRange(0, 1).Draw(t, "node")].Set(ctx, key, value)
			m.failAt = 0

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
	})
}

func TestRefusedWriteChangesNothing(t *testing.T) {
	m := newMemory()
	s := node(m)
	for i := range 5 {
		must(t, s.Set(t.Context(), fmt.Sprint(i), text(MaxValueBytes-1)))
	}
	before := maps.Clone(m.values)
	for limit, err := range map[int]error{
		MaxBytes:      s.Set(t.Context(), "more", []byte("1")),
		MaxValueBytes: s.Set(t.Context(), "0", text(MaxValueBytes+1)),
		MaxKeyBytes:   s.Set(t.Context(), strings.Repeat("é", MaxKeyBytes/2+1), []byte("1")),
	} {
		if !isLimit(err, limit) {
			t.Errorf("got %v, want the limit of %d", err, limit)
		}
	}
	if !maps.EqualFunc(before, m.values, slices.Equal) {
		t.Error("storage has changed")
	}
	must(t, s.Set(t.Context(), "0", text(10)))
	must(t, s.Set(t.Context(), "more", []byte("1")))
}

func TestWriteCostsTheSameHoweverMuchIsStored(t *testing.T) {
	m := newMemory()
	s, costs := node(m), map[int][2]int{}
	for i := range MaxKeys {
		calls, moved := m.calls, m.moved
		must(t, s.Set(t.Context(), fmt.Sprintf("%05d", i), text(20)))
		costs[i] = [2]int{m.calls - calls, m.moved - moved}
	}
	if few, many := costs[50], costs[5000]; many[0] != few[0] || many[1] > few[1]*11/10 {
		t.Errorf("calls and bytes: %v with 50 keys, %v with 5,000", few, many)
	}
	if err := s.Set(t.Context(), "one more", []byte("1")); !isLimit(err, MaxKeys) {
		t.Errorf("got %v, want the limit on keys", err)
	}
}

func TestConcurrentWritersLoseNothingAndKeepTheQuota(t *testing.T) {
	m := newMemory()
	var accepted sync.Map
	var writers sync.WaitGroup
	for n := range 3 {
		s := node(m)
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
	if got, err := node(m).List(t.Context(), ""); err != nil || len(want) != 20 || !slices.Equal(got, want) {
		t.Errorf("stored %v, %v; accepted %v, and 20 fit", got, err, want)
	}
}

func TestSpacesShareNothing(t *testing.T) {
	m := newMemory()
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
	if must(t, store.Drop(t.Context(), "acme.note")); len(m.values) == 0 {
		t.Error("dropping one widget deleted another's data")
	}
	if must(t, store.Drop(t.Context(), "acme.notes")); len(m.values) > 0 {
		t.Errorf("left %v", m.values)
	}
}

func TestUnreadableDataIsNeverOverwritten(t *testing.T) {
	for _, record := range []string{"{", `{"format": 2}`} {
		m := newMemory()
		s := node(m)
		m.values[s.dir+"head.json"] = []byte(record)
		if err := s.Set(t.Context(), "key", []byte("1")); !errors.Is(err, approvals.ErrUnreadable) || string(m.values[s.dir+"head.json"]) != record {
			t.Errorf("%s: got %v", record, err)
		}
	}
}

func TestAtMostTenMessagesInAnyMinuteOnAllNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemory()
		burst := func() int {
			var sent atomic.Int32
			var senders sync.WaitGroup
			for range 2 * MaxMessages {
				senders.Go(func() {
					if err := node(m).CountMessage(t.Context()); err == nil {
						sent.Add(1)
					} else if !isLimit(err, MaxMessages) {
						t.Error(err)
					}
				})
			}
			senders.Wait()
			return int(sent.Load())
		}
		must(t, node(m).CountMessage(t.Context()))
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
