package cli

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	"github.com/spf13/cobra"
)

type outcome struct {
	stdout, stderr string
	err            error
}

// widgets runs `caddy widgets` under a root command like Caddy's.
func widgets(args ...string) outcome { return widgetsReading(strings.NewReader(""), args...) }

func widgetsReading(stdin io.Reader, args ...string) outcome {
	root, cmd := &cobra.Command{Use: "caddy", SilenceUsage: true}, &cobra.Command{Use: "widgets"}
	addCommands(cmd, nil)
	root.AddCommand(cmd)
	var stdout, stderr strings.Builder
	root.SetIn(stdin)
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	root.SetArgs(append([]string{"widgets"}, args...))
	err := root.Execute()
	return outcome{stdout.String(), stderr.String(), err}
}

func succeed(t *testing.T, args ...string) outcome {
	t.Helper()
	got := widgets(args...)
	if got.err != nil {
		t.Fatalf("%q: %v", args, got.err)
	}
	return got
}

// fields runs a command with --json, and returns the text fields of its result.
func fields(t *testing.T, args ...string) map[string]string {
	t.Helper()
	var all map[string]any
	must(t, json.Unmarshal([]byte(succeed(t, append(args, "--json")...).stdout), &all))
	texts := map[string]string{}
	for name, value := range all {
		if text, ok := value.(string); ok {
			texts[name] = text
		}
	}
	return texts
}

// fail wants an error of one line, and nothing on standard output.
func fail(t *testing.T, want string, args ...string) {
	t.Helper()
	got := widgets(args...)
	if got.err == nil || !strings.Contains(got.err.Error(), want) || strings.Contains(got.err.Error(), "\n") || got.stdout != "" {
		t.Errorf("%q: got %+v, want an error with %q", args, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

const (
	notes         = "acme.notes"
	notesManifest = notes + "/widget.json"
	keyFile       = "acme.key"
)

// inWorkspace moves to a new folder that holds a starter widget and a key, and
// returns the key's fingerprint.
func inWorkspace(t *testing.T) string {
	t.Helper()
	t.Chdir(t.TempDir())
	succeed(t, "init", notes)
	return fields(t, "keygen", keyFile)["fingerprint"]
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	must(t, err)
	return string(data)
}

func write(t *testing.T, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.WriteFile(name, []byte(text), 0o644))
}

func edit(t *testing.T, name, old, replacement string) {
	t.Helper()
	write(t, name, strings.Replace(read(t, name), old, replacement, 1))
}

func TestRegisterAddsTheCommandToCaddy(t *testing.T) {
	if _, done := caddycmd.Commands()["widgets"]; !done { // -count runs a test again
		Register(nil)
	}
	cmd := &cobra.Command{}
	caddycmd.Commands()["widgets"].CobraFunc(cmd)
	if found, _, err := cmd.Find([]string{"hash"}); err != nil || found.Name() != "hash" {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestMistakenCommandLineFailsWithItsCause(t *testing.T) {
	inWorkspace(t)
	for want, args := range map[string][]string{
		`unknown command "hsah"`:            {"hsah", notes},
		"write caddy widgets hash <dir":     {"hash"},
		"give the folder that holds":        {"hash", "missing"},
		"this is not a package":             {"hash", notesManifest},
		"not a whole zip file":              {"hash", keyFile},
		"there is no widget.json":           {"verify", t.TempDir()},
		"there is no key to sign with":      {"sign", notes},
		"give --key a file":                 {"sign", notes, "--key", "missing"},
		"key file " + notesManifest:         {"sign", notes, "--key", notesManifest},
		"acme.key already exists":           {"keygen", keyFile},
		"acme.notes already exists":         {"init", notes},
		"is not a widget id":                {"init", "../notes"},
		"write plain or vite":               {"init", "acme.new", "--template", "react"},
		"cannot write missing/a.zip":        {"pack", notes, "--out", "missing/a.zip"},
		"acme.key is not the name of a zip": {"pack", notes, "--out", keyFile},
		"give --out a folder":               {"catalog", notes, "--key", keyFile},
		"cannot name a token's holder":      {"token", "a b\n}"},
		"is empty or not UTF-8":             {"label", ""},
	} {
		fail(t, want, args...)
	}
}
