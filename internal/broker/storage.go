package broker

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/caddywidgets/caddy-widgets/internal/userdata"
)

func (b *Broker) spaceOf(c *call) userdata.Space { return b.Data.Space(c.ID, c.Generation, c.User) }

func readItem(c *call) (key string, value json.RawMessage, err error) {
	var params struct {
		Key   json.RawMessage `json:"key"`
		Value json.RawMessage `json:"value"`
	}
	if err := c.decode(&params); err != nil {
		return "", nil, err
	}
	if !bytes.HasPrefix(params.Key, []byte(`"`)) || json.Unmarshal(params.Key, &key) != nil {
		return "", nil, invalidParams("key must be a string")
	}
	// Decoding turns half of a surrogate pair into U+FFFD, which would make two keys one.
	written := strings.ToLower(string(params.Key[:min(len(params.Key), 8*userdata.MaxKeyBytes)]))
	if len(key) <= userdata.MaxKeyBytes && strings.Count(key, "\ufffd") > strings.Count(written, `\ufffd`)+bytes.Count(params.Key, []byte("\ufffd")) {
		return "", nil, invalidParams("key has half of a character; cut strings between code points")
	}
	return key, params.Value, nil
}

func (b *Broker) storageGet(c *call) (any, error) {
	key, _, err := readItem(c)
	if err != nil {
		return nil, err
	}
	value, err := b.spaceOf(c).Get(c.Context(), key)
	return map[string]json.RawMessage{"value": value}, err
}

func (b *Broker) storageSet(c *call) (any, error) {
	key, value, err := readItem(c)
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil {
		return nil, invalidParams("value is missing; give a JSON value, or call storage.delete")
	}
	return struct{}{}, b.spaceOf(c).Set(c.Context(), key, compact.Bytes())
}

func (b *Broker) storageDelete(c *call) (any, error) {
	key, _, err := readItem(c)
	if err != nil {
		return nil, err
	}
	return struct{}{}, b.spaceOf(c).Set(c.Context(), key, nil)
}

func (b *Broker) storageList(c *call) (any, error) {
	var params struct {
		Prefix string `json:"prefix"`
	}
	if err := c.decode(&params); err != nil {
		return nil, err
	}
	keys, err := b.spaceOf(c).List(c.Context(), params.Prefix)
	return map[string][]string{"keys": keys}, err
}
