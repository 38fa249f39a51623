package broker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/internal/userdata"
)

func batchOf(params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"storage.batch","params":{` + params + `}}`
}

func TestABatchHasOnlyStorageCallsAndChecksEach(t *testing.T) {
	o := newOffline(t)
	body := batchOf(`"writer": "w", "writes": [
		{"number": 1, "method": "storage.set", "params": {"key": "a", "value": [1, 2]}},
		{"number": 2, "method": "storage.set", "params": {"key": "b"}},
		{"number": 3, "method": "storage.set", "params": {"key": "\ud83d", "value": 1}},
		{"number": 4, "method": "storage.delete", "params": {"key": "a", "ifVersion": "other"}},
		{"number": 5, "method": "agents.send", "params": {"agent": "a", "text": "b"}}
	], "reads": [
		{"method": "storage.entries"},
		{"method": "storage.get", "params": {"key": "` + strings.Repeat("k", userdata.MaxKeyBytes+1) + `"}},
		{"method": "storage.delete", "params": {"key": "a"}},
		{"method": "net.fetch", "params": {"url": "https://api.example/"}},
		{"method": "storage.batch"},
		{"method": "storage.list"}
	]`)
	if result := o.ask(t, o.bare, body); result != nil {
		t.Errorf("with no permission, a batch gave %s", result)
	}
	var answer map[string][]struct {
		Result json.RawMessage
		Error  rpcError
	}
	if err := json.Unmarshal(o.ask(t, o.granted, body), &answer); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, each := range append(answer["writes"], answer["reads"]...) {
		got = append(got, fmt.Sprintf("%d%s", each.Error.Code, string(each.Result)))
	}
	want := []string{"0{}", "-32602", "-32602", "1008", "-32602", `0{"entries":[["a",[1,2]]]}`, "1002", "-32602", "-32602", "-32602", `0{"keys":["a"]}`}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAMalformedOrOversizeBatchChangesNothing(t *testing.T) {
	o := newOffline(t)
	const set = `{"number": 1, "method": "storage.set", "params": {"key": "a", "value": 1}}`
	reads := func(count int) string {
		return `"reads": [` + strings.Repeat(`{"method": "storage.list"},`, count-1) + `{"method": "storage.list"}]`
	}
	for name, params := range map[string]string{
		"no writer":       `"writes": [` + set + `]`,
		"a long writer":   `"writer": "` + strings.Repeat("w", 37) + `", "writes": [` + set + `]`,
		"a number twice":  `"writer": "w", "writes": [` + set + `,` + set + `]`,
		"writes of text":  `"writer": "w", "writes": [` + set + `, "a"]`,
		"one read beyond": `"writer": "w", "writes": [` + set + `], ` + reads(userdata.MaxBatch+1),
	} {
		if result := o.ask(t, o.granted, batchOf(params)); result != nil {
			t.Errorf("%s gave %.100s", name, result)
		}
	}
	if result := o.ask(t, o.granted, batchOf(reads(userdata.MaxBatch))); strings.Count(string(result), `{"keys":[]}`) != userdata.MaxBatch {
		t.Errorf("a full batch gave %.100s", result)
	}
}

func FuzzABatchStoresExactlyTheWritesThatItAcknowledges(f *testing.F) {
	const set = `"method":"storage.set","params":{"key":"a","value":[1, "<"]}}`
	f.Add(`[{"number":1,` + set + `,{"number":2,"method":"storage.delete","params":{"key":"a"}}]`)
	f.Add(`[{"number":1,` + set + `,{"number":5,"method":"storage.set","params":{"key":"b\u0000","value":null,"ifVersion":"v"}}]`)
	f.Add(`[{"number":2,` + set + `,{"number":1,` + set + `]`)
	f.Add(`[{"number":1,"method":"storage.get","params":{"key":"a","value":1}},null]`)
	o, users := newOffline(f), 0
	f.Fuzz(func(t *testing.T, writes string) {
		if !json.Valid([]byte(writes)) {
			return
		}
		users++
		session, err := o.Gate.OpenSession(t.Context(), "acme.granted", fmt.Sprint(users))
		if err != nil {
			t.Fatal(err)
		}
		var sent []struct {
			Method string
			Params json.RawMessage
		}
		var answer struct{ Writes []struct{ Error *rpcError } }
		if result := o.ask(t, session.Token, batchOf(`"writer":"w","writes":`+writes)); result != nil {
			if json.Unmarshal([]byte(writes), &sent) != nil || json.Unmarshal(result, &answer) != nil || len(answer.Writes) != len(sent) {
				t.Fatalf("%q gave %s", writes, result)
			}
		}
		want := map[string]string{}
		for i, write := range sent {
			var params struct {
				Key   string
				Value json.RawMessage
			}
			var value bytes.Buffer
			switch {
			case answer.Writes[i].Error != nil:
			case json.Unmarshal(write.Params, &params) == nil && write.Method == "storage.delete":
				delete(want, params.Key)
			case json.Compact(&value, params.Value) == nil && write.Method == "storage.set":
				want[params.Key] = value.String()
			default:
				t.Fatalf("write %d of %q was acknowledged", i, writes)
			}
		}
		var stored struct{ Entries [][2]json.RawMessage }
		err = json.Unmarshal(o.ask(t, session.Token, `{"jsonrpc":"2.0","id":1,"method":"storage.entries"}`), &stored)
		got := map[string]string{}
		for _, entry := range stored.Entries {
			var key string
			err = errors.Join(err, json.Unmarshal(entry[0], &key))
			got[key] = string(entry[1])
		}
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Fatalf("%q: %v\n%s", writes, err, diff)
		}
	})
}
