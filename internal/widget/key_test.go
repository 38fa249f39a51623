package widget

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestKeyFileIsPrivateAndNeverReplaced(t *testing.T) {
	name := filepath.Join(t.TempDir(), "acme.key")
	key, err := CreateKeyFile(name)
	must(t, err)
	_, err = CreateKeyFile(name)
	wantError(t, err, "already exists")

	file, err := os.Open(name)
	must(t, err)
	defer file.Close()
	read, err := ReadKey(file)
	must(t, err)
	if !read.Equal(key) {
		t.Error("the file holds another key")
	}
	info, err := file.Stat()
	must(t, err)
	if runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("mode is %v", info.Mode())
	}
}

var (
	testSeed    = base64.StdEncoding.EncodeToString(testKey.Seed())
	testPublic  = base64.StdEncoding.EncodeToString(PublicKey(testKey))
	testKeyFile = fmt.Sprintf("{\"algorithm\":\"ed25519\",\n\"seed\":%q,\n\"publicKey\":%q}\n", testSeed, testPublic)
)

func TestKeyReadsTheSameHoweverItWasSaved(t *testing.T) {
	for name, text := range savedForms(t, testKeyFile) {
		if key, err := ReadKey(strings.NewReader(text)); err != nil || !key.Equal(testKey) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDamagedKeyIsRefusedWithoutShowingItsSeed(t *testing.T) {
	for want, text := range map[string]string{
		"does not belong": strings.Replace(testKeyFile, testPublic, testSeed, 1),
		"seed: it is not": strings.Replace(testKeyFile, testSeed, testSeed+"A", 1),
		"algorithm":       strings.Replace(testKeyFile, "ed25519", "rsa", 1),
		"line 2":          testKeyFile[:60],
		"over 4 KiB":      testKeyFile + strings.Repeat(" ", MaxKeyFileBytes),
	} {
		_, err := ReadKey(strings.NewReader(text))
		wantError(t, err, want)
		if strings.Contains(err.Error(), testSeed[:8]) {
			t.Errorf("the seed is in %q", err)
		}
	}
}
