package approvals

import (
	"context"
	"maps"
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
	return s.Ended[string(id)].Seq > seq || s.Ended[versionKey(id, hash)].Seq > seq
}

// Life returns a number that changes each time a widget is removed.
func (s *Snapshot) Life(id ID) uint64 { return s.Removed[id] }

// endSessions is for a draft that has yet to take e's record.
func (s *Snapshot) endSessions(e *entry) {
	// The second hour allows for the nodes' clocks.
	maps.DeleteFunc(s.Ended, func(_ string, end ending) bool { return e.Time.Sub(end.Time) > 2*MaxSession })
	switch replaced := s.Records[e.ID].Last; e.Action {
	case ActionRemove:
		s.Removed[e.ID] = e.Seq
		fallthrough
	case ActionRevoke, ActionDisable:
		s.Ended[string(e.ID)] = ending{e.Seq, e.Time}
	case ActionWithdraw:
		s.Ended[versionKey(e.ID, e.Hash)] = ending{e.Seq, e.Time}
	case ActionApprove:
		if replaced != nil && replaced.Hash != e.Hash {
			s.Ended[versionKey(e.ID, replaced.Hash)] = ending{e.Seq, e.Time}
		}
	}
}

// Withdraw notes that the configuration no longer approves v, so that its
// sessions stay ended should it be approved again. An approver's own approval of v stands.
func (l *Ledger) Withdraw(ctx context.Context, who string, v Version) error {
	return l.decide(ctx, who, func(s *Snapshot) (*entry, error) {
		record := s.Records[v.ID]
		if record.Approved && record.Last.Hash == v.Hash {
			return nil, nil
		}
		return change(ActionWithdraw, &Package{Version: v}, record), nil
	})
}
