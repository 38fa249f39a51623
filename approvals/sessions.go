package approvals

import (
	"context"
	"time"
)

// MaxSession is the longest that anything may rely on an approval without asking again.
const MaxSession = time.Hour

func versionKey(id ID, hash Hash) string { return string(id) + "/" + string(hash) }

// Interrupted reports whether a version has been stopped since the snapshot
// numbered seq, which is at most [MaxSession] old. It may be running again.
func (s *Snapshot) Interrupted(id ID, hash Hash, seq uint64) bool {
	return s.state.Ended[string(id)].Seq > seq || s.state.Ended[versionKey(id, hash)].Seq > seq
}

// Session is one user's use of one version, as a snapshot has checked it.
type Session struct {
	// Seq is that of the snapshot.
	Seq uint64
	// Subjects are the keys of [Decided.Ended] under which a later event would end it.
	Subjects []string
}

// CheckSession reports whether no event has ended a session that was opened after the event
// numbered seq, and no later than a time. It takes both, since a restore makes the numbers repeat.
func (s *Snapshot) CheckSession(id ID, hash Hash, user string, seq uint64, opened time.Time) (_ Session, ok bool) {
	subjects := []string{string(id), versionKey(id, hash), s.userSubject("", user), s.userSubject(id.Publisher(), user)}
	for _, subject := range subjects {
		if end := s.state.Ended[subject]; end.Seq > seq || end.Time.After(opened) {
			return Session{}, false
		}
	}
	return Session{s.Seq(), subjects}, true
}

// Generation returns a number that changes each time a widget is removed.
func (s *Snapshot) Generation(id ID) uint64 { return s.state.Removed[id] }

// SignOuts returns a number that changes each time an approver signs out.
func (s *Snapshot) SignOuts(who string) uint64 { return s.state.SignedOut[who] }

// SignOut changes [Snapshot.SignOuts], and so ends an approver's own sessions on every node.
func (l *Ledger) SignOut(ctx context.Context, who string) error {
	return l.decide(ctx, who, func(*Snapshot) (*ruling, error) {
		return &ruling{Entry: Entry{Event: Event{Action: ActionSignOut}}}, nil
	})
}

// Withdraw ends for good the sessions of a version that the configuration no
// longer approves. It leaves an approver's own approval of that version standing.
func (l *Ledger) Withdraw(ctx context.Context, who string, v Version) error {
	return l.decide(ctx, who, func(s *Snapshot) (*ruling, error) {
		record := s.state.Records[v.ID]
		if record.Approved && record.Last.Hash == v.Hash {
			return nil, nil
		}
		return change(ActionWithdraw, &Package{Version: v}, record), nil
	})
}
