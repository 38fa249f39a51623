// Package approvals records which exact versions of which widgets may run.
//
// The threat is code that changes after someone has looked at it: an edited
// file, a new version, another signer. So an approval names a content hash, and
// anything else is refused. The package reads no files; its caller says what a
// package hashes to and who signed it.
package approvals

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
)

// State says whether a widget may run, and if not, why.
type State string

// The states of a widget.
const (
	NeedsApproval State = "needs_approval" // never approved here, or revoked
	Approved      State = "approved"       // its files and signer are the ones approved
	Changed       State = "changed"        // approved, but with other files or another signer
	Invalid       State = "invalid"        // it breaks a rule of the package format
)

// Version is one exact version of a widget.
type Version struct {
	ID   ID   `json:"id"`
	Hash Hash `json:"hash"`

	// The fingerprint of the key that signs it. In an approval, leaving it out
	// accepts any signer, or none.
	Fingerprint Fingerprint `json:"fingerprint,omitempty"`
}

// ParseVersion reads a version as a person pastes it. The fingerprint may be empty.
func ParseVersion(id, hash, fingerprint string) (v Version, err error) {
	if v.ID, err = ParseID(id); err != nil {
		return Version{}, err
	}
	if v.Hash, err = ParseHash(hash); err != nil {
		return Version{}, fmt.Errorf("%s: %w", id, err)
	}
	if fingerprint != "" {
		if v.Fingerprint, err = ParseFingerprint(fingerprint); err != nil {
			return Version{}, fmt.Errorf("%s: %w", id, err)
		}
	}
	return v, nil
}

// Snapshot is what an installation has approved at one moment. It never changes.
type Snapshot struct {
	secret   []byte
	approved map[ID][]approval
	pins     map[string][]Fingerprint // by publisher
}

type approval struct {
	Version
	key string
}

func newSnapshot(secret []byte, configured []Version) *Snapshot {
	s := &Snapshot{secret: secret, approved: map[ID][]approval{}, pins: map[string][]Fingerprint{}}
	for _, v := range configured {
		s.approved[v.ID] = append(s.approved[v.ID], approval{v, s.Key(v.ID, v.Hash)})
		if publisher := v.ID.Publisher(); v.Fingerprint != "" && !slices.Contains(s.pins[publisher], v.Fingerprint) {
			s.pins[publisher] = append(s.pins[publisher], v.Fingerprint)
		}
	}
	return s
}

// IDs returns the widgets that have an approval, sorted.
func (s *Snapshot) IDs() []ID {
	return slices.Sorted(maps.Keys(s.approved))
}

// Knows reports whether any version of a widget is approved.
func (s *Snapshot) Knows(id ID) bool {
	return len(s.approved[id]) > 0
}

// Covers reports whether an approval names these files, whoever must sign them.
func (s *Snapshot) Covers(id ID, hash Hash) bool {
	return slices.ContainsFunc(s.approved[id], func(a approval) bool { return a.Hash == hash })
}

// Judge returns the state of a widget whose valid package is now v.
func (s *Snapshot) Judge(v Version) State {
	if !s.Knows(v.ID) {
		return NeedsApproval
	}
	for _, a := range s.approved[v.ID] {
		if a.Hash == v.Hash && (a.Fingerprint == "" || a.Fingerprint == v.Fingerprint) {
			return Approved
		}
	}
	return Changed
}

// Key returns the part of a version's address that no other page can guess.
func (s *Snapshot) Key(id ID, hash Hash) string {
	for _, a := range s.approved[id] {
		if a.Hash == hash {
			return a.key
		}
	}
	mac := hmac.New(sha256.New, s.secret)
	mac.Write([]byte("widget-address-v1\x00" + string(id) + "\x00" + string(hash)))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// IsKey reports whether key is a version's, taking as long for a near miss as for any.
func (s *Snapshot) IsKey(id ID, hash Hash, key string) bool {
	return hmac.Equal([]byte(key), []byte(s.Key(id, hash)))
}

// SignatureState compares a package's signer with its publisher's remembered key.
type SignatureState string

// The states of a signature.
const (
	Signed     SignatureState = "signed"      // by the remembered key
	SignedNew  SignatureState = "signed_new"  // and no key is remembered yet
	Unsigned   SignatureState = "unsigned"    // and no key is remembered yet
	KeyChanged SignatureState = "key_changed" // by another key than the remembered one, or by none
)

// Signature returns the state of a version's signature.
func (s *Snapshot) Signature(v Version) SignatureState {
	switch pins := s.pins[v.ID.Publisher()]; {
	case slices.Contains(pins, v.Fingerprint):
		return Signed
	case len(pins) > 0:
		return KeyChanged
	case v.Fingerprint != "":
		return SignedNew
	default:
		return Unsigned
	}
}
