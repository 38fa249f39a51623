// Package approvals records which exact versions of which widgets may run.
//
// The threat is code that changes after someone has looked at it: an edited
// file, a new version, another signer. So an approval names a content hash, and
// anything else is refused. The package reads no files; its caller says what a
// package hashes to and who signed it, and who is deciding.
//
// A [Ledger] makes decisions, each of which a [Store] keeps together with its
// line of the audit trail. A [Replica] holds the outcome in memory, and reads the
// decisions of other nodes. A [Snapshot] of it answers each request, with
// [Snapshot.Judge].
package approvals

import (
	"fmt"
	"slices"
)

// State says whether a widget may run, and if not, why.
type State string

// The states of a widget.
const (
	NeedsApproval State = "needs_approval" // never approved here, or revoked
	Approved      State = "approved"       // its files and signer are the ones approved
	Changed       State = "changed"        // approved, but with other files or another signer
	Disabled      State = "disabled"       // turned off, whatever is approved
	Invalid       State = "invalid"        // it breaks a rule of the package format
)

// Version is one exact version of a widget.
type Version struct {
	ID   ID   `json:"id"`
	Hash Hash `json:"hash"`

	// The fingerprint of the key that signs it. In a configured approval,
	// leaving it out accepts any signer, or none.
	Fingerprint Fingerprint `json:"fingerprint,omitempty"`
}

// files returns v with no signer.
func (v Version) files() Version { return Version{ID: v.ID, Hash: v.Hash} }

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

// Package is a version together with what an approver is shown of it.
type Package struct {
	Version
	About About `json:"about"`

	// Copy names its files in the store, if they are kept.
	Copy string `json:"copy,omitempty"`

	// Uploader is who sent it, if it is an upload.
	Uploader string `json:"uploader,omitempty"`

	// InPlaceOf is the version, as its manifest gave it, that was waiting when this upload came.
	InPlaceOf string `json:"in_place_of,omitempty"`

	// Reason is why it was declined or revoked, if the approver said.
	Reason string `json:"reason,omitempty"`
}

// About is what a package says of itself. All of its text is the publisher's.
type About struct {
	Name        string   `json:"name"`
	Version     string   `json:"version"`
	Kind        string   `json:"kind"`
	Entry       string   `json:"entry"`
	Description string   `json:"description,omitempty"`
	Author      string   `json:"author,omitempty"`
	Homepage    string   `json:"homepage,omitempty"`
	Permissions []string `json:"permissions,omitempty"`
	Commands    []string `json:"commands,omitempty"`
	StatusItems []string `json:"status_items,omitempty"`
	Files       int      `json:"files"`
	Bytes       int64    `json:"bytes"`
}

// Record is all that has been decided about one widget.
type Record struct {
	// Last is the version that an approver last approved. It stays after a
	// revocation; Approved says whether it still holds.
	Last     *Package `json:"last,omitempty"`
	Approved bool     `json:"approved,omitempty"`

	// Installed is an upload. Staged is a later one, which came while the first was approved.
	Installed *Package `json:"installed,omitempty"`
	Staged    *Package `json:"staged,omitempty"`

	// Replaced are the uploads that ran before Installed, while they may have sessions.
	Replaced *Replaced `json:"replaced,omitempty"`

	Declined *Package `json:"declined,omitempty"`
	Disabled bool     `json:"disabled,omitempty"`
}

func (r Record) approves(v Version) bool { return r.Approved && r.Last.Version == v }

// Revoked returns the last approved version if it has been revoked, or nil.
func (r Record) Revoked() *Package {
	if r.Approved {
		return nil
	}
	return r.Last
}

// Kept returns the packages of r whose files are in the store.
func (r Record) Kept() []*Package {
	var kept []*Package
	for replaced := range r.Replaced.all {
		kept = append(kept, replaced.Package)
	}
	return slices.DeleteFunc(append(kept, r.Last, r.Staged, r.Installed), func(p *Package) bool { return p == nil })
}

// Check refuses a record that no decision about this widget leads to.
func (r Record) Check(id ID) error {
	if _, err := ParseID(string(id)); err != nil {
		return err
	}
	if r.Approved && r.Last == nil {
		return fmt.Errorf("the approval of %s names no version", id)
	}
	for replaced := range r.Replaced.all {
		if replaced.Package == nil {
			return fmt.Errorf("an update of %s names no version that it replaced", id)
		}
	}
	for _, p := range r.Kept() {
		if v, err := ParseVersion(string(id), string(p.Hash), string(p.Fingerprint)); err != nil || v != p.Version || p.Copy == "" {
			return fmt.Errorf("a package of %s has no copy, or a version that ParseVersion would not return", id)
		}
	}
	return nil
}
