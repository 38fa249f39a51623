package integration_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// numbered returns a package whose manifest and script have this version.
func numbered(id, version string) widgetPackage {
	p := granted(id, "storage")
	return p.with(files{"widget.json": strings.Replace(p.files["widget.json"], "1.0.0", version, 1), "app.js": "// " + version})
}

// about sends a decision that names p, and has any more fields of JSON.
func (c caller) about(action string, p widgetPackage, more ...string) *response {
	c.t.Helper()
	body := strings.Join(append([]string{strings.TrimSuffix(p.seen(), "}")}, more...), ", ") + "}"
	if action == "remove" {
		return c.call(http.MethodDelete, "/api/widgets/"+p.id, body)
	}
	return c.call(http.MethodPost, "/api/widgets/"+p.id+"/"+action, body)
}

// wantHistory takes each version as its number and state, with a star if it can be rolled back to.
func (s *server) wantHistory(id string, want ...string) (h gate.History) {
	s.t.Helper()
	s.approver().read("/api/widgets/"+id+"/versions", &h)
	var got []string
	for _, v := range h.Versions {
		got = append(got, v.Version.Version+" "+string(v.State)+map[bool]string{true: " *"}[v.CanRollBack])
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Fatalf("the history of %s, -want +got:\n%s", id, diff)
	}
	return h
}

// download returns a version's zip, and the version that an upload of it would be.
func (s *server) download(id, hashAndQuery string) (string, approvals.Version) {
	s.t.Helper()
	res := s.approver().call(http.MethodGet, "/api/widgets/"+id+"/versions/"+hashAndQuery, "").wantStatus(http.StatusOK).
		wantHeader("Content-Type", "application/zip").wantInHeader("Content-Disposition", "attachment; filename="+id)
	fsys, err := widget.OpenZip(bytes.NewReader([]byte(res.body)), int64(len(res.body)))
	must(s.t, err)
	pkg, err := widget.Read(fsys)
	must(s.t, err)
	return res.body, pkg.Version()
}

func TestARollbackRunsOnlyAVersionWhoseApprovalWasNotRevoked(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, database string) {
		s := serveConsole(t, gateOn(database))
		const id = "acme.notes"
		one, two, three, four := numbered(id, "1.0.0"), numbered(id, "2.0.0"), numbered(id, "3.0.0"), numbered(id, "4.0.0")
		first := s.install(one)
		second := s.install(two)
		finishing := s.openSession(id, "u1")
		third := s.install(three)
		opened := s.openSession(id, "u1")
		opened.result("storage.set", `{"key": "draft", "value": 1}`)
		s.apiKey().upload(four).wantStatus(http.StatusCreated)
		s.wantHistory(id, "4.0.0 waiting", "3.0.0 running", "2.0.0 earlier *", "1.0.0 earlier *")
		s.approver().about("rollback", four).wantRefusal(http.StatusConflict, "not among the last 10 approved")
		s.approver().decide("rollback", id).wantRefusal(http.StatusBadRequest, "names the version")
		finishing.wantAlive()

		s.approver().about("rollback", one, `"reason": "It loses drafts"`).wantStatus(http.StatusOK)
		s.get(first + "app.js").wantBody("// 1.0.0")
		for _, address := range []string{second, third} {
			s.get(address + "app.js").wantStatus(http.StatusForbidden)
		}
		finishing.wantDead()
		opened.wantDead()
		s.openSession(id, "u1").wantResult("storage.list", "{}", `{"keys":["draft"]}`)
		s.wantHistory(id, "4.0.0 waiting", "1.0.0 running", "3.0.0 earlier *", "2.0.0 earlier *")
		if e := s.search("action=rollback"); len(e) != 1 || e[0].ReplacedVersion != "3.0.0" || e[0].Version != "1.0.0" || e[0].Reason != "It loses drafts" {
			t.Errorf("the rollbacks are %+v", e)
		}

		// The revoked version outlasts the decline of the update that took its place.
		s.approver().about("rollback", three).wantStatus(http.StatusOK)
		opened.wantDead()
		s.approver().about("revoke", three, `"reason": "A leak"`).wantStatus(http.StatusOK).wantInBody(`"reason":"A leak"`)
		if from := s.diffOf(id, "").From; hashOrNone(from) != one.hash() {
			t.Errorf("the update is compared with %+v", from)
		}
		s.approver().about("decline", four).wantStatus(http.StatusOK)
		s.wantHistory(id, "3.0.0 revoked", "1.0.0 earlier *", "2.0.0 earlier *")
		s.approver().about("rollback", two).wantStatus(http.StatusOK)
		s.approver().about("rollback", three).wantRefusal(http.StatusConflict, "reviewer revoked 3.0.0").wantInBody("A leak")
		s.wantVersions(id, "approved", two.hash(), "")

		zip, _ := s.download(id, three.hash())
		s.apiKey().call(http.MethodPost, "/api/widgets", zip).wantStatus(http.StatusCreated)
		s.approver().about("rollback", three).wantStatus(http.StatusConflict)
		s.approver().approve(three).wantStatus(http.StatusOK)
		s.approver().decide("disable", id).wantStatus(http.StatusOK)
		s.approver().about("rollback", one).wantStatus(http.StatusOK)
		s.wantHistory(id, "1.0.0 stopped", "3.0.0 earlier *", "2.0.0 earlier *")
	})
}

