package format1

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// entry is one decision. Each names the digest of the one before, and a receipt names that of the last.
type entry struct {
	approvals.Entry
	Previous string `json:"previous"`

	digest string
}

var numberedName = regexp.MustCompile(`^[0-9]{12}\.json$`)

func numbered(seq uint64) string { return fmt.Sprintf("%012d.json", seq) }

// loadEntry returns nil if the log ends before seq, and no receipt says otherwise.
func (s Source) loadEntry(ctx context.Context, seq uint64) (*entry, error) {
	e, name := new(entry), "log/"+numbered(seq)
	data, err := s.loadRecord(ctx, name, e)
	switch {
	case err != nil:
		return nil, err
	case data == nil:
		receipt, err := s.loadRecord(ctx, "receipts/"+numbered(seq), new(struct{}))
		if receipt != nil {
			err = s.missing(name)
		}
		return nil, err
	case e.Seq != seq:
		return nil, s.damaged(name)
	}
	e.digest = fmt.Sprintf("%x", sha256.Sum256(data))
	return e, nil
}

// replayLog returns the outcome of all entries, whose packages still name their zips.
func (s Source) replayLog(ctx context.Context, target Target) (state approvals.Decided, err error) {
	var lastDigest string
	uploaders := map[string]string{} // by zip
	for {
		e, err := s.loadEntry(ctx, state.Seq+1)
		if err != nil {
			return state, err
		} else if e == nil {
			return state, s.checkEnd(ctx, state.Seq, lastDigest)
		}
		if e.Previous != lastDigest {
			return state, s.damaged("log/" + numbered(max(state.Seq, 1)))
		}
		outcome, err := state.Outcome(e.Entry)
		if err != nil {
			return state, s.damaged("log/" + numbered(e.Seq))
		}
		for _, p := range e.Record.Kept() {
			if _, known := uploaders[p.Copy]; !known {
				uploaders[p.Copy] = uploaderIn(e.Event)
			}
			p.Uploader = uploaders[p.Copy]
		}
		state.Merge(outcome)
		lastDigest = e.digest
		if err := target.AddEvent(e.Event); err != nil {
			return state, err
		}
	}
}

// uploaderIn is for the event that first names a zip.
func uploaderIn(e approvals.Event) string {
	if e.Action == approvals.ActionInstall {
		return e.Who
	}
	return ""
}

// checkEnd refuses a log that has lost or replaced its last entries.
func (s Source) checkEnd(ctx context.Context, seq uint64, digest string) error {
	var receipt struct{ Digest string }
	if data, err := s.loadRecord(ctx, "receipts/"+numbered(seq), &receipt); err != nil {
		return err
	} else if data != nil && receipt.Digest != digest {
		return s.damaged("log/" + numbered(seq))
	}

	var checkpoint struct{ Seq uint64 }
	if _, err := s.loadRecord(ctx, "checkpoint.json", &checkpoint); err != nil {
		return err
	}
	hasLater := checkpoint.Seq > seq
	for _, folder := range []string{"log", "receipts"} {
		names, err := s.list(ctx, folder)
		if err != nil {
			return err
		}
		if folder == "log" && uint64(len(names)) < seq { // users' data is found only by listing
			return fmt.Errorf("%w: it lists fewer keys under %s than it holds; copy them to a file storage with caddy storage export and import", approvals.ErrStorage, s.key(folder))
		}
		for _, name := range names {
			hasLater = hasLater || numberedName.MatchString(name) && name > numbered(seq)
		}
	}
	if hasLater {
		return s.missing("log/" + numbered(seq+1))
	}
	return nil
}
