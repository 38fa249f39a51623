package userdata

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

func (s Space) wantValue(t *testing.T, key, want string) {
	t.Helper()
	if got, err := s.Get(t.Context(), key); string(got) != want || err != nil {
		t.Errorf("%q has %.40s, %v; want %s", key, got, err, want)
	}
}

func (s Space) wantRefusals(t *testing.T, from Sender, now time.Time, writes []Write, want ...error) {
	t.Helper()
	if got, err := s.Write(t.Context(), from, writes, now); !reflect.DeepEqual(got, want) || err != nil {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestABatchDoesWhatItsWritesDoAloneHoweverOftenItArrives(t *testing.T) {
	keys := []string{"", "a", "b", "c", "d", "e", "f", "g", strings.Repeat("x", MaxKeyBytes+1)}
	values := []json.RawMessage{nil, []byte("1"), text(MaxValueBytes), text(MaxValueBytes), text(MaxValueBytes + 1)}
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		ctx, d, users := t.Context(), node(t, engine(t)), 0
		rapid.Check(t, func(t *rapid.T) {
			users++
			together, alone := d.of(fmt.Sprint("together", users)), d.of(fmt.Sprint("alone", users))
			var writes []Write
			var want []error
			for i := range rapid.IntRange(1, 8).Draw(t, "writes") {
				w := Write{Number: int64(i + 1), Key: keys[rapid.IntRange(0, len(keys)-1).Draw(t, "key")], Value: values[rapid.IntRange(0, len(values)-1).Draw(t, "value")]}
				writes, want = append(writes, w), append(want, alone.Set(ctx, w.Key, w.Value))
			}
			// A page that is being left sends again what is under way, with what follows it.
			part := rapid.IntRange(1, len(writes)).Draw(t, "part")
			for _, size := range rapid.Permutation([]int{part, len(writes), len(writes)}).Draw(t, "arrivals") {
				if got, err := together.Write(ctx, Sender{Writer: "w"}, writes[:size], time.Now()); !reflect.DeepEqual(got, want[:size]) || err != nil {
					t.Fatalf("got %v, %v; want %v", got, err, want[:size])
				}
			}
			got, err1 := together.Entries(ctx, "")
			wantEntries, err2 := alone.Entries(ctx, "")
			if must(t, errors.Join(err1, err2)); !reflect.DeepEqual(got, wantEntries) {
				t.Fatalf("the batch left %d entries, which differ from the %d of single writes", len(got), len(wantEntries))
			}
		})
	})
}

func TestAFullBatchIsStoredAndCounted(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		database := engine(t)
		s := node(t, database).of("user")
		for _, value := range []json.RawMessage{[]byte("1"), []byte("22"), nil} {
			writes := make([]Write, MaxBatch)
			for i := range writes {
				writes[i] = Write{Key: fmt.Sprintf("%03d", i), Value: value}
			}
			s.wantRefusals(t, Sender{}, time.Now(), writes, make([]error, MaxBatch)...)
			s.wantValue(t, "999", string(value))
			counted := storetest.Number(t, database, "SELECT coalesce(sum(bytes), 0) FROM spaces")
			if stored := storetest.Number(t, database, "SELECT coalesce(sum(length(key) + length(value)), 0) FROM items"); counted != stored {
				t.Errorf("%d bytes are counted, and %d stored", counted, stored)
			}
		}
	})
}

func TestARepeatedBatchUndoesNoLaterWriteAndKeepsItsRefusals(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		database, now := engine(t), time.Now()
		first, second := node(t, database).of("user"), node(t, database).of("user")
		writes := []Write{{Number: 1, Key: "a", Value: []byte("1"), IfVersion: Version(nil)}, {Number: 2, Key: "b", Value: []byte("1")}}
		for i := range 5 {
			writes = append(writes, Write{Number: int64(3 + i), Key: fmt.Sprint(i), Value: text(MaxValueBytes)})
		}
		want := []error{nil, nil, nil, nil, nil, nil, first.explain(tooManyBytes)}
		first.wantRefusals(t, Sender{Writer: "w"}, now, writes, want...)
		must(t, errors.Join(second.Set(t.Context(), "a", []byte("2")), second.Set(t.Context(), "b", []byte("2")), second.Set(t.Context(), "0", nil)))
		must(t, second.CountMessage(t.Context(), now)) // it shares a column with the receipts

		second.wantRefusals(t, Sender{"w", time.Second}, now, writes, want...)
		for key, value := range map[string]string{"a": "2", "b": "2", "4": ""} {
			first.wantValue(t, key, value)
		}
		// Without its writer's name, the same batch is applied again.
		second.wantRefusals(t, Sender{}, now, writes[:2], ErrConflict, nil)
		first.wantValue(t, "b", "1")
	})
}

func TestConditionalWritesOnSeveralNodesLoseNoCount(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		database := engine(t)
		var wg sync.WaitGroup
		for writer := range 3 {
			s := node(t, database).of("user")
			wg.Go(func() {
				for number, counted := int64(1), 0; counted < 10; number++ {
					value, err1 := s.Get(t.Context(), "count")
					count, _ := strconv.Atoi(string(value))
					writes := []Write{{Number: number, Key: "count", Value: fmt.Append(nil, count+1), IfVersion: Version(value)}}
					_, err2 := s.Write(t.Context(), Sender{Writer: fmt.Sprint(writer)}, writes, time.Now()) // this answer is lost
					refusals, err3 := s.Write(t.Context(), Sender{fmt.Sprint(writer), time.Second}, writes, time.Now())
					if err := errors.Join(err1, err2, err3); err != nil {
						t.Error(err)
						return
					}
					if refusals[0] == nil {
						counted++
					}
				}
			})
		}
		wg.Wait()
		node(t, database).of("user").wantValue(t, "count", "30")
	})
}

func TestARefusedConditionalWriteStopsThoseThatBuildOnIt(t *testing.T) {
	s := node(t, storetest.SQLite(t)).of("user")
	values := []json.RawMessage{[]byte("1"), []byte("2"), text(MaxValueBytes + 1), []byte("4")}
	var writes []Write
	for _, value := range values {
		writes = append(writes, Write{Key: "a", Value: value, IfVersion: Version(nil)})
	}
	s.wantRefusals(t, Sender{}, time.Now(), writes, nil, nil, s.explain(valueTooLarge), ErrConflict)
	s.wantValue(t, "a", "2")
}

func TestAnUpdateWhoseReceiptMayBeForgottenIsNotRepeated(t *testing.T) {
	database, now := storetest.SQLite(t), time.Now()
	s := node(t, database).of("user")
	update := []Write{{Number: 1, Key: "a", Value: []byte("1"), IfVersion: Version(nil)}}
	s.wantRefusals(t, Sender{Writer: "lost"}, now, update, nil)
	for i := range maxReceipts {
		s.wantRefusals(t, Sender{Writer: fmt.Sprint(i)}, now, []Write{{Number: 1, Key: "a"}}, nil)
	}
	s.wantRefusals(t, Sender{"lost", time.Second}, now, update, ErrInDoubt)
	s.wantValue(t, "a", "")

	// What was forgotten before a batch was first sent says nothing about it.
	s.wantRefusals(t, Sender{"later", time.Minute}, now.Add(2*receiptLife), update, nil)
	if size := storetest.Number(t, database, "SELECT length(receipts) FROM spaces"); size > 200 {
		t.Errorf("old receipts are kept, in %d bytes", size)
	}
}
