// Package signeddoc signs documents for the Safe Content Frame shim, which shows
// nothing else on an origin whose salt names the key. That keeps a host from
// running a document of its own there, and so from reading what is stored.
package signeddoc

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"mime"
	"strings"
)

const (
	// MediaType is the type under which a host sends an envelope.
	MediaType = "application/vnd.scf-signed+json"

	// MaxBodyBytes keeps an envelope within the 64 MiB that the shim takes.
	MaxBodyBytes = 32 << 20

	maxTypeBytes = 255
)

// Envelope is a signed document. As JSON, its bytes are in base64.
type Envelope struct {
	MIMEType  string `json:"mimeType"`
	Body      []byte `json:"body"`
	Signature []byte `json:"signature"`
}

// CheckType refuses a type that the shim would, and returns it without parameters.
func CheckType(mimeType string) (essence string, err error) {
	essence, _, err = mime.ParseMediaType(mimeType)
	unprintable := strings.ContainsFunc(mimeType, func(r rune) bool { return r < ' ' || r > '~' })
	if err != nil || unprintable || len(mimeType) > maxTypeBytes || !strings.Contains(essence, "/") {
		return "", fmt.Errorf("%.80q is not a media type of up to %d ASCII characters; write one such as image/svg+xml", mimeType, maxTypeBytes)
	}
	return essence, nil
}

// Sign returns the envelope of a body and its type.
func Sign(key ed25519.PrivateKey, mimeType string, body []byte) (Envelope, error) {
	if _, err := CheckType(mimeType); err != nil {
		return Envelope{}, err
	}
	statement := fmt.Appendf(nil, "scf-signed-document-v1\x00%s\x00%x", mimeType, sha256.Sum256(body))
	return Envelope{mimeType, body, ed25519.Sign(key, statement)}, nil
}

// Salt returns the salt of an origin that shows only what key's owner signed.
func Salt(key ed25519.PublicKey, instance string) string {
	return "signed:" + base64.StdEncoding.EncodeToString(key) + ":" + instance
}
