package approvals

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"
)

// MaxSession is the longest that anything may rely on an approval without asking again.
const MaxSession = time.Hour

type ending struct {
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
}

func versionKey(id ID, hash Hash) string { return string(id) + "/" + string(hash) }

// Interrupted reports whether a version has been stopped since the snapshot
// numbered seq, which is at most [MaxSession] old. It may be running again.
func (s *Snapshot) Interrupted(id ID, hash Hash, seq uint64) bool {
	return s.state.Ended[string(id)].Seq > seq || s.state.Ended[versionKey(id, hash)].Seq > seq
}

// Life returns a number that changes each time a widget is removed.
func (s *Snapshot) Life(id ID) uint64 { return s.state.Removed[id] }

// SignOuts returns a number that changes each time an approver signs out.
func (s *Snapshot) SignOuts(who string) uint64 { return s.state.SignedOut[who] }

// SignOut changes [Snapshot.SignOuts], and so ends an approver's own sessions on every node.
func (l *Ledger) SignOut(ctx context.Context, who string) error {
	return l.decide(ctx, who, func(*Snapshot) (*entry, error) { return &entry{Event: Event{Action: ActionSignOut}}, nil })
}

// endSessions is for a draft that has yet to take e's record.
func (s *Snapshot) endSessions(e *entry) {
	// The second hour allows for the nodes' clocks.
	maps.DeleteFunc(s.state.Ended, func(_ string, end ending) bool { return e.Time.Sub(end.Time) > 2*MaxSession })
	switch replaced := s.state.Records[e.ID].Last; e.Action {
	case ActionRemove:
		s.state.Removed[e.ID] = e.Seq
		fallthrough
	case ActionRevoke, ActionDisable:
		s.state.Ended[string(e.ID)] = ending{e.Seq, e.Time}
	case ActionWithdraw:
		s.state.Ended[versionKey(e.ID, e.Hash)] = ending{e.Seq, e.Time}
	case ActionApprove:
		if replaced != nil && replaced.Hash != e.Hash {
			s.state.Ended[versionKey(e.ID, replaced.Hash)] = ending{e.Seq, e.Time}
		}
	}
}

// NoteSession must succeed before anything relies on v without asking again. The
// log does not know what a configuration approves, so this leaves a note for
// [Ledger.WithdrawAllBut], which may be called by a later process.
func (l *Ledger) NoteSession(ctx context.Context, v Version) error {
	if s := l.latest.Load().snapshot; s != nil && !s.Configures(v) {
		return nil
	}
	_, err := get(ctx, l.storage, callTimeout, l.noteKey(v))
	if errors.Is(err, fs.ErrNotExist) {
		return StoreRecord(ctx, l.storage, l.noteKey(v), CurrentHeader())
	}
	return err
}

func (l *Ledger) noteKey(v Version) string {
	return l.key("sessions/" + string(v.ID) + "_" + string(v.Hash))
}

// WithdrawAllBut ends for good the sessions of each version that this
// configuration or an earlier one approves, and kept does not. Call it when a
// process starts, and when its configuration is replaced.
func (l *Ledger) WithdrawAllBut(ctx context.Context, who string, kept []Version) error {
	notes, err := ListRecords(ctx, l.storage, l.key("sessions"))
	if err != nil {
		return err
	}
	versions := slices.Clone(l.opts.Configured)
	for _, name := range notes {
		id, hash, _ := strings.Cut(name, "_")
		if v, err := ParseVersion(id, hash, ""); err == nil { // anything else is a temporary file
			versions = append(versions, v)
		}
	}
	settled := map[Version]bool{}
	for _, v := range kept {
		settled[v.files()] = true
	}
	for _, v := range versions {
		if settled[v.files()] {
			continue
		}
		settled[v.files()] = true
		if err := l.withdraw(ctx, who, v); err != nil {
			return err
		}
		if err := remove(ctx, l.storage, l.noteKey(v)); err != nil {
			return err
		}
	}
	return nil
}

// withdraw leaves an approver's own approval of v standing.
func (l *Ledger) withdraw(ctx context.Context, who string, v Version) error {
	return l.decide(ctx, who, func(s *Snapshot) (*entry, error) {
		record := s.state.Records[v.ID]
		if record.Approved && record.Last.Hash == v.Hash {
			return nil, nil
		}
		return change(ActionWithdraw, &Package{Version: v}, record), nil
	})
}
