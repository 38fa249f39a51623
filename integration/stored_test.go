package integration_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddyserver/certmagic"
	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// storedTree stands for what installations hold. If a test of it fails, mend the
// product: the tree is never written again. A new format gets a tree beside it.
const (
	storedTree       = "testdata/format-1"
	storedTreeDigest = "532a0c09308642b804d797f7b9760e989a2320c5f0337b1e079fa33d0daae72d"

	storedLine = "approve example.line e7e395821507c5b690fb409bd14c9ef3d8e73c51bc8639cc879d6230e2189666"
)

var newStoredTree = flag.String("new-stored-tree", "", "write a storage tree into this new folder, and test that one")

func TestStoredTreeIsUnchangedAndPortable(t *testing.T) {
	t.Parallel()
	portable, sum := regexp.MustCompile(`^[a-z0-9_./-]{1,140}$`), sha256.New()
	must(t, fs.WalkDir(os.DirFS(storedTree), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if !portable.MatchString(name) {
			t.Errorf("%s may not survive in a module zip, or on Windows", name)
		}
		content, err := os.ReadFile(filepath.Join(storedTree, name))
		fmt.Fprintf(sum, "%s\x00%x\n", name, sha256.Sum256(bytes.TrimRight(content, "\r\n"))) // a checkout may convert that line end
		return err
	}))
	if got := fmt.Sprintf("%x", sum.Sum(nil)); got != storedTreeDigest {
		t.Errorf("the tree has changed, to %s; restore it from git", got)
	}
}

// storedServer runs on a copy of a tree.
type storedServer struct {
	*server
	secret []byte
}

func TestStoredTreeOpensWhole(t *testing.T) {
	t.Parallel()
	tree := storedTree
	if *newStoredTree != "" {
		tree = *newStoredTree
		writeStoredTree(t, tree)
	}
	for _, from := range []string{"checkpoint", "log"} {
		t.Run("from its "+from, func(t *testing.T) {
			t.Parallel()
			s, root := copyOfTree(t, tree)
			if from == "log" {
				must(t, os.Remove(s.recordFile("checkpoint.json")))
			}
			s.start(s.caddyfile("", consoleSites(gateBlock(root, storedLine, agentsLine(t)))))
			trail := s.checkAuditTrail()
			s.checkWidgets()
			s.checkData()
			s.checkEndedSessions(trail)
			s.checkCatalogAndSignOut(trail)

			// The log goes on from there, and the note of the line's session is found.
			s.stop()
			s.start(s.caddyfile("", consoleSites(gateBlock(root))))
			s.awaitLog(`"action":"withdraw","id":"example.line"`)
			s.wantScript(s.install(storedPackage("example.revoked", "new")), "// new")
		})
	}
}

func TestStoredTreeThatHasLostItsLastRevocationFailsClosed(t *testing.T) {
	t.Parallel()
	s, _ := copyOfTree(t, storedTree)
	must(t, os.Remove(s.recordFile("log/000000000129.json")))
	s.start(s.site("widget_approval"))
	s.awaitLog("log/000000000129.json is missing")
	s.admin(http.MethodGet, "/widgets/default", "").wantStatus(http.StatusServiceUnavailable)
}

// copyOfTree returns a server that is not yet started, and the root of its packages.
func copyOfTree(t *testing.T, tree string) (_ storedServer, root string) {
	s := storedServer{server: newServer(t)}
	root = filepath.Join(s.dir, "root")
	must(t, os.CopyFS(root, os.DirFS(filepath.Join(tree, "root"))))
	must(t, os.CopyFS(s.widgetStorage(), os.DirFS(filepath.Join(tree, "widgets"))))
	var installation struct{ Secret []byte }
	s.readRecord("installation.json", &installation)
	s.secret = installation.Secret
	return s, root
}

func (s storedServer) recordFile(name string) string {
	return filepath.Join(s.widgetStorage(), "default", name)
}

