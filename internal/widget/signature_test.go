package widget

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// The vector is agentmux.notes 1.0.0, from AgentMux's public catalog.
func TestAgentMuxVectorVerifies(t *testing.T) {
	var files []File
	for path, digest := range map[string]string{
		"app.js":      "4624500b0cc8cc6af329bce09ab8aa2a0a9f554f617080afdb2c11673aaf89ed",
		"index.html":  "3aa9e430a9f63135c23771aaaf454afdbf1abb49f2a4fb623dd82fa6fc4d2f85",
		"widget.json": "61700239357fe204cdde77ca03c4e986b0e507e6957ba07385a6ca3e5e4916c1",
	} {
		sum, err := hex.DecodeString(digest)
		must(t, err)
		files = append(files, File{Path: path, Digest: [sha256.Size]byte(sum)})
	}
	pkg := Package{Manifest: Manifest{ID: "agentmux.notes", Version: "1.0.0"}, Hash: ContentHash(files)}
	if pkg.Hash != "84a88724bdbd81ca462a5b6d19b1a053c9e87f1c79b4e1d7f761cf9fb01e7af7" {
		t.Fatalf("hash is %s", pkg.Hash)
	}

	signature := []byte(`{"sigVersion":1,"algorithm":"ed25519","publicKey":"r5O/BEEwzQLhXiCS11Dd4Z4RXhlVhySVBk81mZEqI3k=",
		"signature":"oUiEOVV40PcRMv46PvwGaV/dnMtZlbdoqukxAPWjQYKZvQpuUtg0ANk6yLJJzoCGgk6pbBTle0nqJSJK5EH3Bw=="}`)
	key, err := pkg.verifySignature(signature)
	must(t, err)
	if got := approvals.FingerprintOf(key); got != "5IOA-E6YM-TXSA-6GMQ" {
		t.Errorf("fingerprint is %s", got)
	}

	otherID, otherVersion := pkg, pkg
	otherID.Manifest.ID, otherVersion.Manifest.Version = "agentmux.other", "1.0.1"
	for _, other := range []Package{otherID, otherVersion} {
		_, err := other.verifySignature(signature)
		wantError(t, err, "does not match")
	}
}

func TestSigningLeavesTheHashAlone(t *testing.T) {
	before, after := mustRead(t, notes()), mustRead(t, signed(t, notes()))
	if before.Signer != nil || !after.Signer.Equal(testKey.Public()) {
		t.Errorf("signers are %x and %x", before.Signer, after.Signer)
	}
	if before.Hash != after.Hash || contains(after.Files, SignatureName) {
		t.Errorf("the signature counts as content: %v", after.Files)
	}
}

func TestAnyChangeAfterSigningIsInvalidUntilSignedAgain(t *testing.T) {
	signature := string(signed(t, notes("a.css", "a"))[SignatureName].Data)
	mustRead(t, notes(SignatureName, signature, "a.css", "a"))
	for name, pairs := range map[string][]string{
		"edited":           {"a.css", "b"},
		"removed":          {},
		"renamed":          {"b.css", "a"},
		"dotfile added":    {"a.css", "a", ".DS_Store", ""},
		"nested signature": {"a.css", "a", "js/" + SignatureName, ""},
	} {
		t.Run(name, func(t *testing.T) {
			changed := notes(append(pairs, SignatureName, signature)...)
			_, err := Read(changed)
			wantError(t, err, "widget.sig: the signature does not match")
			mustRead(t, signed(t, changed))
		})
	}
}

func TestMalformedSignatureIsInvalidRatherThanUnsigned(t *testing.T) {
	good := string(signed(t, notes())[SignatureName].Data)
	mustRead(t, notes(SignatureName, good))
	for want, bad := range map[string]string{
		"is empty":       "",
		"wrong kind":     "null",
		"line 2":         good[:10],
		"sigVersion":     strings.Replace(good, ": 1", ": 2", 1),
		"algorithm":      strings.Replace(good, "ed25519", "none", 1),
		"publicKey: it":  strings.Replace(good, `"publicKey": "`, `"publicKey": "AAAA`, 1),
		"signature: it":  strings.Replace(good, `"signature": "`, `"signature": "!`, 1),
		"is given twice": strings.Replace(good, "{", `{"publicKey": "",`, 1),
		"over 4 KiB":     good + strings.Repeat(" ", MaxSignatureBytes),
	} {
		_, err := Read(notes(SignatureName, bad))
		wantError(t, err, SignatureName, want)
	}
}

// keylessSignature names the curve's neutral point as the key, under which it holds for every message.
func keylessSignature(t failer) []byte {
	neutral := append([]byte{1}, make([]byte, 63)...)
	if !ed25519.Verify(neutral[:32], []byte("anything"), neutral) {
		t.Fatalf("crypto/ed25519 refuses this signature by itself")
	}
	return fmt.Appendf(nil, `{"sigVersion": 1, "algorithm": "ed25519", "publicKey": %q, "signature": %q}`,
		base64.StdEncoding.EncodeToString(neutral[:32]), base64.StdEncoding.EncodeToString(neutral))
}

func TestKeyThatAnyoneCanSignWithIsRefused(t *testing.T) {
	_, err := Read(notes(SignatureName, string(keylessSignature(t))))
	wantError(t, err, "publicKey: anyone can sign")
	_, err = ParsePublicKey(base64.StdEncoding.EncodeToString(make([]byte, ed25519.PublicKeySize)))
	wantError(t, err, "anyone can sign")
}
