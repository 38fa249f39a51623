package integration_test

import (
	"bytes"
	stdcmp "cmp"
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

	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

// These trees stand for what installations hold. If a test of one fails, mend the
// product: a tree is never written again. A new format gets a tree beside them.
const (
	formatOne = "testdata/format-1"
	formatTwo = "testdata/format-2"

	storedLine   = "approve example.line e7e395821507c5b690fb409bd14c9ef3d8e73c51bc8639cc879d6230e2189666"
	storedBackup = "backup.jsonl.gz"
)

var storedTreeDigests = map[string]string{
	formatOne: "532a0c09308642b804d797f7b9760e989a2320c5f0337b1e079fa33d0daae72d",
	formatTwo: "6e44905714db7fce16b06edbc34b6f3998ed6b6007bb07153432906debb750d2",
}

var newStoredTree = flag.String("new-stored-tree", "", "write a storage tree into this new folder, and test that one")

func TestStoredTreesAreUnchangedAndPortable(t *testing.T) {
	t.Parallel()
	portable := regexp.MustCompile(`^[a-z0-9_./-]{1,140}$`)
	for tree, digest := range storedTreeDigests {
		sum := sha256.New()
		must(t, fs.WalkDir(os.DirFS(tree), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			if !portable.MatchString(name) {
				t.Errorf("%s may not survive in a module zip, or on Windows", name)
			}
			content, err := os.ReadFile(filepath.Join(tree, name))
			fmt.Fprintf(sum, "%s\x00%x\n", name, sha256.Sum256(bytes.TrimRight(content, "\r\n"))) // a checkout may convert that line end
			return err
		}))
		if got := fmt.Sprintf("%x", sum.Sum(nil)); got != digest {
			t.Errorf("%s has changed, to %s; restore it from git", tree, got)
		}
	}
}

// storedServer runs on a copy of a tree.
type storedServer struct {
	*server
	database string // the setting, if there is one
	secret   []byte
}

func TestStoredTreeOpensWhole(t *testing.T) {
	t.Parallel()
	trees := []string{formatOne, formatTwo}
	if *newStoredTree != "" {
		trees = []string{*newStoredTree}
		writeStoredTree(t, *newStoredTree)
	}
	for _, tree := range trees {
		t.Run(filepath.Base(tree), func(t *testing.T) {
			t.Parallel()
			onEachEngine(t, func(t *testing.T, database string) { checkStoredTree(t, tree, database) })
		})
	}
}

func checkStoredTree(t *testing.T, tree, database string) {
	s, root := copyOfTree(t, tree, database)
	s.start(s.storedConfig(root, storedLine, agentsLine(t)))
	s.awaitApprovals()
	trail := s.checkAuditTrail()
	s.checkWidgets()
	s.checkData()
	s.checkEndedSessions(trail)
	s.checkWhatNoRouteShows(trail)
	s.checkHistory()

	s.restart()
	s.wantScript(s.install(storedPackage("example.revoked", "new")), "// new")
}

// copyOfTree returns a server that is not yet started, and the root of its packages.
// If the tree has a backup, that fills a database which the server names.
func copyOfTree(t *testing.T, tree, database string) (_ storedServer, root string) {
	s := storedServer{server: newServer(t), database: database}
	root = filepath.Join(s.dir, "root")
	must(t, os.CopyFS(root, os.DirFS(filepath.Join(tree, "root"))))
	must(t, os.CopyFS(s.widgetStorage(), os.DirFS(filepath.Join(tree, "widgets"))))
	var note struct{ Secret []byte }
	if s.readNote(&note); note.Secret != nil {
		s.secret = note.Secret
		return s, root
	}

	if database != "" {
		backup, err := filepath.Abs(filepath.Join(tree, storedBackup))
		must(t, err)
		s.mustRun("widgets", "restore", backup, "--database", database)
	}
	db := s.openStore()
	defer db.Close()
	var err error
	s.secret, err = db.Secret(t.Context())
	must(t, err)
	return s, root
}

func (s storedServer) openStore() *store.Store {
	if s.database == "" {
		return storetest.Connect(s.t, s.defaultDatabase(), "default")
	}
	return storetest.Connect(s.t, s.database, "default")
}

func (s storedServer) storedConfig(root string, lines ...string) string {
	return s.caddyfile("", consoleSites(gateOn(s.database, append(lines, fmt.Sprintf("root %q", root))...)))
}

func (s storedServer) recordFile(name string) string {
	return filepath.Join(s.widgetStorage(), "default", name)
}

func (s storedServer) readNote(into any) {
	s.t.Helper()
	content, err := os.ReadFile(s.recordFile("installation.json"))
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
		if line := fmt.Sprint(e.Who, " ", e.Action, " ", stdcmp.Or(string(e.ID), e.Publisher)); !slices.Contains(got, line) || e.ID != "example.late" {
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
		read("/api/widgets/" + id + "/diff") // which reads and checks its files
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

// checkWhatNoRouteShows asks the library. The catalog's URL has a port that is no longer the test's.
func (s storedServer) checkWhatNoRouteShows(trail []approvals.Event) {
	db := s.openStore()
	defer db.Close()
	ledger := approvals.NewLedger(approvals.NewReplica(db), approvals.Options{MaxStaleness: patience})
	if err := ledger.SeeCatalog(s.t.Context(), "ci", trail[0].Catalog, time.Unix(0, 0)); !errors.Is(err, approvals.ErrConflict) {
		s.t.Errorf("an older index gave %v", err)
	}
	snapshot, err := ledger.Snapshot()
	if must(s.t, err); snapshot.SignOuts("reviewer") != 24 {
		s.t.Errorf("the sign-out is that of entry %d", snapshot.SignOuts("reviewer"))
	}
	if noted, err := db.NotedSessions(s.t.Context()); len(noted) != 1 || noted[0].ID != "example.line" {
		s.t.Errorf("the approve lines with sessions are %v, %v", noted, err)
	}
	if kept, err := db.Versions(s.t.Context(), "example.revoked"); len(kept) != 1 || kept[0].Uploader != "ci" {
		s.t.Errorf("the kept versions are %v, %v", kept, err)
	}
}
