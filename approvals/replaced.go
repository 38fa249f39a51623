package approvals

import (
	"iter"
	"time"
)

// Replaced is an upload that ran until a routine update. Its open sessions go on
// until they expire, so that nobody loses what they were typing.
type Replaced struct {
	Package *Package `json:"package"`

	// Seq and Time are those of the update.
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`

	// Earlier is the one that was replaced before it, or nil.
	Earlier *Replaced `json:"earlier,omitempty"`
}

func (r *Replaced) all(yield func(*Replaced) bool) {
	for r != nil && yield(r) {
		r = r.Earlier
	}
}

func (r *Replaced) has(hash Hash) bool {
	return r != nil && (r.Package.Hash == hash || r.Earlier.has(hash))
}

// Finishing yields the replaced versions of a widget that may still have sessions, the latest first.
func (s *Snapshot) Finishing(id ID) iter.Seq[*Package] {
	return func(yield func(*Package) bool) {
		for r := range s.state.Records[id].Replaced.all {
			if s.isFinishing(r) && !yield(r.Package) {
				return
			}
		}
	}
}

func (s *Snapshot) isFinishing(r *Replaced) bool {
	return time.Since(r.Time) < MaxSession && !s.Interrupted(r.Package.ID, r.Package.Hash, r.Seq)
}

// replacedBy returns the versions that go on finishing once next runs.
func (s *Snapshot) replacedBy(next *Package) (first *Replaced) {
	record := s.state.Records[next.ID]
	candidates := record.Replaced
	if running, _ := s.Uploads(next.ID); running != nil && !record.Disabled {
		candidates = &Replaced{running, s.Seq() + 1, now(), candidates}
	}
	end, count := &first, 0
	for r := range candidates.all {
		if count < KeptVersions && r.Package.Hash != next.Hash && s.isFinishing(r) {
			*end = &Replaced{Package: r.Package, Seq: r.Seq, Time: r.Time}
			end, count = &(*end).Earlier, count+1
		}
	}
	return first
}
