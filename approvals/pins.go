package approvals

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// Pin is the key that is remembered for a publisher.
type Pin struct {
	Publisher   string      `json:"name"`
	Fingerprint Fingerprint `json:"fingerprint"`

	// Since is when an approval pinned it. It is zero for a key from the configuration.
	Since time.Time `json:"since,omitzero"`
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

// Remembered returns a publisher's pinned key, or else those that the configuration names.
func (s *Snapshot) Remembered(publisher string) []Fingerprint {
	if pin, ok := s.state.Pins[publisher]; ok {
		return []Fingerprint{pin.Fingerprint}
	}
	return slices.Clone(s.configuredPins[publisher])
}

// Signature returns the state of a version's signature.
func (s *Snapshot) Signature(v Version) SignatureState {
	switch remembered := s.Remembered(v.ID.Publisher()); {
	case slices.Contains(remembered, v.Fingerprint):
		return Signed
	case len(remembered) > 0:
		return KeyChanged
	case v.Fingerprint != "":
		return SignedNew
	default:
		return Unsigned
	}
}

// Pinned returns the key that an approval has pinned for a publisher, if one has.
func (s *Snapshot) Pinned(publisher string) Fingerprint { return s.state.Pins[publisher].Fingerprint }

// ErrKeyChanged matches the refusal of a decision that rests on a key which is no longer
// the remembered one. Such a refusal matches [ErrConflict] too.
var ErrKeyChanged = fmt.Errorf("%w: the remembered key has changed", ErrConflict)

// checkKeys refuses an approval whose prompt lacked a warning that is due now, or did not
// say which key it would pin or replace. That v's own key has been pinned since is harmless.
func (s *Snapshot) checkKeys(v Version, consent Consent) error {
	publisher, present := v.ID.Publisher(), s.Signature(v)
	changed := Refusal(ErrKeyChanged, "the key that is remembered for %s has changed since you saw %s, whose signature is now %s; look at it again", publisher, v.ID, present)
	switch {
	case present == Signed:
		return nil
	case consent.Shown != "" && consent.Shown != present:
		return changed
	case consent.ReplaceKey == "":
		return nil
	case v.Fingerprint == "":
		return Refusal(ErrConflict, "this version of %s is not signed, so it has no key to remember; approve it without replacing the key", v.ID)
	case s.Pinned(publisher) == "" && present == KeyChanged:
		return configuredKeyError(publisher)
	case s.Pinned(publisher) != consent.ReplaceKey:
		return changed
	}
	return nil
}

func configuredKeyError(publisher string) error {
	return Refusal(ErrConflict, "the key of %s comes from an approve line; change it in the Caddyfile and reload", publisher)
}

// Publishers returns every remembered key, sorted by publisher.
func (s *Snapshot) Publishers() []Pin {
	pins := []Pin{}
	for _, pin := range s.state.Pins {
		pins = append(pins, pin)
	}
	for publisher, fingerprints := range s.configuredPins {
		if _, stored := s.state.Pins[publisher]; !stored {
			for _, fingerprint := range fingerprints {
				pins = append(pins, Pin{Publisher: publisher, Fingerprint: fingerprint})
			}
		}
	}
	slices.SortStableFunc(pins, func(a, b Pin) int { return cmp.Compare(a.Publisher, b.Publisher) })
	return pins
}

// pinFor returns the pin that approving v makes, or nil.
func (s *Snapshot) pinFor(v Version, consent Consent) *Pin {
	if v.Fingerprint == "" || v.Fingerprint == s.Pinned(v.ID.Publisher()) || s.Signature(v) == KeyChanged && consent.ReplaceKey == "" {
		return nil
	}
	return &Pin{v.ID.Publisher(), v.Fingerprint, now()}
}

// ForgetKey removes a publisher's pin, so that the next signed widget approved sets a new one.
func (l *Ledger) ForgetKey(ctx context.Context, who, publisher string) error {
	return l.decide(ctx, who, func(s *Snapshot) (*ruling, error) {
		pin, stored := s.state.Pins[publisher]
		switch {
		case stored:
			return &ruling{Entry: Entry{Event: Event{Action: ActionForgetKey, Publisher: publisher, Fingerprint: pin.Fingerprint}}}, nil
		case len(s.configuredPins[publisher]) > 0:
			return nil, configuredKeyError(publisher)
		}
		return nil, Refusal(ErrUnknown, "no key is remembered for %.80q; check the publisher's name", publisher)
	})
}
