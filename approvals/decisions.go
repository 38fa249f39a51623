package approvals

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// Limits on the uploads of one uploader that wait for a decision. The bytes are those of their files.
const (
	MaxWaiting      = 200
	MaxWaitingBytes = 1 << 30
)

// The kinds of refusal, for errors.Is. A refused decision changes nothing.
var (
	ErrUnknown  = errors.New("there is no such thing")
	ErrConflict = errors.New("it does not fit the present state")
	ErrFull     = errors.New("too much is waiting")
)

type refused struct {
	kind   error
	reason string
}

func (r refused) Error() string { return r.reason }
func (r refused) Unwrap() error { return r.kind }

// Refusal returns an error of one of those kinds, with its own words.
func Refusal(kind error, format string, args ...any) error {
	return refused{kind, fmt.Sprintf(format, args...)}
}

// Install keeps an upload, whose content the caller has checked. It approves
// nothing, and an approved upload of the same widget stays as it is.
func (l *Ledger) Install(ctx context.Context, who string, p Package, content Content) error {
	return l.decide(ctx, who, func(s *Snapshot) (*ruling, error) {
		record := s.state.Records[p.ID]
		approved, waiting := s.Uploads(p.ID)
		displaced := s.DisplacedBy(p.Version)
		p.Uploader, p.InPlaceOf = who, ""
		if displaced != nil {
			p.InPlaceOf = displaced.About.Version
		}
		record.Declined = nil
		switch {
		case waiting != nil && waiting.Version == p.Version, waiting == nil && approved != nil && approved.Version == p.Version:
			return nil, nil
		case approved == nil:
			record.Installed, record.Staged = &p, nil
		case approved.Version == p.Version: // the publisher has gone back to what runs
			record.Installed, record.Staged = approved, nil
			return change(ActionInstall, &p, record).replacing(displaced), nil
		default:
			record.Installed, record.Staged = approved, &p
		}
		return change(ActionInstall, &p, record).replacing(displaced).keeping(content), s.checkRoom(p)
	})
}

// DisplacedBy returns the waiting upload that an upload of v would delete, or nil.
// A version that has been revoked stays among the kept ones.
func (s *Snapshot) DisplacedBy(v Version) *Package {
	_, waiting := s.Uploads(v.ID)
	if revoked := s.Record(v.ID).Revoked(); waiting == nil || waiting.Version == v || revoked != nil && revoked.Version == waiting.Version {
		return nil
	}
	return waiting
}

// checkRoom counts only the uploader's own, so that one key cannot shut the others out.
func (s *Snapshot) checkRoom(p Package) error {
	count, size := 1, p.About.Bytes
	for id := range s.state.Records {
		if _, waiting := s.Uploads(id); waiting != nil && id != p.ID && waiting.Uploader == p.Uploader {
			count++
			size += waiting.About.Bytes
		}
	}
	if (count > MaxWaiting || size > MaxWaitingBytes) && !s.Approves(p.Version) {
		return Refusal(ErrFull, "at most %d uploads and %d GiB from %s may wait; have an approver approve or decline some", MaxWaiting, MaxWaitingBytes>>30, p.Uploader)
	}
	return nil
}

// Consent is what an approver says beside naming a version. The zero value is a routine approval.
type Consent struct {
	// Shown, if set, is the state of the signature that the approver saw. It must still hold.
	Shown SignatureState

	// StopOpenCopies ends the sessions of earlier versions at once. Otherwise those of an upload finish.
	StopOpenCopies bool

	// ReplaceKey, if set, is the publisher's pinned key. The version's own key takes its place.
	ReplaceKey Fingerprint
}

