package cli

import (
	"encoding/json"
	"strings"
	"testing"
)

// steering holds ESC, BEL, CR, C1 CSI, a bidi override, a zero-width space, a line
// separator, a Hangul filler and a tag character.
const (
	steering    = "\x1b\a\r\u009b\u202e\u200b\u2028\u3164\U000e0041"
	hostileText = "Café 日本\nSigner\tX" + steering
)

func wantInert(t *testing.T, output string) {
	t.Helper()
	if strings.ContainsAny(output, steering+"\t") || strings.Contains(output, "\nSigner\tX") {
		t.Errorf("the output can steer a terminal: %+q", output)
	}
}

func TestManifestTextCannotSteerTheTerminal(t *testing.T) {
	inWorkspace(t)
	quoted, err := json.Marshal(hostileText)
	must(t, err)
	edit(t, notesManifest, `"notes"`, string(quoted))
	refusal := widgets("verify", notes).stderr
	wantInert(t, refusal)
	wantText(t, refusal, "name: it has the control character")

	// These are no control characters, so a name may have them.
	const name = "Café 日本\u202e\u200b\u3164\U000e0041"
	edit(t, notesManifest, string(quoted), `"`+name+`"`)
	if got := fields(t, "verify", notes)["name"]; got != name {
		t.Fatalf("--json changed the name to %+q", got)
	}
	wantInert(t, succeed(t, "verify", notes, "--json").stdout)
	text := succeed(t, "verify", notes).stdout
	wantInert(t, text)
	wantText(t, text, `Café 日本\u202e`)
}

func TestFileNamesCannotSteerTheTerminal(t *testing.T) {
	inWorkspace(t)
	write(t, notes+"/\u202egnp/.DS_Store", "")
	warning := succeed(t, "hash", notes).stderr
	wantInert(t, warning)
	wantText(t, warning, `\u202egnp/.DS_Store`)

	refusal := widgets("hash", hostileText).stderr
	wantInert(t, refusal)
	wantText(t, refusal, `\u001b`)
}
