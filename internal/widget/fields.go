package widget

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// These check one field of a JSON file: a manifest, a signature or a key.

func inField(field string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", field, err)
}

func checkFormatVersion(version int) error {
	if version != 1 {
		return errors.New("it is missing, or not the one version that can be read; write 1")
	}
	return nil
}

func required(text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("it is missing or blank; give it some text")
	}
	return nil
}

func requiredText(text string, limit int) error {
	return cmp.Or(required(text), optionalText(text, limit))
}

func optionalText(text string, limit int) error {
	if length := utf8.RuneCountInString(text); length > limit {
		return fmt.Errorf("it is %d characters long; shorten it to %d", length, limit)
	}
	return nil
}

func oneOf(value string, allowed ...string) error {
	if !slices.Contains(allowed, value) {
		return fmt.Errorf("%.80q is not known; write %s", value, strings.Join(allowed, " or "))
	}
	return nil
}

// decodeBase64 never quotes its text, which may be a secret.
func decodeBase64(text string, size int) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(data) != size {
		return nil, fmt.Errorf("it is not %d bytes in base64; restore the file as it was written", size)
	}
	return data, nil
}
