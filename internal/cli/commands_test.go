package cli

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/internal/catalog"
)

func TestApproveLineGainsTheFingerprintOnceSigned(t *testing.T) {
	fingerprint := inWorkspace(t)
	unsigned := succeed(t, "hash", notes)
	if !regexp.MustCompile(`^approve acme\.notes [0-9a-f]{64}\n$`).MatchString(unsigned.stdout) || unsigned.stderr != "" {
		t.Fatalf("got %+v", unsigned)
	}

	want := strings.TrimSpace(unsigned.stdout) + " " + fingerprint + "\n"
	signed := succeed(t, "sign", notes, "--key", keyFile)
	zip := strings.TrimSpace(succeed(t, "pack", notes).stdout)
	for _, got := range []outcome{signed, succeed(t, "hash", notes+"/"), succeed(t, "hash", zip)} {
		if got.stdout != want || got.stderr != "" {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
	got := fields(t, "hash", zip)
	if line := fmt.Sprintln("approve", got["id"], got["hash"], got["fingerprint"]); line != want || zip != "acme.notes-0.1.0.zip" {
		t.Errorf("got %v from %s", got, zip)
	}
	fail(t, "a zip cannot be signed", "sign", zip, "--key", keyFile)
}

func TestEditAfterSigningFailsUntilSignedAgain(t *testing.T) {
	inWorkspace(t)
	succeed(t, "sign", notes, "--key", keyFile)
	write(t, notes+"/app.js", "edited")
	for _, command := range []string{"hash", "verify", "pack"} {
		fail(t, "does not match the files", command, notes)
	}
	succeed(t, "sign", notes, "--key", keyFile)
	succeed(t, "verify", notes)
}

func TestVerifyCanRequireASigner(t *testing.T) {
	fingerprint := inWorkspace(t)
	wantText(t, succeed(t, "verify", notes).stdout, "unsigned")
	fail(t, "signed by no key", "verify", notes, "--fingerprint", fingerprint)

	succeed(t, "sign", notes, "--key", keyFile)
	typed := strings.ToLower(strings.ReplaceAll(fingerprint, "-", ""))
	wantText(t, succeed(t, "verify", notes, "--fingerprint", typed).stdout, fingerprint)
	fail(t, "not by AAAA-AAAA-AAAA-AAAA", "verify", notes, "--fingerprint", "AAAA-AAAA-AAAA-AAAA")
	fail(t, "not a key fingerprint", "verify", notes, "--fingerprint", "")
}

func TestVerifySaysWhatAWidgetMayDo(t *testing.T) {
	inWorkspace(t)
	edit(t, notesManifest, `"permissions": ["storage"]`, `"permissions": ["links:open"], "kind": "trusted", "entry": "app.js"`)
	wantText(t, succeed(t, "verify", notes).stdout, "full access", "Open web pages in the browser [links:open]")
}

func TestOfflineCommandsOnlyWarnOfAHostsPermission(t *testing.T) {
	inWorkspace(t)
	edit(t, notesManifest, `"permissions": ["storage"]`, `"permissions": ["storage", "tasks:read"]`)
	for _, args := range [][]string{{"hash", notes}, {"verify", notes}, {"pack", notes}, {"sign", notes, "--key", keyFile}} {
		got := succeed(t, args...).stderr
		if wantText(t, got, "asks for tasks:read, which is not a built-in permission"); strings.Contains(got, "storage") {
			t.Errorf("%s warned of a built-in permission: %s", args[0], got)
		}
	}
}

func TestLitterCountsInTheHashAndIsNamedOnStandardError(t *testing.T) {
	inWorkspace(t)
	clean := succeed(t, "hash", notes)
	for _, name := range []string{"img/.DS_Store", ".idea/a", ".idea/b", ".well-known/a", ".env.example"} {
		write(t, filepath.Join(notes, name), "x")
	}
	got := succeed(t, "hash", notes)
	wantText(t, got.stderr, "Warning: acme.notes holds .idea, img/.DS_Store;")
	if got.stdout == clean.stdout || strings.Count(got.stdout, "\n") != 1 {
		t.Errorf("got %q", got.stdout)
	}
}

func TestWhatMayHoldSecretsIsNeverPublished(t *testing.T) {
	inWorkspace(t)
	commands := [][]string{{"sign", notes, "-k", keyFile}, {"hash", notes}, {"pack", notes}, {"catalog", notes, "-k", keyFile, "-o", "site"}}
	for _, args := range commands {
		succeed(t, args...)
	}
	must(t, os.Remove(notes+"/widget.sig"))
	for _, name := range []string{".git/HEAD", ".git/config", "api/.ENV.local"} {
		write(t, filepath.Join(notes, name), "x")
	}
	t.Setenv(tokenVariable, "token")
	console := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the package was sent") }))
	defer console.Close()
	for _, args := range append(commands, []string{"install", notes, "--console", console.URL}) {
		fail(t, ".git, api/.ENV.local may hold secrets", args...)
	}
	wantText(t, succeed(t, "verify", notes).stderr, "Warning: acme.notes holds .git, api/.ENV.local;")
}

func TestMisnamedFolderGetsAWarning(t *testing.T) {
	inWorkspace(t)
	must(t, os.Rename(notes, "dist"))
	wantText(t, succeed(t, "hash", "dist").stderr, "named dist; name it acme.notes")
}

func TestPrivateKeyIsNeverPublished(t *testing.T) {
	inWorkspace(t)
	write(t, notes+"/data/mine.json", `{"algorithm": "ed25519"}`)
	commands := [][]string{{"sign", notes, "-k", keyFile}, {"hash", notes}, {"pack", notes}, {"catalog", notes, "-k", keyFile, "-o", "site"}}
	for _, args := range commands {
		succeed(t, args...)
	}
	write(t, notes+"/data/mine.json", read(t, keyFile))
	for _, args := range commands {
		fail(t, `"data/mine.json" is a private signing key`, args...)
	}
}

func TestOutputNeverLandsInsideThePackage(t *testing.T) {
	inWorkspace(t)
	want := succeed(t, "sign", notes, "-k", keyFile).stdout
	t.Chdir(notes)
	succeed(t, "pack", ".", "--out", "../notes.zip")
	fail(t, "inside the package", "pack", ".")
	fail(t, "inside the package", "catalog", ".", "-k", "../"+keyFile, "--out", "new/site")
	if os.Symlink(notes, "../shortcut") == nil {
		fail(t, "inside the package", "pack", ".", "--out", "../shortcut/notes.zip")
	}
	if got := succeed(t, "hash", "."); got.stdout != want || got.stderr != "" {
		t.Errorf("got %+v, want %q", got, want)
	}
}

func TestFailedPackKeepsTheLastZip(t *testing.T) {
	inWorkspace(t)
	first := fields(t, "pack", notes, "-o", "notes.zip")
	write(t, notesManifest, "{")
	fail(t, "line 1", "pack", notes, "-o", "notes.zip")
	if got := fmt.Sprintf("%x", sha256.Sum256([]byte(read(t, "notes.zip")))); got != first["zipSha256"] {
		t.Errorf("the zip's digest is %s, and was %s", got, first["zipSha256"])
	}
}

func TestStarterIsValidForTheLongestID(t *testing.T) {
	t.Chdir(t.TempDir())
	id := "a." + strings.Repeat("b", 62)
	dir := fields(t, "init", id, "--root", "new/widgets")["dir"]
	if got := fields(t, "verify", dir); got["id"] != id || dir != filepath.Join("new", "widgets", id) {
		t.Errorf("got %v in %s", got, dir)
	}
}

func TestCatalogIsSignedAndSurvivesAFailedRebuild(t *testing.T) {
	inWorkspace(t)
	succeed(t, "init", "acme.clock")
	succeed(t, "sign", notes, "-k", keyFile)
	succeed(t, "keygen", "catalog.key")
	built := fields(t, "catalog", notes, "-k", "catalog.key", "-o", "site")

	write(t, notes+"/app.js", "edited")
	succeed(t, "sign", notes, "-k", keyFile)
	fail(t, "acme.clock is unsigned", "catalog", notes, "acme.clock", "-k", "catalog.key", "-o", "site")

	key, err := base64.StdEncoding.DecodeString(built["publicKey"])
	must(t, err)
	signature, err := base64.StdEncoding.DecodeString(read(t, "site/index.json.sig"))
	must(t, err)
	data := []byte(read(t, built["index"]))
	var index catalog.Index
	must(t, json.Unmarshal(data, &index))
	if !ed25519.Verify(key, data, signature) || len(index.Widgets) != 1 {
		t.Fatalf("bad signature or index: %s", data)
	}
	if entry := index.Widgets[0]; fields(t, "hash", "site/"+entry.Zip)["hash"] != string(entry.Hash) {
		t.Errorf("%s is not the package listed", entry.Zip)
	}
}

func TestTokenLineHoldsOnlyTheTokensHash(t *testing.T) {
	seen := map[string]bool{}
	for role, args := range map[string][]string{"approver": {"token", "ops"}, "api_key": {"token", "ops", "--api-key"}, "host_key": {"token", "ops", "--host-key"}} {
		got := fields(t, args...)
		secret := got["token"]
		if want := fmt.Sprintf("%s ops %x", role, sha256.Sum256([]byte(secret))); got["line"] != want || len(secret) < 26 || seen[secret] {
			t.Errorf("got %v", got)
		}
		seen[secret] = true
	}
}

func TestTokenIsSavedInANewPrivateFileAndNotPrinted(t *testing.T) {
	t.Chdir(t.TempDir())
	printed := succeed(t, "token", "ops", "--out", "ops.token").stdout
	fail(t, "already exists", "token", "ops", "--out", "ops.token")
	saved, err := os.ReadFile("ops.token")
	must(t, err)
	if want := fmt.Sprintf("approver ops %x\n", sha256.Sum256([]byte(strings.TrimSpace(string(saved))))); printed != want {
		t.Errorf("printed %q, want %q", printed, want)
	}
	info, err := os.Stat("ops.token")
	must(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the file's mode is %v", info.Mode())
	}
	if got := fields(t, "token", "ops", "--out", "second.token"); got["token"] != "" {
		t.Errorf("--json printed the token: %v", got)
	}
}

func TestTokenIsForOneJobAndOnlyAnAPIKeyHasPublishers(t *testing.T) {
	wantText(t, succeed(t, "token", "ci", "--api-key", "--publisher", "Globex", "--publisher", "acme").stdout, " acme globex\n")
	fail(t, "a key does one job", "token", "ci", "--api-key", "--host-key")
	fail(t, "only a key can be limited", "token", "ci", "--publisher", "acme")
	for _, publisher := range []string{"", "acme.notes", "acme globex", "{$X}"} {
		fail(t, "is not a publisher", "token", "ci", "--api-key", "--publisher", publisher)
	}
}

func TestLabelHashesThePublisherAsWritten(t *testing.T) {
	for publisher, want := range map[string]string{"acme": "qivthlmhyfekbiqklot42xv4vj\n", "Acme": "g4bwzwhzorwtguby5sus7cttvz\n"} {
		if got := succeed(t, "label", publisher).stdout; got != want {
			t.Errorf("%s: got %q", publisher, got)
		}
	}
	wantText(t, succeed(t, "label", "acme\r").stderr, "white space")
}

func TestVerifyFindsAFileWhoseNameIsDecomposed(t *testing.T) {
	inWorkspace(t)
	write(t, notes+"/cafe\u0301.js", "")
	edit(t, notes+"/index.html", `src="app.js"`, "src=\"caf\u00e9.js\"")
	if got := succeed(t, "verify", notes).stderr; got != "" {
		t.Error(got)
	}
}

func TestVerifyNamesAnAbsolutePathAndBothRemedies(t *testing.T) {
	inWorkspace(t)
	edit(t, notes+"/index.html", `src="app.js"`, `src="/app.js"`)
	wantText(t, succeed(t, "verify", notes).stderr, `"index.html" loads files by absolute path ("/app.js")`, "own_origins", `base: "./"`)
	if got := succeed(t, "verify", notes, "--own-origins").stderr; got != "" {
		t.Errorf("under own_origins: %s", got)
	}
}
