package gate

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

func newKeyFile(t *testing.T) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "acme.key")
	_, err := widget.CreateKeyFile(name)
	must(t, err)
	content, err := os.ReadFile(name)
	must(t, err)
	return string(content)
}

// storeUnchecked puts a version of notes into storage, past the gate's check for secrets.
func (n node) storeUnchecked(t *testing.T, more map[string]string) approvals.Version {
	t.Helper()
	files := fstest.MapFS{"widget.json": {Data: []byte(notesManifest)}, "index.html": {Data: []byte("page")}}
	for path, content := range more {
		files[path] = &fstest.MapFile{Data: []byte(content)}
	}
	pkg, err := widget.ReadAllowingSecrets(files)
	must(t, err)
	p, content := copyOf(pkg, files)
	must(t, n.ledger.Install(t.Context(), "ci", p, content))
	return pkg.Version()
}

func TestAStoredPackageWithSecretsRunsWithoutThem(t *testing.T) {
	n := startNode(t, storetest.SQLite(t))
	v := n.storeUnchecked(t, map[string]string{"data/a.json": newKeyFile(t), "data/b.json": "{}", ".env": "secret"})
	must(t, n.ledger.ApproveUpload(t.Context(), "reviewer", v, approvals.Consent{Shown: approvals.Unsigned}))

	address, err := n.Running(notes)
	must(t, err)
	for path, want := range map[string]error{"": nil, "data/b.json": nil, "data/a.json": ErrNotFound, ".env": ErrNotFound} {
		address.File = path
		if _, _, err := n.File(t.Context(), address, Form{}); !errors.Is(err, want) {
			t.Errorf("%q gave %v, want %v", path, err, want)
		}
	}
	_, err = n.OpenSession(t.Context(), notes, "u1")
	must(t, err)
	n.run(t, "an update without them")
}

func TestAStoredUploadWithSecretsCannotBeApproved(t *testing.T) {
	n := startNode(t, storetest.SQLite(t))
	must(t, n.Approve(t.Context(), request(n.storeUnchecked(t, map[string]string{"a.json": "{}"})), approvals.Consent{Shown: approvals.Unsigned}))
	for path, cause := range map[string]string{"a.json": "is a private signing key", ".env": "may hold secrets"} {
		content := map[string]string{"a.json": newKeyFile(t), ".env": "secret"}[path]
		err := n.Approve(t.Context(), request(n.storeUnchecked(t, map[string]string{path: content})), approvals.Consent{Shown: approvals.Unsigned})
		if !errors.Is(err, approvals.ErrConflict) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestADiffShowsNoSecretAndHidesNothingElse(t *testing.T) {
	n := startNode(t, storetest.SQLite(t))
	v := n.storeUnchecked(t, map[string]string{"removed": newKeyFile(t), "was.js": newKeyFile(t), "becomes": "old", ".env": "A=1"})
	must(t, n.ledger.ApproveUpload(t.Context(), "reviewer", v, approvals.Consent{Shown: approvals.Unsigned}))
	n.storeUnchecked(t, map[string]string{"added": newKeyFile(t), "was.js": "run()", "becomes": newKeyFile(t), ".env": "A=2", "plain": "run()"})

	d, err := n.Diff(t.Context(), notes, "")
	must(t, err)
	omitted := map[string]string{}
	for _, file := range d.Files {
		omitted[file.Path] = file.Omitted
		if strings.Contains(file.Diff, "seed") || strings.Contains(file.Diff, "A=") || strings.Contains(file.Diff, "+run()") == (file.Omitted == "secret") {
			t.Errorf("%s is shown as %q", file.Path, file.Diff)
		}
	}
	want := map[string]string{"removed": "secret", "added": "secret", "becomes": "secret", ".env": "secret", "was.js": "unknown", "plain": ""}
	if diff := cmp.Diff(want, omitted); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