func TestTheHistoryOfAFolderOrALineSaysWhatCanBeDone(t *testing.T) {
	t.Parallel()
	old, current := numbered("acme.folder", "1.0.0").signedBy("acme"), numbered("acme.folder", "2.0.0").signedBy("acme")
	byConsole, byLine := numbered("acme.line", "1.0.0"), numbered("acme.line", "2.0.0")
	root := packageRoot(t, old)
	s := serveConsole(t, gateBlock(root, byLine.approveLine()))
	s.approver().approve(old).wantStatus(http.StatusOK)
	current.writeTo(t, root)
	s.wantHistory(old.id, "2.0.0 waiting", "1.0.0 earlier")
	s.approver().about("rollback", old).wantRefusal(http.StatusConflict, "put its files in the folder")
	for _, p := range []widgetPackage{old, current} {
		if _, got := s.download(p.id, p.hash()); string(got.Hash) != p.hash() || string(got.Fingerprint) != signingKey("acme").fingerprint() {
			t.Errorf("the zip is of %+v", got)
		}
	}
	s.approver().about("revoke", current).wantRefusal(http.StatusConflict, "not the ones that you saw")
	s.approver().about("revoke", old).wantStatus(http.StatusOK)

	must(t, os.WriteFile(filepath.Join(root, old.id, ".env"), []byte("A=1"), 0o600))
	must(t, os.Remove(filepath.Join(root, old.id, "widget.sig")))
	withSecret := numbered(old.id, "2.0.0").with(files{".env": "A=1"})
	s.install(byConsole)
	s.install(byLine)
	s.reload(strings.Replace(s.config, byLine.approveLine(), byLine.approveLine()+"\n"+withSecret.approveLine(), 1))
	s.approver().call(http.MethodGet, "/api/widgets/"+old.id+"/versions/"+withSecret.hash(), "").wantRefusal(http.StatusConflict, "may hold secrets")

	if h := s.wantHistory(byLine.id, "2.0.0 running", "1.0.0 earlier"); !h.HasLine || !h.Versions[0].Configured || !strings.Contains(h.NoRollback, "approve line") {
		t.Errorf("the history is %+v", h)
	}
	s.approver().about("rollback", byConsole).wantRefusal(http.StatusConflict, "approve line")
}

func TestADownloadHasTheHashAndSignatureOfItsVersion(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, "widget_approval")
	unsigned := newPackage("acme.notes").with(files{"empty": "", "é/a b.js": "1", "film.mp4": strings.Repeat("a frame ", 200_000)})
	s.install(unsigned.signedBy("acme"))
	s.apiKey().upload(unsigned.signedBy("another")).wantStatus(http.StatusCreated)
	for query, signer := range map[string]signingKey{"": "another", "?fingerprint=" + signingKey("acme").fingerprint(): "acme"} {
		if _, got := s.download(unsigned.id, strings.ToUpper(unsigned.hash())+query); string(got.Hash) != unsigned.hash() || string(got.Fingerprint) != signer.fingerprint() {
			t.Errorf("%q gave %+v", query, got)
		}
	}
	versions := "/api/widgets/acme.notes/versions/"
	s.approver().call(http.MethodGet, versions+unsigned.hash()+"?fingerprint=", "").wantRefusal(http.StatusNotFound, "no such version")
	s.approver().call(http.MethodGet, versions+"1.0.0", "").wantRefusal(http.StatusBadRequest, "not a content hash")
}

