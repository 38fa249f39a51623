package widget

import (
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"
)

func TestAKeyIsRefusedHoweverItWasSaved(t *testing.T) {
	forms := map[string]string{
		"escaped":       strings.Replace(testKeyFile, "=", `\u003d`, 1),
		"with a note":   "// cl\xe9 de Acme\n" + testKeyFile,
		"in upper case": strings.NewReplacer("seed", "Seed", "ed25519", "Ed25519").Replace(testKeyFile),
		"seed alone":    fmt.Sprintf(`{"algorithm": "ed25519", "seed": %q}`, testSeed),
		"in a script":   fmt.Sprintf("export default { algorithm: 'ed25519', seed: '%s' };", testSeed),
		"at the limit":  strings.Repeat(" ", MaxKeyFileBytes-len(testKeyFile)) + testKeyFile,
	}
	maps.Copy(forms, savedForms(t, testKeyFile))
	for name, content := range forms {
		for _, path := range []string{"acme.key", "img/deep/logo.png", SignatureName} {
			t.Run(name+" as "+path, func(t *testing.T) {
				fsys := notes(path, content)
				_, readErr := Read(fsys)
				_, packErr := Pack(io.Discard, fsys)
				_, _, signErr := Sign(fsys, testKey)
				for _, err := range []error{readErr, packErr, signErr} {
					wantError(t, err, fmt.Sprintf("%q is a private signing key", path), "move it out")
				}
			})
		}
	}
}

func TestWhatOnlyLooksLikeAKeyIsAccepted(t *testing.T) {
	for _, content := range []string{
		fmt.Sprintf(`{"algorithm": "ed25519", "publicKey": %q}`, testPublic),
		fmt.Sprintf(`{"level": 3, "seed": %q}`, testSeed),
		strings.Replace(testKeyFile, testSeed, "<base64>", 1),
	} {
		mustRead(t, signed(t, notes("acme.key", content)))
	}
}

func FuzzTextAroundAKeyDoesNotHideIt(f *testing.F) {
	f.Add("const key = ", ";")
	f.Add("\x00\xff", "\xfe")
	f.Fuzz(func(t *testing.T, before, after string) {
		content := "\n" + before + testKeyFile + after // what starts with a BOM is in another encoding
		if got := IsKeyFile([]byte(content)); got != (len(content) <= MaxKeyFileBytes) {
			t.Fatalf("%q: got %t", content, got)
		}
	})
}
