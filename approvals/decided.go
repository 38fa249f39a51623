package approvals

import (
	"fmt"
	"maps"
	"time"
)

// Position is a point in one installation's history.
type Position struct {
	// Secret is behind every address and session.
	Secret []byte

	// Seq and Time are those of the latest event, if there is one. The time tells
	// two histories apart, since a restore makes the numbers repeat.
	Seq  uint64
	Time time.Time
}

// Decided is all that has been decided up to a position, or the part of it that has
// changed. In a change, a zero Record or Pin stands for one that is gone.
type Decided struct {
	Position

	Records  map[ID]Record
	Pins     map[string]Pin       // by publisher
	Catalogs map[string]time.Time // the newest index seen, by URL

	// Ended has the latest event that ended the sessions of a widget, of one
	// of its versions or of a user, for [EndingRetention].
	Ended map[string]Ending

	// Changed has the latest event that was about each widget.
	Changed map[ID]uint64

	// Removed has the latest event that removed each widget.
	Removed map[ID]uint64

	// SignedOut has the latest event in which each approver signed out.
	SignedOut map[string]uint64
}

// Ending is an event that ended sessions.
type Ending struct {
	Seq  uint64
	Time time.Time
}

// EndingRetention outlasts every session. The second hour allows for the nodes' clocks.
const EndingRetention = 2 * MaxSession

// Merge applies later changes to s, in place.
func (s *Decided) Merge(changes Decided) {
	s.Seq, s.Time = changes.Seq, changes.Time
	merge(&s.Records, changes.Records)
	merge(&s.Pins, changes.Pins)
	merge(&s.Catalogs, changes.Catalogs)
	merge(&s.Changed, changes.Changed)
	merge(&s.Removed, changes.Removed)
	merge(&s.SignedOut, changes.SignedOut)
	merge(&s.Ended, changes.Ended)
	maps.DeleteFunc(s.Ended, func(_ string, end Ending) bool { return s.Time.Sub(end.Time) > EndingRetention })
}

func merge[K, V comparable](into *map[K]V, changes map[K]V) {
	if *into == nil {
		*into = make(map[K]V, len(changes))
	}
	var gone V
	for key, value := range changes {
		if value == gone {
			delete(*into, key)
		} else {
			(*into)[key] = value
		}
	}
}

func (s Decided) clone() Decided {
	return Decided{
		Position:  s.Position,
		Records:   maps.Clone(s.Records),
		Pins:      maps.Clone(s.Pins),
		Catalogs:  maps.Clone(s.Catalogs),
		Ended:     maps.Clone(s.Ended),
		Changed:   maps.Clone(s.Changed),
		Removed:   maps.Clone(s.Removed),
		SignedOut: maps.Clone(s.SignedOut),
	}
}

// Entry is an event together with what its rule came to.
type Entry struct {
	Event
	Record    Record    `json:"record"`    // of the widget, afterwards
	Pin       *Pin      `json:"pin"`       // that an approval made
	Generated time.Time `json:"generated"` // of a catalog's index

	users []string // the subjects whose sessions an erasure ends
}

// Outcome returns the changes that e makes to s. It refuses an entry that no
// node could read back.
func (s *Decided) Outcome(e Entry) (Decided, error) {
	changes := Decided{Position: Position{s.Secret, e.Seq, e.Time}}
	switch e.Action {
	case ActionForgetKey:
		changes.Pins = map[string]Pin{e.Publisher: {}}
		return changes, nil
	case ActionSeeCatalog:
		changes.Catalogs = map[string]time.Time{e.Catalog: e.Generated}
		return changes, nil
	case ActionExportUserData, ActionEraseUserData:
		changes.Ended = e.endings(e.users)
		return changes, nil
	case ActionSignOut:
		changes.SignedOut = map[string]uint64{e.Who: e.Seq}
		return changes, nil
	}

	var ended []string
	switch e.Action {
	case ActionInstall, ActionDecline, ActionEnable:
	case ActionApprove, ActionRollback:
		for _, p := range s.Records[e.ID].Kept() {
			if p.Hash != e.Hash && !e.Record.Replaced.has(p.Hash) {
				ended = append(ended, versionKey(e.ID, p.Hash))
			}
		}
	case ActionWithdraw:
		ended = []string{versionKey(e.ID, e.Hash)}
	case ActionRevoke, ActionDisable:
		ended = []string{string(e.ID)}
	case ActionRemove:
		ended = []string{string(e.ID)}
		changes.Removed = map[ID]uint64{e.ID: e.Seq}
	default:
		return Decided{}, fmt.Errorf("%.80q is not an action", e.Action)
	}
	changes.Records = map[ID]Record{e.ID: e.Record}
	changes.Changed = map[ID]uint64{e.ID: e.Seq}
	changes.Ended = e.endings(ended)
	if e.Pin != nil {
		changes.Pins = map[string]Pin{e.Pin.Publisher: *e.Pin}
	}
	return changes, e.Record.Check(e.ID)
}

func (e Event) endings(subjects []string) map[string]Ending {
	endings := make(map[string]Ending, len(subjects))
	for _, subject := range subjects {
		endings[subject] = Ending{e.Seq, e.Time}
	}
	return endings
}