// ApproveUpload approves a widget's latest upload, if that is exactly v.
func (l *Ledger) ApproveUpload(ctx context.Context, who string, v Version, consent Consent) error {
	return l.decide(ctx, who, func(s *Snapshot) (*ruling, error) {
		record := s.state.Records[v.ID]
		latest := record.Staged
		if latest == nil {
			latest = record.Installed
		}
		if latest == nil {
			return nil, Refusal(ErrConflict, "no upload of %s is waiting; upload it again", v.ID)
		}
		if err := CheckSeen(v, latest.Version); err != nil {
			return nil, err
		}
		if record.Staged == nil && s.isRepeat(v, consent) {
			return nil, nil
		}
		record.Installed, record.Staged, record.Replaced = latest, nil, nil
		if !consent.StopOpenCopies {
			record.Replaced = s.replacedBy(latest)
		}
		return s.approval(latest, record, consent), s.checkKeys(v, consent)
	})
}

// CheckSeen refuses a decision about another version than the one that is there now.
func CheckSeen(seen, present Version) error {
	switch {
	case seen.Hash != present.Hash:
		return Refusal(ErrConflict, "the files of %s are not the ones that you saw; look at it again", seen.ID)
	case seen.Fingerprint != present.Fingerprint:
		return Refusal(ErrConflict, "the signer of %s is not the one that you saw; look at it again", seen.ID)
	}
	return nil
}

// Approve approves a package that is no upload, and keeps its content for the next diff.
// Its files have taken the place of the earlier version's, so the sessions of that one end.
func (l *Ledger) Approve(ctx context.Context, who string, p Package, content Content, consent Consent) error {
	return l.decide(ctx, who, func(s *Snapshot) (*ruling, error) {
		record := s.state.Records[p.ID]
		if s.isRepeat(p.Version, consent) {
			return nil, nil
		}
		record.Replaced = nil
		return s.approval(&p, record, consent).keeping(content), s.checkKeys(p.Version, consent)
	})
}

// isRepeat reports whether all that an approval asks for holds already.
func (s *Snapshot) isRepeat(v Version, consent Consent) bool {
	record := s.state.Records[v.ID]
	return record.approves(v) && (consent.ReplaceKey == "" || s.Signature(v) == Signed) && (!consent.StopOpenCopies || record.Replaced == nil)
}

func (s *Snapshot) approval(p *Package, record Record, consent Consent) *ruling {
	record.Last, record.Approved, record.Declined = p, true, nil
	e := change(ActionApprove, p, record)
	if e.Pin = s.pinFor(p.Version, consent); e.Pin != nil {
		e.Publisher, e.ReplacedKey = e.Pin.Publisher, s.Pinned(e.Pin.Publisher)
	}
	return e
}

// Rollback runs p again, and ends the sessions of what it replaces. An upload that waits goes on waiting.
//
// The caller has checked that the store keeps p's files and that p has not been
// revoked. [Terms] can make sure that this still holds.
func (l *Ledger) Rollback(ctx context.Context, who string, p Package) error {
	return l.decide(ctx, who, func(s *Snapshot) (*ruling, error) {
		record := s.state.Records[p.ID]
		running, _ := s.Uploads(p.ID)
		if running != nil && running.Version == p.Version {
			return nil, nil
		}
		if running != nil && s.Configures(running.Version) {
			return nil, ConfiguredError(p.ID)
		}
		replaced := cmp.Or(running, record.Last)
		record.Installed, record.Staged, record.Replaced = &p, s.DisplacedBy(p.Version), nil
		record.Last, record.Approved = &p, true
		if record.Declined != nil && record.Declined.Version == p.Version {
			record.Declined = nil
		}
		return change(ActionRollback, &p, record).replacing(replaced), nil
	})
}

// Decline turns down a version that waits. If it is an upload, it is discarded.
func (l *Ledger) Decline(ctx context.Context, who string, p Package) error {
	return l.decide(ctx, who, func(s *Snapshot) (*ruling, error) {
		record := s.state.Records[p.ID]
		approved, waiting := s.Uploads(p.ID)
		switch {
		case p.Copy != "" && waiting != nil && waiting.Version == p.Version:
			record.Installed, record.Staged = approved, nil
		case s.Approves(p.Version):
			return nil, Refusal(ErrConflict, "this version of %s has been approved; revoke it instead", p.ID)
		case p.Copy != "":
			return nil, Refusal(ErrConflict, "this upload of %s is no longer waiting; look at the widget again", p.ID)
		}
		record.Declined = &Package{Version: p.Version, About: p.About, Reason: l.terms.Reason}
		return change(ActionDecline, &p, record), nil
	})
}

