package approvals

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"
)

// Action is what was done. The set is fixed, so it can label a metric.
type Action string

// The actions in the audit trail.
const (
	ActionInstall    Action = "install"
	ActionApprove    Action = "approve"
	ActionDecline    Action = "decline"
	ActionRevoke     Action = "revoke"
	ActionDisable    Action = "disable"
	ActionEnable     Action = "enable"
	ActionRemove     Action = "remove"
	ActionForgetKey  Action = "forget_key"
	ActionSeeCatalog Action = "see_catalog"
)

// Event is one line of the audit trail.
type Event struct {
	Seq    uint64    `json:"seq"` // from 1, with no gaps
	Time   time.Time `json:"time"`
	Who    string    `json:"who"`
	Action Action    `json:"action"`

	ID          ID          `json:"id,omitempty"`
	Version     string      `json:"version,omitempty"`
	Hash        Hash        `json:"hash,omitempty"`
	Fingerprint Fingerprint `json:"fingerprint,omitempty"`
	Publisher   string      `json:"publisher,omitempty"`
	Catalog     string      `json:"catalog,omitempty"`
}

// entry is an event together with its outcome. Reading the log applies no rule,
// so it gives the same result in every version and under every configuration.
type entry struct {
	header
	Event
	Record    Record    `json:"record,omitzero"`
	Pin       *Pin      `json:"pin,omitempty"`
	Generated time.Time `json:"generated,omitzero"`
}

// checkpoint saves a node that starts from reading the whole log.
type checkpoint struct {
	header
	decided
}

const checkpointEvery = 128

// head is an entry that has been written. A log that ends sooner has lost one.
type head struct {
	header
	Seq uint64 `json:"seq"`
}

func (l *Ledger) key(name string) string { return "widgets/" + l.opts.Name + "/" + name }

func (l *Ledger) entryKey(seq uint64) string { return l.key(fmt.Sprintf("log/%012d.json", seq)) }

func (l *Ledger) loadEntry(ctx context.Context, seq uint64) (e entry, err error) {
	if err = load(ctx, l.storage, l.entryKey(seq), &e); err == nil && (e.Seq != seq || !e.wellFormed()) {
		err = damaged(l.entryKey(seq))
	}
	return e, err
}

func (e *entry) wellFormed() bool {
	switch e.Action {
	case ActionInstall, ActionApprove, ActionDecline, ActionRevoke, ActionDisable, ActionEnable, ActionRemove:
		return e.Record.wellFormed(e.ID)
	case ActionForgetKey, ActionSeeCatalog:
		return e.ID == ""
	}
	return false
}

func (r Record) wellFormed(id ID) bool {
	_, err := ParseID(string(id))
	return err == nil && (!r.Approved || r.Last != nil) &&
		!slices.ContainsFunc(r.copies(), func(name string) bool { return !copyName.MatchString(name) })
}

// apply is for a draft.
func (s *Snapshot) apply(e *entry) {
	s.Seq = e.Seq
	switch e.Action {
	case ActionForgetKey:
		delete(s.Pins, e.Publisher)
		return
	case ActionSeeCatalog:
		s.Catalogs[e.Catalog] = e.Generated
		return
	}
	if before := s.Records[e.ID]; before.Approved && !s.Configures(before.Last.Version) {
		delete(s.keys, Version{ID: e.ID, Hash: before.Last.Hash})
	}
	if s.Records[e.ID] = e.Record; e.Record == (Record{}) {
		delete(s.Records, e.ID)
	}
	if e.Record.Approved {
		s.rememberKey(e.Record.Last.Version)
	}
	if e.Pin != nil {
		s.Pins[e.Pin.Publisher] = *e.Pin
	}
}

// catchUp returns from with the entries after it applied, or from itself if there are none.
func (l *Ledger) catchUp(ctx context.Context, from *Snapshot) (*Snapshot, error) {
	for s := from; ; {
		e, err := l.loadEntry(ctx, s.Seq+1)
		if errors.Is(err, fs.ErrNotExist) {
			return s, nil
		} else if err != nil {
			return nil, err
		}
		if s == from {
			s = from.draft()
		}
		s.apply(&e)
	}
}

func (l *Ledger) loadCheckpoint(ctx context.Context, secret []byte) (*Snapshot, error) {
	var saved checkpoint
	key := l.key("checkpoint.json")
	if err := load(ctx, l.storage, key, &saved); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for id, record := range saved.Records {
		if !record.wellFormed(id) {
			return nil, damaged(key)
		}
	}
	return newSnapshot(secret, l.opts.Configured, saved.decided), nil
}

// Audit returns up to limit events that came before the one numbered before,
// newest first. With before 0 it starts at the latest.
func (l *Ledger) Audit(ctx context.Context, before uint64, limit int) ([]Event, error) {
	s, err := l.sync(ctx)
	if err != nil {
		return nil, err
	}
	seq := s.Seq
	if before != 0 {
		seq = min(seq, before-1)
	}
	events := []Event{}
	for ; seq > 0 && len(events) < limit; seq-- {
		e, err := l.loadEntry(ctx, seq)
		if err != nil {
			return nil, err
		}
		events = append(events, e.Event)
	}
	return events, nil
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
