package cli

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/internal/signeddoc"
)

// signed signs a file, and checks the envelope against the key in the salt.
func signed(t *testing.T, name, content string, flags ...string) (mimeType, body string) {
	t.Helper()
	write(t, name, content)
	got := fields(t, append([]string{"sign-document", name, "--key", keyFile}, flags...)...)
	var envelope signeddoc.Envelope
	must(t, json.Unmarshal([]byte(read(t, got["file"])), &envelope))
	key, err := base64.StdEncoding.DecodeString(strings.Split(got["saltPrefix"], ":")[1])
	must(t, err)
	digest := sha256.Sum256(envelope.Body)
	statement := "scf-signed-document-v1\x00" + envelope.MIMEType + "\x00" + hex.EncodeToString(digest[:])
	if !ed25519.Verify(key, []byte(statement), envelope.Signature) {
		t.Errorf("%s: the envelope does not verify", name)
	}
	return envelope.MIMEType, string(envelope.Body)
}

func TestSignDocumentNormalizesOnlyPages(t *testing.T) {
	inWorkspace(t)
	mimeType, body := signed(t, "PAGE.HTM", "<p>Grüße")
	wantText(t, mimeType+"\n"+strings.ToLower(body), "text/html; charset=utf-8\n<!doctype html>", "<script", "<p>grüße")

	mimeType, body = signed(t, "page", "<p>caf\xe9", "--type", "text/html; charset=latin1", "--no-runtime", "--out", "out.json")
	if mimeType != "text/html; charset=windows-1252" || strings.Contains(body, "<script") || !strings.Contains(body, "caf\xe9") {
		t.Errorf("got %s: %q", mimeType, body)
	}
	if mimeType, body = signed(t, "a.svg", "<svg/>"); mimeType != "image/svg+xml" || body != "<svg/>" {
		t.Errorf("got %s: %q", mimeType, body)
	}
}

func TestSignDocumentNamesWhatIsWrong(t *testing.T) {
	inWorkspace(t)
	write(t, "page.html", "<p>")
	write(t, "page", "<p>")
	write(t, "big.txt", "")
	write(t, "empty.html", "")
	succeed(t, "keygen", "other.json")
	must(t, os.Truncate("big.txt", signeddoc.MaxBodyBytes+1))
	fail(t, "no key to sign with", "sign-document", "page.html")
	for want, args := range map[string][]string{
		"absent.html: no such file": {"absent.html"},
		"it is empty":               {"empty.html"},
		"name one file":             {notes},
		"up to 32 MiB":              {"big.txt"},
		"--type text/html":          {"page"},
		"is not a media type":       {"page", "--type", "html"},
		"would publish the key":     {keyFile, "--type", "text/plain"},
		"publish the key":           {"other.json"},
		"would replace other.json":  {"page.html", "--out", "other.json"},
		"would replace page.html":   {"page.html", "--out", "page.html"},
		"would replace " + keyFile:  {"page.html", "--out", keyFile},
	} {
		fail(t, want, append([]string{"sign-document", "--key", keyFile}, args...)...)
	}
}
