package approvals

import (
	"context"
	"slices"
	"strings"
)

// UserPrefix begins each subject in [Decided.Ended] that stands for a user. No widget's id has a space.
const UserPrefix = "user "

// Publishers limits something to the widgets of some publishers. Nil means all.
type Publishers []string

// Include reports whether a widget is of one of the publishers.
func (p Publishers) Include(id ID) bool { return p == nil || slices.Contains(p, id.Publisher()) }

// Erasure names the data that a [Store] deletes along with an [ActionEraseUserData].
type Erasure struct {
	User       string
	Publishers Publishers
	// Keys is how many keys that was. The store sets it.
	Keys int64
}

// EraseUserData deletes what the widgets of some publishers store for a user, and returns how
// many keys that was. In the same step it ends the user's sessions of those widgets, since one
// that is open would save its data again.
func (l *Ledger) EraseUserData(ctx context.Context, who, user string, publishers Publishers) (keys int64, err error) {
	erasure := &Erasure{User: user, Publishers: publishers}
	err = l.decide(ctx, who, func(s *Snapshot) (*ruling, error) {
		entry := Entry{Event: Event{Action: ActionEraseUserData}}
		if publishers == nil {
			entry.users = []string{s.userSubject("", user)}
		}
		for _, publisher := range publishers {
			entry.users = append(entry.users, s.userSubject(publisher, user))
		}
		return &ruling{Entry: entry, erasure: erasure}, nil
	})
	return erasure.Keys, err
}

// NoteExport adds [ActionExportUserData] to the audit trail. It decides nothing.
func (l *Ledger) NoteExport(ctx context.Context, who string) error {
	return l.decide(ctx, who, func(*Snapshot) (*ruling, error) {
		return &ruling{Entry: Entry{Event: Event{Action: ActionExportUserData}}}, nil
	})
}

// userSubject stands for a user's sessions of one publisher's widgets or, with no publisher, of all.
// It is a keyed hash, so it does not name the user.
func (s *Snapshot) userSubject(publisher, user string) string {
	return UserPrefix + s.Sign("erased-user-v1", publisher, user)
}

// LastErasure returns the number of the latest event that ended a user's sessions within [EndingRetention], or 0.
func (s *Snapshot) LastErasure() (seq uint64) {
	for subject, end := range s.state.Ended {
		if strings.HasPrefix(subject, UserPrefix) {
			seq = max(seq, end.Seq)
		}
	}
	return seq
}