func TestADecisionOnAStalePageSaysWhoChangedWhat(t *testing.T) {
	t.Parallel()
	folder := numbered("acme.folder", "1.0.0")
	s := serveConsole(t, gateBlock(packageRoot(t, folder)))
	const id = "acme.notes"
	one, two := numbered(id, "1.0.0"), numbered(id, "2.0.0")
	seqNow := func(id string) string {
		var w struct{ Seq int }
		s.approver().read("/api/widgets/"+id, &w)
		return fmt.Sprint(`"seq": `, w.Seq)
	}

	shown := seqNow(folder.id)
	s.approver().about("decline", folder, shown, `"reason": " Not\u0000this\r\none "`).wantStatus(http.StatusOK)
	s.approver().about("approve", folder, shown).wantRefusal(http.StatusConflict, "reviewer declined 1.0.0 at 20").wantInBody("(“Not this one”)")
	s.approver().about("approve", folder, seqNow(folder.id)).wantStatus(http.StatusOK)

	s.install(one)
	shown = seqNow(id)
	s.apiKey().upload(two).wantStatus(http.StatusCreated)
	s.approver().about("remove", one, shown).wantRefusal(http.StatusConflict, "since you saw it: ci uploaded 2.0.0")
	s.approver().about("decline", two).wantStatus(http.StatusOK)
	s.approver().approve(two).wantRefusal(http.StatusConflict, "has changed since you saw it: reviewer declined 2.0.0")

	s.install(two)
	for _, action := range []string{"revoke", "disable", "enable", "remove"} {
		s.approver().about(action, one).wantRefusal(http.StatusConflict, "reviewer approved 2.0.0")
	}
	s.approver().call(http.MethodDelete, "/api/widgets/"+id+"?hash="+one.hash(), "").wantStatus(http.StatusConflict)
	s.approver().about("decline", two).wantRefusal(http.StatusConflict, "reviewer approved 2.0.0")
	s.approver().about("revoke", two, fmt.Sprintf(`"reason": %q`, strings.Repeat("é", 501))).wantRefusal(http.StatusBadRequest, "at most 500")
	s.wantVersions(id, "approved", two.hash(), "")
	s.approver().about("remove", two).wantStatus(http.StatusOK)
	s.approver().about("revoke", two).wantRefusal(http.StatusConflict, "reviewer removed 2.0.0")
}

func TestAKeyIsReplacedOrForgottenOnlyByName(t *testing.T) {
	t.Parallel()
	old, next := signingKey("acme").fingerprint(), signingKey("next").fingerprint()
	lined := newPackage("globex.chart").signedBy("acme")
	s := serveConsole(t, block("widget_approval", lined.approveLine()+" "+old))
	s.install(numbered("acme.notes", "1.0.0").signedBy("acme"))
	replace := func(p widgetPackage, key string) *response {
		s.apiKey().upload(p).wantStatus(http.StatusCreated)
		return s.approver().about("approve", p, fmt.Sprintf(`"replace_key": %q`, key))
	}
	update := numbered("acme.notes", "2.0.0")
	replace(update, old).wantRefusal(http.StatusConflict, "is not signed")
	replace(newPackage("globex.other").signedBy("next"), old).wantRefusal(http.StatusConflict, "comes from an approve line")
	replace(update.signedBy("next"), next).wantRefusal(http.StatusConflict, "pinned the key "+old)
	replace(update.signedBy("next"), old).wantStatus(http.StatusOK).wantInBody(`"state":"signed"`)
	if e := s.search("limit=1")[0]; string(e.ReplacedKey) != old || string(e.Fingerprint) != next {
		t.Errorf("the entry is %+v", e)
	}

	forget := func(key string) *response {
		return s.approver().call(http.MethodDelete, "/api/publishers/acme", fmt.Sprintf(`{"fingerprint": %q}`, key))
	}
	forget(old).wantRefusal(http.StatusConflict, "reviewer approved 2.0.0 of acme.notes and pinned the key "+next)
	forget(next).wantStatus(http.StatusOK)
	forget(next).wantRefusal(http.StatusConflict, "reviewer forgot the key "+next)
}

func TestAnUploadSaysWhatItReplaces(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, "widget_approval")
	const id = "acme.notes"
	running, higher, lower := numbered(id, "1.0.0"), numbered(id, "1.10.0"), numbered(id, "1.9.0")
	upload := func(p widgetPackage, replaces string) *response {
		return s.apiKey().call(http.MethodPost, "/api/widgets?replaces="+replaces, p.zip())
	}
	s.install(running)
	for range 2 { // an upload can be repeated
		upload(higher, "none").wantStatus(http.StatusCreated).wantNotInBody("downgrade")
	}
	for _, p := range []widgetPackage{running, lower} {
		upload(p, "none").wantRefusal(http.StatusConflict, "1.10.0 is waiting").wantNotInBody("uploader")
		upload(p, running.hash()).wantStatus(http.StatusConflict)
	}
	upload(lower, "any").wantRefusal(http.StatusBadRequest, "or none")
	upload(lower, higher.hash()).wantStatus(http.StatusCreated).wantInBody(`"lower_than":"1.10.0"`).wantInBody("This is a downgrade.")
	if e := s.search("limit=1")[0]; e.ReplacedVersion != "1.10.0" || string(e.ReplacedHash) != higher.hash() {
		t.Errorf("the entry is %+v", e)
	}

	s.reachableByCommands()
	wantInOutput(t, s.mustRun("widgets", "install", numbered(id, "0.9.0").writeTo(t, t.TempDir())), "in place of 1.9.0", "downgrade from 1.9.0")
	wantInOutput(t, s.mustRun("widgets", "install", running.writeTo(t, t.TempDir())), "in place of 0.9.0")
}

