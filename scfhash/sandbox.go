package scfhash

import (
	"crypto/sha256"
	"encoding/hex"
	"math/big"
	"strings"
)

const (
	shimHashLength = 50
	shimSeparator  = "$@#|"
	mcpLabelLength = 32
	maxLabelLength = 63
)

// Shim returns the hash in the label of a Safe Content Frame, <hash>-h<digits>:
// the SHA-256 of its three inputs joined by "$@#|", as 50 digits of base 36.
// The caller adds -h and the digits, which are no part of the hash.
func Shim(product string, salt []byte, parentOrigin string) string {
	sum := sha256.Sum256([]byte(product + shimSeparator + string(salt) + shimSeparator + parentOrigin))
	hash := new(big.Int).SetBytes(sum[:]).Text(36)
	return strings.Repeat("0", shimHashLength-len(hash)) + hash
}

// IsShim reports whether label has the shape <hash>-h<digits>. Only the browser
// can check the hash itself, since the salt never reaches a server.
func IsShim(label string) bool {
	hash, version, _ := strings.Cut(label, "-h")
	return len(label) <= maxLabelLength && version != "" && strings.Trim(version, digits) == "" &&
		len(hash) == shimHashLength && strings.Trim(hash, digits+letters) == ""
}

// MCP returns the label of an MCP server: the first 32 hex digits of the
// SHA-256 of its URL, exactly as written.
func MCP(serverURL string) string {
	sum := sha256.Sum256([]byte(serverURL))
	return hex.EncodeToString(sum[:mcpLabelLength/2])
}

// IsMCP reports whether label has the shape of an MCP server's label.
func IsMCP(label string) bool {
	return len(label) == mcpLabelLength && strings.Trim(label, digits+"abcdef") == ""
}
