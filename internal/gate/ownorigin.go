package gate

import (
	"context"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"strconv"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
)

// The label of a widget's own origin is two MACs in hex. The first is of the widget
// and the user. The second is of the widget alone, and is masked with a MAC of the
// first. So the server can tell the widget from a label, and nobody else can tell
// that two labels have the widget or the user in common.
//
// Browsers keep a widget's storage under its label, so this must never change.
const (
	userTagDigits  = 32
	widgetTagBytes = 12
)

type widgetTag [widgetTagBytes]byte

func tagFrom(digits string) (tag widgetTag, ok bool) {
	_, err := hex.Decode(tag[:], []byte(digits[:2*widgetTagBytes]))
	return tag, err == nil
}

// tagOf changes when the widget is removed, so that the next one of that id finds nothing stored.
func tagOf(id approvals.ID, snapshot *approvals.Snapshot) widgetTag {
	tag, _ := tagFrom(snapshot.Sign("widget-origin-v1", string(id), strconv.FormatUint(snapshot.Generation(id), 10)))
	return tag
}

// masked undoes itself.
func (t widgetTag) masked(userTag string, snapshot *approvals.Snapshot) widgetTag {
	mask, _ := tagFrom(snapshot.Sign("widget-origin-mask-v1", userTag))
	subtle.XORBytes(t[:], t[:], mask[:])
	return t
}

func ownLabel(id approvals.ID, user string, snapshot *approvals.Snapshot) string {
	tag := tagOf(id, snapshot)
	userTag := snapshot.Sign("widget-origin-user-v1", hex.EncodeToString(tag[:]), user)
	tag = tag.masked(userTag, snapshot)
	return userTag + hex.EncodeToString(tag[:])
}

// WidgetAt returns the widget whose own origin, for some user, has this label.
func (g *Gate) WidgetAt(label string) (id approvals.ID, ok bool) {
	if g.OwnOrigin == nil || len(label) != userTagDigits+2*widgetTagBytes {
		return "", false
	}
	index := g.labelIndex()
	tag, ok := tagFrom(label[userTagDigits:])
	if !ok || index.of == nil {
		return "", false
	}
	id, ok = index.widgets[tag.masked(label[:userTagDigits], index.of)]
	return id, ok
}

// LatestFile is [Gate.File] for an address that names no version. It takes the file from
// the version that runs or, if that lacks it, from one whose sessions are finishing.
func (g *Gate) LatestFile(ctx context.Context, id approvals.ID, path string, form Form) (Address, *filecache.Body, string, error) {
	a, err := g.Running(id)
	if errors.Is(err, ErrNotFound) { // it has an origin, so it once was approved
		err = ErrRevoked
	}
	if err != nil {
		return a, nil, "", err
	}
	a.File = path
	body, file, err := g.File(ctx, a, form)
	if snapshot, stale := g.ledger.Snapshot(); errors.Is(err, ErrNotFound) && stale == nil {
		for p := range snapshot.Finishing(id) {
			a = addressOf(p.Version, snapshot)
			a.File = path
			if body, file, err = g.File(ctx, a, form); !errors.Is(err, ErrNotFound) {
				break
			}
		}
	}
	return a, body, file, err
}
