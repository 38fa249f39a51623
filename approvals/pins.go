package approvals

import (
	"cmp"
	"context"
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

// checkShown refuses an approval whose prompt lacked a warning that is due now, or
// did not say that it would pin a key. That v's own key has been pinned since is harmless.
func (s *Snapshot) checkShown(v Version, shown SignatureState) error {
	if present := s.Signature(v); shown != "" && shown != present && present != Signed {
		return Refusal(ErrConflict, "the key that is remembered for %s has changed since you saw %s, whose signature is now %s; look at it again", v.ID.Publisher(), v.ID, present)
	}
	return nil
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
func (s *Snapshot) pinFor(v Version) *Pin {
	if _, stored := s.state.Pins[v.ID.Publisher()]; stored || v.Fingerprint == "" || s.Signature(v) == KeyChanged {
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
			return nil, Refusal(ErrConflict, "the key of %s comes from an approve line; change it in the Caddyfile and reload", publisher)
		}
		return nil, Refusal(ErrUnknown, "no key is remembered for %.80q; check the publisher's name", publisher)
	})
}