// Revoke withdraws an approver's approval. One in the configuration is the operator's to withdraw.
func (l *Ledger) Revoke(ctx context.Context, who string, id ID) error {
	return l.decide(ctx, who, func(s *Snapshot) (*ruling, error) {
		record := s.state.Records[id]
		if record.Approved && s.Configures(record.Last.Version) || !record.Approved && s.Knows(id) {
			return nil, ConfiguredError(id)
		}
		if !record.Approved {
			return nil, nil
		}
		if _, waiting := s.Uploads(id); waiting != nil && waiting == record.Staged && s.Configures(waiting.Version) {
			record.Staged = nil // it would start in the revoked version's place
		}
		revoked := *record.Last
		revoked.Reason = l.terms.Reason
		record.Last, record.Approved = &revoked, false
		return change(ActionRevoke, record.Last, record), nil
	})
}

// ConfiguredError is the refusal to revoke what the configuration approves.
func ConfiguredError(id ID) error {
	return Refusal(ErrConflict, "%s is approved by an approve line in the Caddyfile; remove the line and reload, or disable the widget", id)
}

// SetDisabled turns a widget off or on again, whatever its version. The audit trail names p.
func (l *Ledger) SetDisabled(ctx context.Context, who string, p *Package, disabled bool) error {
	return l.decide(ctx, who, func(s *Snapshot) (*ruling, error) {
		record, action := s.state.Records[p.ID], ActionEnable
		if record.Disabled == disabled {
			return nil, nil
		}
		record.Disabled = disabled
		if disabled {
			action = ActionDisable
		}
		return change(action, p, record), nil
	})
}

// Remove forgets a widget: its uploads, its approval and the copies kept of it.
func (l *Ledger) Remove(ctx context.Context, who string, id ID) error {
	return l.decide(ctx, who, func(s *Snapshot) (*ruling, error) {
		record, ok := s.state.Records[id]
		if !ok && s.Knows(id) {
			return nil, ConfiguredError(id)
		} else if !ok {
			return nil, Refusal(ErrUnknown, "there is no widget %s; check its id", id)
		}
		subject := &Package{Version: Version{ID: id}}
		for _, p := range record.Kept() {
			subject = p
		}
		// Otherwise anyone could start it again, by uploading what an approve line names.
		staysOff := record.Disabled && len(s.configured[id]) > 0
		return change(ActionRemove, subject, Record{Disabled: staysOff}), nil
	})
}

// SeeCatalog refuses an index that is older than one seen at the same URL, on any node.
func (l *Ledger) SeeCatalog(ctx context.Context, who, url string, generated time.Time) error {
	return l.decide(ctx, who, func(s *Snapshot) (*ruling, error) {
		switch newest := s.state.Catalogs[url]; generated.Compare(newest) {
		case -1:
			return nil, Refusal(ErrConflict, "the catalog's index is from %s, but one from %s has been seen; have its publisher build it again",
				generated.UTC().Format(time.RFC3339), newest.UTC().Format(time.RFC3339))
		case 0:
			return nil, nil
		}
		return &ruling{Entry: Entry{Event: Event{Action: ActionSeeCatalog, Catalog: url}, Generated: generated}}, nil
	})
}

func change(action Action, subject *Package, record Record) *ruling {
	event := Event{Action: action, ID: subject.ID, Hash: subject.Hash, Fingerprint: subject.Fingerprint, Version: subject.About.Version}
	return &ruling{Entry: Entry{Event: event, Record: record}, subject: subject}
}

func (r *ruling) replacing(p *Package) *ruling {
	if p != nil && p.Version != r.subject.Version {
		r.ReplacedVersion, r.ReplacedHash = p.About.Version, p.Hash
	}
	return r
}

func (r *ruling) keeping(content Content) *ruling {
	r.content = content
	return r
}
