// Package scfhash derives and parses the hostname labels of sandbox origins.
//
// Code from two publishers must never share an origin, or each could read the
// other's storage. A hash turns any id into one valid label that no other id
// can claim, whatever its length, case or punctuation.
//
// There are three kinds of label, and no label has the shape of two:
//
//	derive       recognize     one origin for each
//	Publisher    IsPublisher   publisher
//	Shim         IsShim        product, salt and parent of a Safe Content Frame
//	MCP          IsMCP         MCP server
//
// A server takes the label from a request's host with [Label].
package scfhash

import (
	"crypto/sha256"
	"encoding/base32"
	"strings"
)

const (
	alphabet             = letters + "234567"
	digits               = "0123456789"
	letters              = "abcdefghijklmnopqrstuvwxyz"
	publisherLabelLength = 26
)

var encoding = base32.NewEncoding(alphabet)

// Publisher returns the label of a publisher: the first 26 characters of the
// lower-case base32 (RFC 4648) of the SHA-256 of id, exactly as written.
func Publisher(id string) string {
	sum := sha256.Sum256([]byte(id))
	return encoding.EncodeToString(sum[:])[:publisherLabelLength]
}

// IsPublisher reports whether label has the shape of a publisher's label.
func IsPublisher(label string) bool {
	return len(label) == publisherLabelLength && !strings.ContainsFunc(label, isNotBase32)
}

// Label returns the lower-case label of a host that is exactly <label>.<domain>,
// in any case and with or without a port. The domain must be lower-case ASCII.
// A label has only letters, digits and hyphens, so it is safe in a path or a header.
func Label(host, domain string) (label string, ok bool) {
	name, port, _ := strings.Cut(host, ":")
	if strings.Trim(port, digits) != "" || strings.ContainsFunc(name, isNotASCII) {
		return "", false
	}
	label, rest, dotted := strings.Cut(strings.ToLower(name), ".")
	if !dotted || rest != domain || label == "" || strings.ContainsFunc(label, isNotInLabel) {
		return "", false
	}
	return label, true
}

func isNotBase32(r rune) bool { return (r < 'a' || r > 'z') && (r < '2' || r > '7') }

func isNotInLabel(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' }

// isNotASCII keeps letters such as the Kelvin sign from folding into a label.
func isNotASCII(r rune) bool { return r >= 0x80 }
