package installation

import (
	"errors"
	"fmt"
	"slices"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
)

// Secret is a header that is added to one widget's requests to one origin.
type Secret struct {
	// The id of the widget.
	Widget string `json:"widget"`

	// Exactly one origin, such as `https://api.example.com`. The widget needs a `net:` permission for it too.
	Origin string `json:"origin"`

	// The header's name.
	Header string `json:"header"`

	// Its value. Write a placeholder, as in `Bearer {env.API_KEY}`, since the admin API shows the config.
	Value string `json:"value"`
}

// CheckSecrets checks all but the values, which may be known only where the server runs.
func CheckSecrets(secrets []Secret) error {
	_, err := readSecrets(secrets, func(_ Secret, parsed safefetch.Secret) (safefetch.Secret, error) { return parsed, nil })
	return err
}

// readSecrets quotes nothing in its errors that could be a value in the wrong place.
func readSecrets(secrets []Secret, complete func(Secret, safefetch.Secret) (safefetch.Secret, error)) (map[approvals.ID][]safefetch.Secret, error) {
	byWidget := map[approvals.ID][]safefetch.Secret{}
	for i, s := range secrets {
		id, err := approvals.ParseID(s.Widget)
		if err != nil {
			return nil, fmt.Errorf("secret %d does not start with a widget's id; write one such as acme.notes", i+1)
		}
		parsed, err := safefetch.NewSecret(s.Origin, s.Header)
		if slices.ContainsFunc(safefetch.SecretsFor(byWidget[id], parsed.Origin), func(earlier safefetch.Secret) bool { return earlier.Sets(s.Header) }) {
			err = errors.New("an earlier one has the same origin and header; keep one")
		}
		if err == nil {
			parsed, err = complete(s, parsed)
		}
		if err != nil {
			return nil, fmt.Errorf("secret %d, for %s: %w", i+1, id, err)
		}
		byWidget[id] = append(byWidget[id], parsed)
	}
	return byWidget, nil
}

// loadSecrets replaces the placeholders.
func (in *Installation) loadSecrets() (map[approvals.ID][]safefetch.Secret, error) {
	return readSecrets(in.Secrets, func(s Secret, parsed safefetch.Secret) (safefetch.Secret, error) {
		value, parts, err := Expand(s.Value)
		if err != nil {
			return parsed, fmt.Errorf("its value %w", err)
		}
		if len(parts) == 0 {
			parts = []string{value}
			WarnOfWrittenSecret(in.Logger, "secret "+s.Widget)
		}
		return parsed.WithValue(value, parts...)
	})
}
