package format1

import (
	"context"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/store"
)

var nameEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// item is a key and its value. With no value, the key is absent.
type item struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

// head has a space's latest write, which its items may not show yet, and its number of keys.
type head struct {
	Keys int  `json:"keys"`
	Last item `json:"last"`
}

// importData reads data/<id>/<generation>/<owner>/, and leaves out what a removal failed to delete.
func (s Source) importData(ctx context.Context, state approvals.Decided, target Target) error {
	if names, err := s.list(ctx, ""); err != nil {
		return err
	} else if state.Seq > 0 && !slices.Contains(names, "log") {
		return fmt.Errorf("%w: it lists no folders under %s; copy the keys to a file storage with caddy storage export and import", approvals.ErrStorage, s.key(""))
	}
	return s.walk(ctx, []string{"data"}, 3, func(folder []string) error {
		dir := strings.Join(folder, "/") + "/"
		if names, err := s.list(ctx, dir); err != nil || len(names) == 0 { // a stray file has none
			return err
		}
		space, ok := parseSpace([3]string(folder[1:]))
		if !ok || space.Generation > state.Removed[space.Widget] {
			return s.damaged(dir)
		} else if space.Generation < state.Removed[space.Widget] {
			return nil
		}
		values, err := s.loadValues(ctx, dir)
		if err != nil {
			return err
		}
		var messages struct{ Sent []time.Time }
		if _, err := s.loadRecord(ctx, dir+"messages.json", &messages); err != nil {
			return err
		}
		return target.AddSpace(space, values, messages.Sent)
	})
}

func parseSpace(folder [3]string) (_ store.Space, ok bool) {
	id, idErr := approvals.ParseID(folder[0])
	generation, generationErr := strconv.ParseUint(folder[1], 10, 63)
	owner, ownerErr := nameEncoding.DecodeString(folder[2])
	if idErr != nil || generationErr != nil || ownerErr != nil || len(owner) != len(store.Owner{}) {
		return store.Space{}, false
	}
	return store.Space{Widget: id, Generation: generation, Owner: store.Owner(owner)}, true
}

func (s Source) loadValues(ctx context.Context, dir string) (map[string][]byte, error) {
	items, err := s.list(ctx, dir+"items")
	if err != nil {
		return nil, err
	}
	items = slices.DeleteFunc(items, func(name string) bool { // temporary files
		return !strings.HasPrefix(name, "k-") && !strings.HasPrefix(name, "h-")
	})
	values := map[string][]byte{}
	put := func(found item) {
		values[found.Key] = found.Value
		if found.Value == nil {
			delete(values, found.Key)
		}
	}
	for _, name := range items {
		var found item
		if data, err := s.loadRecord(ctx, dir+"items/"+name, &found); err != nil {
			return nil, err
		} else if data == nil {
			return nil, s.missing(dir + "items/" + name)
		}
		put(found)
	}
	var h head
	if data, err := s.loadRecord(ctx, dir+"head.json", &h); err != nil {
		return nil, err
	} else if data != nil {
		put(h.Last)
	} else if len(items) > 0 {
		return nil, s.missing(dir + "head.json")
	}

	// More keys than were counted lose nothing: two writers could miscount.
	if len(values) < h.Keys {
		return nil, fmt.Errorf("%w: %s has %d keys, but its head.json counts %d; restore it from a backup, or lower that count to accept the loss",
			approvals.ErrUnreadable, s.key(dir), len(values), h.Keys)
	}
	return values, nil
}
