package approvals

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
)

// Snapshot is what an installation has approved at one moment. It never changes.
type Snapshot struct {
	state *revision
	configuration
}

// configuration is what the operator approves, indexed.
type configuration struct {
	configured     map[ID][]Version
	configuredPins map[string][]Fingerprint // by publisher
	configuredKeys map[Version]string       // with no fingerprint
}

func newConfiguration(secret []byte, versions []Version) configuration {
	c := configuration{map[ID][]Version{}, map[string][]Fingerprint{}, map[Version]string{}}
	for _, v := range versions {
		c.configured[v.ID] = append(c.configured[v.ID], v)
		c.configuredKeys[v.files()] = addressKey(secret, v.ID, v.Hash)
		if publisher := v.ID.Publisher(); v.Fingerprint != "" && !slices.Contains(c.configuredPins[publisher], v.Fingerprint) {
			c.configuredPins[publisher] = append(c.configuredPins[publisher], v.Fingerprint)
		}
	}
	return c
}

// Seq returns the number of the last event that s takes into account.
func (s *Snapshot) Seq() uint64 { return s.state.Seq }

// Outdated is closed when a later decision is known.
func (s *Snapshot) Outdated() <-chan struct{} { return s.state.outdated }

// IDs returns the widgets that are configured or have a record, sorted.
func (s *Snapshot) IDs() []ID {
	ids := slices.AppendSeq(slices.Collect(maps.Keys(s.configured)), maps.Keys(s.state.Records))
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Record returns what has been decided about a widget. Do not change what it points to.
func (s *Snapshot) Record(id ID) Record { return s.state.Records[id] }

// Changed returns a number that changes with each upload of a widget and each decision
// about it. Every later event about the widget has a higher one.
func (s *Snapshot) Changed(id ID) uint64 { return s.state.Changed[id] }

// Knows reports whether any version of a widget is approved.
func (s *Snapshot) Knows(id ID) bool {
	return len(s.configured[id]) > 0 || s.state.Records[id].Approved
}

// HasLine reports whether the operator's configuration approves any version of a widget.
func (s *Snapshot) HasLine(id ID) bool { return len(s.configured[id]) > 0 }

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
	v := Version{ID: id, Hash: hash}
	if key, ok := s.configuredKeys[v]; ok {
		return key
	}
	if key, ok := s.state.keys[v]; ok {
		return key
	}
	return addressKey(s.state.Secret, id, hash)
}

func addressKey(secret []byte, id ID, hash Hash) string {
	return sign(secret, "widget-address-v1", string(id), string(hash))
}

// IsKey reports whether key is a version's, taking as long for a near miss as for any.
func (s *Snapshot) IsKey(id ID, hash Hash, key string) bool {
	return hmac.Equal([]byte(key), []byte(s.Key(id, hash)))
}

// Sign returns 32 hex digits that only this installation's nodes can compute.
// The purpose keeps one use from standing in for another. Only the last of the
// parts may hold a NUL.
func (s *Snapshot) Sign(purpose string, parts ...string) string {
	return sign(s.state.Secret, purpose, parts...)
}

func sign(secret []byte, purpose string, parts ...string) string {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(purpose))
	for _, part := range parts {
		mac.Write([]byte("\x00" + part))
	}
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
