package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/internal/userdata"
)

func (b *Broker) spaceOf(c *call) userdata.Space {
	return b.Data.Space(c.ID, c.Generation, c.User, c.Session)
}

// storageParams are those of every storage call.
type storageParams struct {
	Key         json.RawMessage `json:"key"`
	Prefix      string          `json:"prefix"`
	Value       json.RawMessage `json:"value"`
	WithVersion bool            `json:"withVersion"`
	IfVersion   string          `json:"ifVersion"`
}

func (p storageParams) key() (key string, err error) {
	raw := p.Key
	if !bytes.HasPrefix(raw, []byte(`"`)) || json.Unmarshal(raw, &key) != nil {
		return "", invalidParams("key must be a string")
	}
	// Decoding turns half of a surrogate pair into U+FFFD, which would make two keys one.
	written := strings.ToLower(string(raw[:min(len(raw), 8*userdata.MaxKeyBytes)]))
	if len(key) <= userdata.MaxKeyBytes && strings.Count(key, "\ufffd") > strings.Count(written, `\ufffd`)+bytes.Count(raw, []byte("\ufffd")) {
		return "", invalidParams("key has half of a character; cut strings between code points")
	}
	return key, nil
}

// storageWrite serves a write that comes alone.
func (b *Broker) storageWrite(c *call) (any, error) {
	write, err := parseWrite(c.method, c.params)
	if err != nil {
		return nil, err
	}
	refusals, err := b.spaceOf(c).Write(c.Context(), userdata.Sender{}, []userdata.Write{write}, time.Now())
	if err != nil {
		return nil, err
	}
	return struct{}{}, refusals[0]
}

func parseWrite(method string, raw json.RawMessage) (write userdata.Write, err error) {
	if method != "storage.set" && method != "storage.delete" {
		return write, invalidParams("a write is storage.set or storage.delete, not %.80q", method)
	}
	var params storageParams
	if err := decodeParams(raw, &params); err != nil {
		return write, err
	}
	write.IfVersion = params.IfVersion
	if write.Key, err = params.key(); err != nil || method == "storage.delete" {
		return write, err
	}
	var compact bytes.Buffer
	if json.Compact(&compact, params.Value) != nil {
		return write, invalidParams("value is missing; give a JSON value, or call storage.delete")
	}
	write.Value = compact.Bytes()
	return write, nil
}

// storageRead serves a read that comes alone.
func (b *Broker) storageRead(c *call) (any, error) {
	result, err := readStorage(c.Context(), b.spaceOf(c), c.method, c.params)
	return result.fields, err
}

type readResult struct {
	fields map[string]any
	size   int // about that of its JSON
}

func readStorage(ctx context.Context, space userdata.Space, method string, raw json.RawMessage) (readResult, error) {
	var params storageParams
	if err := decodeParams(raw, &params); err != nil {
		return readResult{}, err
	}
	if method == "storage.get" {
		key, err := params.key()
		if err != nil {
			return readResult{}, err
		}
		value, err := space.Get(ctx, key)
		fields := map[string]any{"value": value}
		if params.WithVersion {
			fields["version"] = userdata.Version(value)
		}
		return readResult{fields, len(value)}, err
	}

	// Each key counts for the punctuation and the memory that it takes, too.
	const keyOverhead = 32
	size := 0
	switch method {
	case "storage.list":
		keys, err := space.List(ctx, params.Prefix)
		for _, key := range keys {
			size += len(key) + keyOverhead
		}
		return readResult{map[string]any{"keys": keys}, size}, err
	case "storage.entries":
		items, err := space.Entries(ctx, params.Prefix)
		entries := make([][2]any, len(items))
		for i, item := range items {
			entries[i] = [2]any{item.Key, item.Value}
			size += len(item.Key) + len(item.Value) + keyOverhead
		}
		return readResult{map[string]any{"entries": entries}, size}, err
	}
	return readResult{}, invalidParams("a read is storage.get, storage.list or storage.entries, not %.80q", method)
}