func TestAFolderThatAnotherApproverDeclinedIsNotApprovedUnseen(t *testing.T) {
	t.Parallel()
	const adaToken = "the-token-of-ada"
	p := numbered("acme.folder", "1.0.0")
	s := serveConsole(t, gateBlock(packageRoot(t, p)), fmt.Sprintf("approver ada %x", sha256.Sum256([]byte(adaToken))))
	s.reachableByCommands()
	var declined struct{ Seq int }
	s.caller("Authorization: Bearer "+adaToken).about("decline", p).wantStatus(http.StatusOK).decode(&declined)
	s.approver().approve(p).wantRefusal(http.StatusConflict, "ada declined 1.0.0")
	s.wantCommandToFail("409: ada declined 1.0.0", "approve", p.id, "--hash", p.hash(), "--token-file=reviewer.token")
	s.approver().about("approve", p, fmt.Sprint(`"seq": `, declined.Seq)).wantStatus(http.StatusOK)
}

func TestCommandsShowTheHistoryAndRollBack(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, "widget_approval")
	s.reachableByCommands()
	one, two := numbered("acme.notes", "1.0.0"), numbered("acme.notes", "2.0.0")
	s.install(one)
	opened := s.openSession(one.id, "u1")
	s.apiKey().upload(two).wantStatus(http.StatusCreated)
	s.runAsReviewer("approve", two.id, "--hash", two.hash(), "--stop-open-copies")
	opened.wantDead()

	s.wantCommandToFail("reviewer approved 2.0.0", "revoke", one.id, "--hash", one.hash(), "--token-file=reviewer.token")
	s.runAsReviewer("revoke", two.id, "--hash", two.hash(), "--reason", "A leak")
	s.wantCommandToFail("was revoked (“A leak”)", "install", two.writeTo(t, t.TempDir()), "--wait")
	wantInOutput(t, s.runAsReviewer("history", one.id), one.hash(), "revoked by reviewer", "A leak")
	s.wantCommandToFail("2.0.0 REVOKED by reviewer", "approve", two.id, "--token-file=reviewer.token") // no terminal answers its prompt
	s.wantCommandToFail("caddy widgets history", "rollback", one.id)
	s.runAsReviewer("rollback", one.id, "--hash", one.hash())
	s.wantVersions(one.id, "approved", one.hash(), "")
}

func (s *server) search(query string) []approvals.Event {
	s.t.Helper()
	var page struct{ Entries []approvals.Event }
	s.approver().read("/api/audit?"+query, &page)
	return page.Entries
}

// checkHistory is for data from an earlier release, whose revocations must still count.
func (s storedServer) checkHistory() {
	revoked, first, second := storedPackage("example.revoked", "first"), storedPackage("example.declined", "first"), storedPackage("example.declined", "new")
	s.wantHistory(revoked.id, "1.0.0 revoked")
	s.approver().about("rollback", revoked).wantRefusal(http.StatusConflict, "reviewer revoked 1.0.0")
	s.wantHistory("example.folder", "1.0.0 waiting", "1.0.0 earlier")
	s.wantHistory("example.line", "1.0.0 running")
	for _, v := range s.wantHistory("acme.notes", "1.0.0 waiting", "1.0.0 running").Versions {
		if _, got := s.download("acme.notes", string(v.Version.Hash)); got.Hash != v.Version.Hash || got.Fingerprint != v.Version.Signature.Fingerprint || v.Uploaded.Who != "ci" {
			s.t.Errorf("the zip of %+v is of %+v", v, got)
		}
	}
	s.install(second)
	s.approver().about("rollback", first, `"reason": "Back"`).wantStatus(http.StatusOK)
	s.wantScript(s.address(first.id, first.hash()), "// first")

	var exported []approvals.Event
	for line := range strings.Lines(s.approver().call(http.MethodGet, "/api/audit?format=jsonl&action=revoke", "").body) {
		var e approvals.Event
		must(s.t, json.Unmarshal([]byte(line), &e))
		exported = append(exported, e)
	}
	if diff := cmp.Diff(s.search("action=revoke&who=reviewer"), exported); diff != "" || len(exported) != 2 {
		s.t.Errorf("%d revocations were exported, -found +exported:\n%s", len(exported), diff)
	}
}
