package approvals

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"regexp"
	"strings"
)

// maxIDLength is the most bytes in an [ID].
const maxIDLength = 64

// ID names a widget, as "<publisher>.<name>". It is safe in a path or a storage key.
type ID string

var idForm = regexp.MustCompile(`^[a-z0-9-]+\.[a-z0-9-]+$`)

// ParseID checks the form of an id.
func ParseID(text string) (ID, error) {
	if len(text) > maxIDLength || !idForm.MatchString(text) {
		return "", fmt.Errorf("%.80q is not a widget id; write <publisher>.<name> in lower-case letters, digits and hyphens, at most %d in all, such as acme.notes", text, maxIDLength)
	}
	return ID(text), nil
}

// Publisher returns the part before the dot.
func (id ID) Publisher() string {
	publisher, _, _ := strings.Cut(string(id), ".")
	return publisher
}

// Hash is the content hash of a package: 64 lower-case hex digits.
type Hash string

// ParseHash reads a hash in either case.
func ParseHash(text string) (Hash, error) {
	if len(text) != 2*sha256.Size || strings.Trim(text, "0123456789abcdefABCDEF") != "" {
		return "", fmt.Errorf("%.80q is not a content hash; write the 64 hex digits that `caddy widgets hash <dir>` prints", text)
	}
	return Hash(strings.ToLower(text)), nil
}

// Fingerprint is the short name of a signing key, such as 5IOA-E6YM-TXSA-6GMQ.
// The empty fingerprint stands for no key.
type Fingerprint string

// FingerprintOf returns the first 10 bytes of the key's SHA-256, in base32.
func FingerprintOf(key ed25519.PublicKey) Fingerprint {
	if len(key) == 0 {
		return ""
	}
	sum := sha256.Sum256(key)
	return grouped(base32.StdEncoding.EncodeToString(sum[:10]))
}

var fingerprintForm = regexp.MustCompile(`^[A-Za-z2-7]{16}$`)

// ParseFingerprint reads a fingerprint in either case, with or without dashes.
func ParseFingerprint(text string) (Fingerprint, error) {
	letters := strings.ReplaceAll(text, "-", "")
	if !fingerprintForm.MatchString(letters) {
		return "", fmt.Errorf("%.80q is not a key fingerprint; write the 16 letters and digits that `caddy widgets verify <dir>` prints, such as 5IOA-E6YM-TXSA-6GMQ", text)
	}
	return grouped(strings.ToUpper(letters)), nil
}

func grouped(s string) Fingerprint {
	return Fingerprint(s[:4] + "-" + s[4:8] + "-" + s[8:12] + "-" + s[12:])
}
