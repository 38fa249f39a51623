package integration_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// widgetPackage is a package in memory. It is hashed and signed here, from the
// format's definition, so that a fault in the product cannot cancel itself out.
type widgetPackage struct {
	id    string
	files files
}

const packageVersion = "1.0.0"

// newPackage returns a valid package of widget.json, index.html and app.js.
func newPackage(id string) widgetPackage {
	return widgetPackage{id, files{
		"widget.json": manifestOf(id),
		"index.html":  "<p>The page of " + id + "</p>",
		"app.js":      "// The script of " + id,
	}}
}

// manifestOf returns a valid widget.json with more fields, each as `"name": value`.
func manifestOf(id string, fields ...string) string {
	return fmt.Sprintf(`{"manifestVersion": 1, "id": %q, "name": "A widget", "version": %q, %s}`, id, packageVersion,
		strings.Join(append(fields, `"contributes": {"panes": [{"name": "main", "label": "Main"}]}`), ", "))
}

// with returns a copy in which files are added or replaced.
func (p widgetPackage) with(more files) widgetPackage {
	p.files = maps.Clone(p.files)
	maps.Copy(p.files, more)
	return p
}

func (p widgetPackage) hash() string {
	sum := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(p.files)) {
		if path != "widget.sig" {
			fmt.Fprintf(sum, "%s\x00%x\n", path, sha256.Sum256([]byte(p.files[path])))
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func (p widgetPackage) approveLine() string { return "approve " + p.id + " " + p.hash() }

// signedBy returns a copy with a widget.sig.
func (p widgetPackage) signedBy(key signingKey) widgetPackage {
	var manifest struct{ Version string }
	_ = json.Unmarshal([]byte(p.files["widget.json"]), &manifest) // an invalid package may be signed too
	signature := ed25519.Sign(key.private(), []byte("agentmux-widget-sig-v1\x00"+p.id+"\x00"+manifest.Version+"\x00"+p.hash()))
	return p.with(files{"widget.sig": fmt.Sprintf(`{"sigVersion": 1, "algorithm": "ed25519", "publicKey": %q, "signature": %q}`,
		base64.StdEncoding.EncodeToString(key.public()), base64.StdEncoding.EncodeToString(signature))})
}

// writeTo overwrites the package's files under root, in place, and returns its folder.
func (p widgetPackage) writeTo(t *testing.T, root string) string {
	t.Helper()
	dir := filepath.Join(root, p.id)
	writeFiles(t, dir, p.files)
	return dir
}

// packageRoot returns a new folder that holds packages.
func packageRoot(t *testing.T, packages ...widgetPackage) string {
	t.Helper()
	root := t.TempDir()
	for _, p := range packages {
		p.writeTo(t, root)
	}
	return root
}

// signingKey is the Ed25519 key that a name stands for.
type signingKey string

func (k signingKey) private() ed25519.PrivateKey {
	seed := sha256.Sum256([]byte(k))
	return ed25519.NewKeyFromSeed(seed[:])
}

func (k signingKey) public() ed25519.PublicKey { return k.private().Public().(ed25519.PublicKey) }

func (k signingKey) fingerprint() string {
	sum := sha256.Sum256(k.public())
	s := base32.StdEncoding.EncodeToString(sum[:10])
	return s[:4] + "-" + s[4:8] + "-" + s[8:12] + "-" + s[12:]
}

// gateBlock returns a widget_approval directive.
func gateBlock(root string, lines ...string) string {
	return fmt.Sprintf("widget_approval {\nroot %q\n%s\n}\n", root, strings.Join(lines, "\n"))
}

// serveApproved starts a gate alone, with every package approved.
func serveApproved(t *testing.T, packages ...widgetPackage) (s *server, root string) {
	t.Helper()
	var lines []string
	for _, p := range packages {
		lines = append(lines, p.approveLine())
	}
	root = packageRoot(t, packages...)
	return serve(t, gateBlock(root, lines...)), root
}

// listedWidget is an entry of the admin route's list.
type listedWidget struct {
	ID, State, Error string
	Running, Waiting *listedVersion
}

type listedVersion struct {
	Hash, Path, URL string
	Signature       struct{ State, Fingerprint string }
}

// widgetsOf returns the list of an installation, by id.
func (s *server) widgetsOf(installation string) map[string]listedWidget {
	s.t.Helper()
	var list struct{ Widgets []listedWidget }
	must(s.t, json.Unmarshal([]byte(s.admin(http.MethodGet, "/widgets/"+installation, "").wantStatus(http.StatusOK).body), &list))
	byID := map[string]listedWidget{}
	for _, w := range list.Widgets {
		byID[w.ID] = w
	}
	return byID
}

// wantState checks the state of a widget of the default installation, and parts of its reason.
func (s *server) wantState(id, state string, inReason ...string) listedWidget {
	s.t.Helper()
	w := s.widgetsOf("default")[id]
	if w.State != state || slices.ContainsFunc(inReason, func(part string) bool { return !strings.Contains(w.Error, part) }) {
		s.t.Errorf("%s is %q because %q, want %q with %q", id, w.State, w.Error, state, inReason)
	}
	return w
}

// addressOf returns the path, with a final slash, of a widget that runs in the default installation.
func (s *server) addressOf(p widgetPackage) string {
	s.t.Helper()
	return s.addressIn("default", p)
}

func (s *server) addressIn(installation string, p widgetPackage) string {
	s.t.Helper()
	w := s.widgetsOf(installation)[p.id]
	if w.Running == nil || w.Running.Hash != p.hash() {
		s.t.Fatalf("%s is %q because %q, want it to run as %s", p.id, w.State, w.Error, p.hash())
	}
	return w.Running.Path
}

// addressKey returns the key in a widget's address.
func addressKey(address string) string { return filepath.Base(address) }

// awaitStatus asks until the answer has a status, and returns that answer.
func (s *server) awaitStatus(status int, target string, headers ...string) (res *response) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("%s answers %d", target, status), func() bool {
		res = s.get(target, headers...)
		return res.StatusCode == status
	})
	return res
}

// replaceByRename puts a file in place as rsync does, from a hidden file beside it.
func replaceByRename(path, content string) error {
	temporary := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".Xk3f9a")
	if err := os.WriteFile(temporary, []byte(content), 0o600); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}
