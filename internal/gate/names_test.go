package gate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

func TestAnApprovedPackageRunsWhateverItsNames(t *testing.T) {
	texts := map[string]string{
		"widget.json": strings.Replace(notesManifest, `"Notes"`, `"Two\nlines"`, 1), "index.html": "page",
		"cafe\u0301.txt": "decomposed", "th\u00e9.txt": "composed", ".env.e\u0301": "secret",
	}
	for _, source := range []string{"upload", "folder"} {
		t.Run(source, func(t *testing.T) {
			n := startNode(t, storetest.SQLite(t))
			consent := approvals.Consent{Shown: approvals.Unsigned}
			if source == "upload" {
				must(t, n.ledger.ApproveUpload(t.Context(), "reviewer", n.storeUnchecked(t, texts), consent))
			} else {
				root, files := t.TempDir(), fstest.MapFS{}
				for path, text := range texts {
					files[path] = &fstest.MapFile{Data: []byte(text)}
				}
				must(t, os.CopyFS(filepath.Join(root, string(notes)), files))
				n.packages = NewPackageIndex(root)
				pkg, err := widget.ReadAllowingSecrets(files)
				must(t, err)
				p, content := copyOf(pkg, files)
				must(t, n.ledger.Approve(t.Context(), "reviewer", p, content, consent))
			}
			_, err := n.OpenSession(t.Context(), notes, "u1")
			must(t, err)
			address, err := n.Running(notes)
			must(t, err)
			for path, want := range map[string]string{"caf\u00e9.txt": "decomposed", "the\u0301.txt": "composed", ".env.\u00e9": "", "\u00e9": ""} {
				if w, err := n.ask(t, address, path, ""); w.Body.String() != want || (err == nil) != (want != "") {
					t.Errorf("%+q gave %q, %v", path, w.Body, err)
				}
			}
		})
	}
}

func TestAFolderWithAMisleadingNameCannotBeApproved(t *testing.T) {
	n, root := startNode(t, storetest.SQLite(t)), t.TempDir()
	files := fstest.MapFS{"widget.json": {Data: []byte(strings.Replace(notesManifest, `"Notes"`, `"Two\nlines"`, 1))}, "index.html": {}}
	must(t, os.CopyFS(filepath.Join(root, string(notes)), files))
	n.packages = NewPackageIndex(root)
	pkg, err := widget.ReadAllowingSecrets(files)
	must(t, err)
	if err := n.Approve(t.Context(), request(pkg.Version()), approvals.Consent{Shown: approvals.Unsigned}); err == nil || !strings.Contains(err.Error(), "control character") {
		t.Errorf("got %v", err)
	}
}
