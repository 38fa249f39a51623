package approvals

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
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
	ActionSignOut    Action = "sign_out"

	// ActionWithdraw notes that a new configuration no longer approves a version.
	ActionWithdraw Action = "withdraw"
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
	Header
	Event
	Record    Record    `json:"record,omitzero"`
	Pin       *Pin      `json:"pin,omitempty"`
	Generated time.Time `json:"generated,omitzero"`

	// Previous is the digest of the entry before, so two histories cannot be mixed.
	Previous string `json:"previous,omitempty"`

	digest string // of its bytes in storage
}

// checkpoint saves a node that starts from reading the whole log.
type checkpoint struct {
	Header
	decided
}

const checkpointEvery = 128

func (l *Ledger) key(name string) string { return "widgets/" + l.opts.Name + "/" + name }

func (l *Ledger) entryKey(seq uint64) string { return l.key(fmt.Sprintf("log/%012d.json", seq)) }

func (l *Ledger) loadEntry(ctx context.Context, seq uint64) (*entry, error) {
	data, err := get(ctx, l.storage, callTimeout, l.entryKey(seq))
	if err != nil {
		return nil, err
	}
	return l.decodeEntry(seq, data)
}

func (l *Ledger) decodeEntry(seq uint64, data []byte) (*entry, error) {
	e := &entry{digest: digestOf(data)}
	if err := decode(l.entryKey(seq), data, e); err != nil {
		return nil, err
	}
	if e.Seq != seq || !e.wellFormed() {
		return nil, damaged(l.entryKey(seq))
	}
	return e, nil
}

func (e *entry) wellFormed() bool {
	switch e.Action {
	case ActionInstall, ActionApprove, ActionDecline, ActionRevoke, ActionDisable, ActionEnable, ActionRemove, ActionWithdraw:
		return e.Record.wellFormed(e.ID)
	case ActionForgetKey, ActionSeeCatalog, ActionSignOut:
		return e.ID == ""
	}
	return false
}

func (r Record) wellFormed(id ID) bool {
	for _, p := range r.kept() {
		if v, err := ParseVersion(string(id), string(p.Hash), string(p.Fingerprint)); err != nil || v != p.Version || !copyName.MatchString(p.Copy) {
			return false
		}
	}
	_, err := ParseID(string(id))
	return err == nil && (!r.Approved || r.Last != nil)
}

// apply is for a draft.
func (s *Snapshot) apply(e *entry) {
	s.state.Seq, s.state.Digest = e.Seq, e.digest
	switch e.Action {
	case ActionForgetKey:
		delete(s.state.Pins, e.Publisher)
		return
	case ActionSeeCatalog:
		s.state.Catalogs[e.Catalog] = e.Generated
		return
	case ActionSignOut:
		s.state.SignedOut[e.Who] = e.Seq
		return
	}
	s.endSessions(e)
	if before := s.state.Records[e.ID]; before.Approved && !s.Configures(before.Last.Version) {
		delete(s.keys, before.Last.files())
	}
	if s.state.Records[e.ID] = e.Record; e.Record == (Record{}) {
		delete(s.state.Records, e.ID)
	}
	if e.Record.Approved {
		s.rememberKey(e.Record.Last.Version)
	}
	if e.Pin != nil {
		s.state.Pins[e.Pin.Publisher] = *e.Pin
	}
}

// loadCheckpoint returns the state before any decision if there is no checkpoint.
func (l *Ledger) loadCheckpoint(ctx context.Context) (decided, error) {
	var saved checkpoint
	key := l.key("checkpoint.json")
	if err := LoadRecord(ctx, l.storage, key, &saved); errors.Is(err, fs.ErrNotExist) {
		return decided{}, nil
	} else if err != nil {
		return decided{}, err
	}
	if saved.Seq == 0 || saved.Records == nil || saved.Pins == nil || saved.Catalogs == nil {
		return decided{}, damaged(key)
	}
	for id, record := range saved.Records {
		if !record.wellFormed(id) {
			return decided{}, damaged(key)
		}
	}
	return saved.decided, nil
}

// Audit returns up to limit events that came before the one numbered before,
// newest first. With before 0 it starts at the latest.
func (l *Ledger) Audit(ctx context.Context, before uint64, limit int) ([]Event, error) {
	s, err := l.sync(ctx)
	if err != nil {
		return nil, err
	}
	seq := s.state.Seq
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
