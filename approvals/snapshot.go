package approvals

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"
)

// Snapshot is what an installation has approved at one moment. It never changes.
type Snapshot struct {
	state  decided
	secret []byte

	configured     map[ID][]Version
	configuredPins map[string][]Fingerprint // by publisher

	// keys saves each request an HMAC. It has those of approved versions, with no fingerprint.
	keys map[Version]string

	outdated chan struct{}
}

// decided is the outcome of the log up to entry Seq.
type decided struct {
	Seq      uint64               `json:"seq"`
	Digest   string               `json:"digest"` // of that entry
	Records  map[ID]Record        `json:"records"`
	Pins     map[string]Pin       `json:"pins"`     // by publisher
	Catalogs map[string]time.Time `json:"catalogs"` // the newest index seen, by URL

	// Ended has the latest entry that ended the sessions of a widget, or of one
	// of its versions, for as long as any could still be open.
	Ended map[string]ending `json:"ended,omitempty"`

	// Removed has the latest entry that removed each widget.
	Removed map[ID]uint64 `json:"removed,omitempty"`

	// SignedOut has the latest entry in which each approver signed out.
	SignedOut map[string]uint64 `json:"signed_out,omitempty"`
}

func newSnapshot(secret []byte, configured []Version, stored decided) *Snapshot {
	s := &Snapshot{
		state:          stored,
		secret:         secret,
		configured:     map[ID][]Version{},
		configuredPins: map[string][]Fingerprint{},
	}
	s = s.draft()
	for _, v := range configured {
		s.configured[v.ID] = append(s.configured[v.ID], v)
		s.rememberKey(v)
		if publisher := v.ID.Publisher(); v.Fingerprint != "" && !slices.Contains(s.configuredPins[publisher], v.Fingerprint) {
			s.configuredPins[publisher] = append(s.configuredPins[publisher], v.Fingerprint)
		}
	}
	for _, record := range s.state.Records {
		if record.Approved {
			s.rememberKey(record.Last.Version)
		}
	}
	return s
}

// draft returns a copy that may be changed until it is published.
func (s *Snapshot) draft() *Snapshot {
	next := *s
	next.state.Records, next.state.Pins, next.state.Catalogs, next.keys = clone(s.state.Records), clone(s.state.Pins), clone(s.state.Catalogs), clone(s.keys)
	next.state.Ended, next.state.Removed, next.state.SignedOut = clone(s.state.Ended), clone(s.state.Removed), clone(s.state.SignedOut)
	next.outdated = make(chan struct{})
	return &next
}

func (s *Snapshot) isLaterThan(other *Snapshot) bool {
	return s.state.Seq > other.state.Seq && bytes.Equal(s.secret, other.secret)
}

func clone[M ~map[K]V, K comparable, V any](m M) M {
	if m == nil {
		return M{}
	}
	return maps.Clone(m)
}

func (s *Snapshot) rememberKey(v Version) {
	s.keys[v.files()] = s.Key(v.ID, v.Hash)
}

// Seq returns the number of the last event that s takes into account.
func (s *Snapshot) Seq() uint64 { return s.state.Seq }

// Outdated is closed when a later decision is known.
func (s *Snapshot) Outdated() <-chan struct{} { return s.outdated }

// IDs returns the widgets that are configured or have a record, sorted.
func (s *Snapshot) IDs() []ID {
	ids := slices.AppendSeq(slices.Collect(maps.Keys(s.configured)), maps.Keys(s.state.Records))
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Record returns what has been decided about a widget. Do not change what it points to.
func (s *Snapshot) Record(id ID) Record { return s.state.Records[id] }

// Knows reports whether any version of a widget is approved.
func (s *Snapshot) Knows(id ID) bool {
	return len(s.configured[id]) > 0 || s.state.Records[id].Approved
}

// Covers reports whether an approval names these files, whoever must sign them.
func (s *Snapshot) Covers(id ID, hash Hash) bool {
	if record := s.state.Records[id]; record.Approved && record.Last.Hash == hash {
		return true
	}
	return slices.ContainsFunc(s.configured[id], func(c Version) bool { return c.Hash == hash })
}

// Configures reports whether the operator's configuration approves v.
func (s *Snapshot) Configures(v Version) bool {
	return slices.ContainsFunc(s.configured[v.ID], func(c Version) bool {
		return c.Hash == v.Hash && (c.Fingerprint == "" || c.Fingerprint == v.Fingerprint)
	})
}

// Approves reports whether v is approved, though its widget may be disabled.
func (s *Snapshot) Approves(v Version) bool {
	return s.state.Records[v.ID].approves(v) || s.Configures(v)
}

// Judge returns the state of a widget whose valid package is now v.
func (s *Snapshot) Judge(v Version) State {
	switch {
	case s.state.Records[v.ID].Disabled:
		return Disabled
	case s.Approves(v):
		return Approved
	case s.Knows(v.ID):
		return Changed
	default:
		return NeedsApproval
	}
}

// Uploads returns a widget's upload that is approved and the one that waits. Either may be nil.
//
// A staged upload waits while the installed one is approved, even if the
// configuration approves both. Otherwise an uploader could choose between them.
func (s *Snapshot) Uploads(id ID) (approved, waiting *Package) {
	switch record := s.state.Records[id]; {
	case record.Installed != nil && s.Approves(record.Installed.Version):
		return record.Installed, record.Staged
	case record.Staged == nil:
		return nil, record.Installed
	case s.Approves(record.Staged.Version):
		return record.Staged, nil
	default:
		return nil, record.Staged
	}
}

// Key returns the part of a version's address that no other page can guess.
func (s *Snapshot) Key(id ID, hash Hash) string {
	if key, ok := s.keys[Version{ID: id, Hash: hash}]; ok {
		return key
	}
	return s.Sign("widget-address-v1", string(id), string(hash))
}

// IsKey reports whether key is a version's, taking as long for a near miss as for any.
func (s *Snapshot) IsKey(id ID, hash Hash, key string) bool {
	return hmac.Equal([]byte(key), []byte(s.Key(id, hash)))
}

// Sign returns 32 hex digits that only this installation's nodes can compute.
// The purpose keeps one use from standing in for another. Only the last of the
// parts may hold a NUL.
func (s *Snapshot) Sign(purpose string, parts ...string) string {
	mac := hmac.New(sha256.New, s.secret)
	mac.Write([]byte(purpose))
	for _, part := range parts {
		mac.Write([]byte("\x00" + part))
	}
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