func (s storedServer) readRecord(pattern string, into any) {
	s.t.Helper()
	names, _ := filepath.Glob(s.recordFile(pattern))
	if len(names) != 1 {
		s.t.Fatalf("%s is %q", pattern, names)
	}
	content, err := os.ReadFile(names[0])
	must(s.t, errors.Join(err, json.Unmarshal(content, into)))
}

// sign follows the format's definition, so that addresses and tokens outlast an upgrade.
func (s storedServer) sign(parts ...string) string {
	mac := hmac.New(sha256.New, s.secret)
	mac.Write([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", mac.Sum(nil)[:16])
}

func (s storedServer) address(id, hash string) string {
	return "/" + id + "/" + hash + "/" + s.sign("widget-address-v1", id, hash) + "/"
}

func (s storedServer) wantScript(address, script string) {
	s.t.Helper()
	s.get(address + "app.js").wantStatus(http.StatusOK).wantBody(script)
}

func (s storedServer) checkAuditTrail() []approvals.Event {
	trail := s.trailAfter(0)
	var got []string
	for _, e := range trail {
		if line := fmt.Sprint(e.Who, " ", e.Action, " ", e.ID, e.Publisher); !slices.Contains(got, line) || e.ID != "example.late" {
			got = append(got, strings.TrimSpace(line))
		}
		if e.Time.IsZero() || (e.ID != "") != (e.Hash != "") {
			s.t.Errorf("an event is %+v", e)
		}
	}
	if diff := cmp.Diff([]string{
		"ci see_catalog", "ci install acme.listed", "Caddyfile withdraw example.gone",
		"ci install acme.notes", "reviewer approve acme.notes", "ci install acme.notes", "reviewer approve example.folder",
		"ci install example.revoked", "reviewer approve example.revoked", "reviewer revoke example.revoked",
		"ci install example.disabled", "reviewer approve example.disabled", "reviewer disable example.disabled",
		"ci install example.declined", "reviewer approve example.declined", "ci install example.declined", "reviewer decline example.declined",
		"ci install globex.again", "reviewer approve globex.again", "reviewer remove globex.again", "ci install globex.again", "reviewer approve globex.again",
		"reviewer forget_key globex", "reviewer sign_out",
		"ci install example.late", "reviewer approve example.late", "reviewer disable example.late", "reviewer enable example.late", "reviewer revoke example.late",
	}, got); diff != "" || len(trail) != 129 {
		s.t.Fatalf("the audit trail has %d events, -want +got:\n%s", len(trail), diff)
	}
	return trail
}

func (s storedServer) checkWidgets() {
	signature := func(v *listedVersion) string {
		if v == nil {
			return "-"
		}
		return v.Signature.State
	}
	got := map[string]string{}
	for id, w := range s.widgetsOf("default") {
		if got[id] = fmt.Sprint(w.State, ", runs ", signature(w.Running), ", waits ", signature(w.Waiting)); w.Running != nil {
			s.wantScript(s.address(id, w.Running.Hash), "// first")
		} else if id == "example.revoked" || id == "example.late" {
			s.get(s.address(id, w.Waiting.Hash)).wantStatus(http.StatusForbidden)
		}
	}
	if diff := cmp.Diff(map[string]string{
		"acme.listed":      "needs_approval, runs -, waits signed",
		"acme.notes":       "approved, runs signed, waits key_changed",
		"example.declined": "approved, runs unsigned, waits -",
		"example.disabled": "disabled, runs -, waits -",
		"example.folder":   "changed, runs -, waits unsigned",
		"example.late":     "needs_approval, runs -, waits unsigned",
		"example.line":     "approved, runs unsigned, waits -",
		"example.revoked":  "needs_approval, runs -, waits unsigned",
		"globex.again":     "approved, runs signed_new, waits -",
	}, got); diff != "" {
		s.t.Fatalf("the widgets are, -want +got:\n%s", diff)
	}

	read := func(target string) *response {
		return s.approver().call(http.MethodGet, target, "").wantStatus(http.StatusOK)
	}
	read("/api/publishers").wantInBody(`"name":"acme","fingerprint":"` + signingKey("acme").fingerprint() + `","since":"20`).wantNotInBody("globex")
	read("/api/widgets/example.declined").wantInBody(`"declined":{"name":"A widget","version":"1.0.0","kind":"sandboxed"`)
	read("/api/widgets/example.disabled").wantInBody(`"stopped":{`).wantInBody(`"name":"agents:send"`)
	for _, id := range []string{"acme.notes", "example.folder"} {
		read("/api/widgets/" + id + "/diff").wantInBody(`-// first`).wantInBody(`+// second`)
	}
	for _, id := range []string{"acme.listed", "example.revoked", "example.disabled", "example.late"} {
		read("/api/widgets/" + id + "/diff") // which opens and checks its zip
	}
}

func (s storedServer) checkData() {
	notes := s.openSession("acme.notes", "u1")
	notes.wantResult("storage.list", "{}", `{"keys":["Käse/1","last","`+longKey+`"]}`)
	for key, want := range map[string]string{"Käse/1": `{"a":[1,"<b>"]}`, longKey: `"long"`, "last": "true", "deleted": "null"} {
		s.wantValue(notes, key, want)
	}
	s.wantValue(s.openSession("acme.notes", "u2"), "last", "false")
	s.wantValue(s.openSession("globex.again", "u1"), "life", "2")

	notes.result("storage.set", `{"key": "next", "value": 1}`)
	s.wantValue(notes, "last", "true")
	notes.result("agents.send", `{"agent": "a1", "text": "again"}`)
	var messages struct{ Seq int }
	if s.readRecord("data/acme.notes/0/*/messages.json", &messages); messages.Seq != 2 {
		s.t.Errorf("the record of messages is at %d, want it to go on from 1", messages.Seq)
	}
}

func (s storedServer) wantValue(opened session, key, want string) {
	s.t.Helper()
	var got, wanted struct{ Value any }
	must(s.t, json.Unmarshal([]byte(opened.result("storage.get", fmt.Sprintf(`{"key": %q}`, key))), &got))
	if must(s.t, json.Unmarshal([]byte(want), &wanted.Value)); !cmp.Equal(got, wanted) {
		s.t.Errorf("%q has %v, want %s", key, got.Value, want)
	}
}

// checkEndedSessions tries tokens from before and after a widget was removed and installed again.
func (s storedServer) checkEndedSessions(trail []approvals.Event) {
	removal := trail[slices.IndexFunc(trail, func(e approvals.Event) bool { return e.Action == approvals.ActionRemove })]
	openedAfter := func(seq uint64) session {
		claims := fmt.Sprintf("%s~%s~%s~%d~%d", removal.ID, removal.Hash, base64.RawURLEncoding.EncodeToString([]byte("u1")), seq, time.Now().Add(time.Hour).Unix())
		return session{client: s.client(s.t), Token: claims + "~" + s.sign("widget-session-v1", claims)}
	}
	openedAfter(removal.Seq - 1).wantDead()
	openedAfter(removal.Seq + 2).wantAlive()
}

// checkCatalogAndSignOut asks the library, since the catalog's URL has a port that is no longer the test's.
func (s storedServer) checkCatalogAndSignOut(trail []approvals.Event) {
	storage := &certmagic.FileStorage{Path: filepath.Dir(s.widgetStorage())}
	ledger, err := approvals.NewLedger(storage, approvals.Options{Name: "default", MaxStaleness: patience})
	must(s.t, err)
	if err := ledger.SeeCatalog(s.t.Context(), "ci", trail[0].Catalog, time.Unix(0, 0)); !errors.Is(err, approvals.ErrConflict) {
		s.t.Errorf("an older index gave %v", err)
	}
	snapshot, err := ledger.Snapshot()
	if must(s.t, err); snapshot.SignOuts("reviewer") != 24 {
		s.t.Errorf("the sign-out is that of entry %d", snapshot.SignOuts("reviewer"))
	}
}
