package integration_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/internal/storetest"

	"github.com/google/go-cmp/cmp"
)

// revised returns a copy with another page, and so another hash. Sign it afterwards.
func (p widgetPackage) revised(page string) widgetPackage { return p.with(files{"index.html": page}) }

func hashOrNone(v *listedVersion) string {
	if v == nil {
		return ""
	}
	return v.Hash
}

// wantVersions checks a widget's state, and the hashes that run and wait. "" is none.
func (s *server) wantVersions(id, state, running, waiting string) listedWidget {
	s.t.Helper()
	w := s.apiKey().widget(id)
	if diff := cmp.Diff([]string{state, running, waiting}, []string{w.State, hashOrNone(w.Running), hashOrNone(w.Waiting)}); diff != "" {
		s.t.Fatalf("state, running and waiting of %s (%s), -want +got:\n%s", id, w.Error, diff)
	}
	return w
}

func (r *response) wantRefusal(status int, cause string) *response {
	r.t.Helper()
	var body struct{ Error string }
	r.wantStatus(status).wantHeader("Content-Type", "application/json").decode(&body)
	if !strings.Contains(body.Error, cause) {
		r.errorf("the error is %q, want %q in it", body.Error, cause)
	}
	return r
}

func TestUploadRunsOnlyWhileApprovedAndEnabled(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, "widget_approval {\norigin https://widgets.test\n}")
	reviewer, p := s.approver(), newPackage("acme.notes").signedBy("acme")
	s.apiKey().call("GET", "/api/widgets", "").wantBody(`{"widgets":[]}` + "\n")
	s.apiKey().upload(p).wantStatus(http.StatusCreated).wantNotInBody(`"path"`).
		wantInBody(fmt.Sprintf(`"installed":{"id":%q,"hash":%q,"fingerprint":%q}`, p.id, p.hash(), signingKey("acme").fingerprint()))
	s.wantVersions(p.id, "needs_approval", "", p.hash())

	reviewer.approve(p).wantStatus(http.StatusOK)
	running := s.wantVersions(p.id, "approved", p.hash(), "").Running
	if running.URL != "https://widgets.test"+running.Path {
		t.Errorf("the url is %q for the path %q", running.URL, running.Path)
	}
	s.get(running.Path).wantStatus(http.StatusOK).wantBody(p.files["index.html"]).wantPolicy("sandbox allow-scripts")
	s.get(running.Path + "app.js").wantBody(p.files["app.js"])
	for _, absent := range []string{"widget.sig", "missing.js", "./app.js/"} {
		s.get(running.Path + absent).wantStatus(http.StatusNotFound)
	}

	reviewer.decide("disable", p.id).wantStatus(http.StatusOK)
	s.wantVersions(p.id, "disabled", "", "")
	s.get(running.Path).wantStatus(http.StatusForbidden)
	reviewer.decide("enable", p.id).wantStatus(http.StatusOK)
	s.restart()
	s.get(running.Path).wantStatus(http.StatusOK)

	reviewer.decide("revoke", p.id).wantStatus(http.StatusOK)
	s.wantVersions(p.id, "needs_approval", "", p.hash())
	s.get(running.Path).wantStatus(http.StatusForbidden)
	reviewer.approve(p).wantStatus(http.StatusOK)
	s.get(running.Path).wantStatus(http.StatusOK)

	reviewer.call("DELETE", "/api/widgets/"+p.id, "").wantStatus(http.StatusOK)
	s.get(running.Path).wantStatus(http.StatusForbidden)
	reviewer.call("GET", "/api/widgets/"+p.id, "").wantRefusal(http.StatusNotFound, "there is no widget")
	s.apiKey().upload(p).wantStatus(http.StatusCreated)
	s.wantVersions(p.id, "needs_approval", "", p.hash())
}

func TestMistakenCallIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	folder, upload := newPackage("acme.folder"), newPackage("acme.notes")
	s := serveConsole(t, gateBlock(packageRoot(t, folder), folder.approveLine()))
	s.install(upload)
	for _, c := range []struct {
		request, body string
		status        int
		cause         string
	}{
		{"POST /api/widgets", "", 422, "not a whole zip"},
		{"POST /api/widgets", upload.with(files{"widget.json": "{}"}).zip(), 422, "manifestVersion"},
		{"POST /api/widgets", upload.signedBy("acme").revised("edited").zip(), 422, "widget.sig"},
		{"POST /api/widgets", folder.revised("new").zip(), 409, "folder in the server's root"},
		{"GET /api/widgets/acme.other", "", 404, "there is no widget"},
		{"GET /api/widgets/..%2Facme.folder", "", 404, "not a widget id"},
		{"GET /api/widgets/acme.other/diff", "", 404, "there is no widget"},
		{"GET /api/widgets/acme.notes?wait=30", "", 400, "wait=30s"},
		{"GET /api/widgets/acme.notes?wait=11m", "", 400, "at most 10m"},
		{"POST /api/widgets/acme.other/approve", upload.seen(), 404, "there is no widget"},
		{"POST /api/widgets/acme.notes/approve", "", 400, "names what was seen"},
		{"POST /api/widgets/acme.notes/approve", "hash=1", 400, "cannot read the body"},
		{"POST /api/widgets/acme.notes/approve", upload.seen() + strings.Repeat(" ", 4096), 400, "too large"},
		{"POST /api/widgets/acme.notes/decline", "", 409, "no version of acme.notes is waiting"},
		{"POST /api/widgets/acme.other/disable", "", 404, "there is no widget"},
		{"POST /api/widgets/acme.other/enable", "", 404, "there is no widget"},
		{"POST /api/widgets/acme.other/revoke", "", 404, "there is no widget"},
		{"POST /api/widgets/acme.folder/revoke", "", 409, "Caddyfile"},
		{"DELETE /api/widgets/acme.folder", "", 409, "only ever read"},
		{"DELETE /api/widgets/acme.other", "", 404, "there is no widget"},
		{"DELETE /api/publishers/acme", "", 404, "no key is remembered"},
		{"GET /api/catalog", "", 404, "has no catalog"},
		{"POST /api/catalog/acme.notes/install", "", 404, "has no catalog"},
		{"GET /api/audit?limit=501", "", 400, "from 1 to 500"},
		{"GET /api/audit?before=x", "", 400, "not a number"},
		{"GET /api/widgets/acme.notes/revoke", "", 405, "takes POST"},
		{"GET /api/other", "", 404, "no such route"},
	} {
		method, target, _ := strings.Cut(c.request, " ")
		s.approver().call(method, target, c.body).wantRefusal(c.status, c.cause)
	}
	s.wantVersions(folder.id, "approved", folder.hash(), "")
	s.wantVersions(upload.id, "approved", upload.hash(), "")
}

func TestDecisionAboutAnotherVersionThanWasSeenIsRefused(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	s := serveConsole(t, gateBlock(root))
	for id, deliver := range map[string]func(widgetPackage){
		"acme.upload": func(p widgetPackage) { s.apiKey().upload(p).wantStatus(http.StatusCreated) },
		"acme.folder": func(p widgetPackage) {
			must(t, os.RemoveAll(filepath.Join(root, p.id)))
			p.writeTo(t, root)
		},
	} {
		unsigned := newPackage(id)
		shown := unsigned.signedBy("acme")
		for _, swap := range []struct {
			shown, present widgetPackage
			cause          string
		}{
			{shown, unsigned.revised("other").signedBy("acme"), "the files of"},
			{shown, unsigned.signedBy("another"), "the signer of"},
			{shown, unsigned, "the signer of"},
			{unsigned, shown, "the signer of"},
		} {
			deliver(swap.shown)
			deliver(swap.present)
			for _, action := range []string{"approve", "decline"} {
				s.approver().call("POST", "/api/widgets/"+id+"/"+action, swap.shown.seen()).wantRefusal(http.StatusConflict, swap.cause)
			}
			s.wantVersions(id, "needs_approval", "", swap.present.hash())
		}
		for _, body := range []string{`{"hash": ""}`, fmt.Sprintf(`{"hash": %q}`, shown.hash()), fmt.Sprintf(`{"hash": %q, "fingerprint": "x"}`, shown.hash())} {
			s.approver().call("POST", "/api/widgets/"+id+"/approve", body).wantStatus(http.StatusConflict)
		}
		s.approver().approve(shown).wantStatus(http.StatusOK)
		s.wantVersions(id, "approved", shown.hash(), "")
	}
}

func TestAPIKeyCannotTakeAWidgetDown(t *testing.T) {
	t.Parallel()
	byConsole, byLine := newPackage("acme.console").signedBy("acme"), newPackage("acme.line").signedBy("acme")
	s := serveConsole(t, block("widget_approval", byLine.approveLine()+" "+signingKey("acme").fingerprint()))
	s.install(byConsole)
	s.apiKey().upload(byLine).wantStatus(http.StatusCreated)

	for _, p := range []widgetPackage{byConsole, byLine} {
		address := s.addressOf(p)
		next := p.revised("next").signedBy("acme")
		for _, staged := range []widgetPackage{next, p.signedBy("another"), newPackage(p.id), next} {
			s.apiKey().upload(staged).wantStatus(http.StatusCreated)
			s.wantVersions(p.id, "approved", p.hash(), staged.hash())
			s.get(address).wantBody(p.files["index.html"])
		}
		s.apiKey().upload(p).wantStatus(http.StatusCreated)
		s.wantVersions(p.id, "approved", p.hash(), "")

		s.apiKey().upload(next).wantStatus(http.StatusCreated)
		s.approver().decide("decline", p.id).wantStatus(http.StatusOK)
		s.wantVersions(p.id, "approved", p.hash(), "")
		s.approver().approve(next).wantStatus(http.StatusConflict)
		s.restart()
		s.get(address + "app.js").wantBody(p.files["app.js"])

		s.installStoppingOpenCopies(next)
		s.get(s.addressOf(next)).wantBody("next")
		s.get(address).wantNotInBody(p.files["index.html"])
	}
}

func TestAPIKeyCannotChooseBetweenApprovedVersions(t *testing.T) {
	t.Parallel()
	old := newPackage("acme.notes")
	mended := old.revised("mended")
	s := serveConsole(t, block("widget_approval", old.approveLine(), mended.approveLine()))
	s.apiKey().upload(mended).wantStatus(http.StatusCreated)
	s.apiKey().upload(old).wantStatus(http.StatusCreated)
	s.wantVersions(old.id, "approved", mended.hash(), old.hash())
	s.approver().approve(old).wantStatus(http.StatusOK)
	s.wantVersions(old.id, "approved", old.hash(), "")
}

func TestUploadDoesNotEnableAWidget(t *testing.T) {
	t.Parallel()
	p := newPackage("acme.notes")
	s := serveConsole(t, block("widget_approval", p.approveLine()))
	s.apiKey().upload(p).wantStatus(http.StatusCreated)
	address := s.addressOf(p)
	s.get(address).wantStatus(http.StatusOK)

	s.approver().decide("disable", p.id).wantStatus(http.StatusOK)
	s.approver().call("DELETE", "/api/widgets/"+p.id, "").wantStatus(http.StatusOK)
	s.wantVersions(p.id, "disabled", "", "")
	s.apiKey().upload(p).wantStatus(http.StatusCreated)
	s.get(address).wantStatus(http.StatusForbidden)
}

func TestUploadsThatWaitAreBounded(t *testing.T) {
	t.Parallel()
	const most = 200
	s := serveConsole(t, "widget_approval")
	numbered := func(n int) widgetPackage { return newPackage(fmt.Sprint("acme.w", n)) }
	for n := range most {
		s.apiKey().upload(numbered(n)).wantStatus(http.StatusCreated)
	}
	s.apiKey().upload(numbered(most)).wantRefusal(http.StatusTooManyRequests, "approve or decline")
	s.apiKey().upload(numbered(0).revised("in place of one that waits")).wantStatus(http.StatusCreated)
	s.approver().decide("decline", numbered(1).id).wantStatus(http.StatusOK)
	s.apiKey().upload(numbered(most)).wantStatus(http.StatusCreated)

	if copies := storetest.Number(t, s.defaultDatabase(), "SELECT count(*) FROM copies"); copies != most {
		t.Errorf("the database holds %d copies for %d uploads", copies, most)
	}
	s.approver().upload(numbered(most + 1)).wantStatus(http.StatusCreated) // each holder has a share
}

func TestFirstApprovalPinsAKeyAndOnlyForgettingMovesIt(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, "widget_approval")
	count := 0
	arrives := func(key signingKey, state string) widgetPackage {
		t.Helper()
		count++
		p := newPackage(fmt.Sprint("acme.w", count))
		if key != "" {
			p = p.signedBy(key)
		}
		s.apiKey().upload(p).wantStatus(http.StatusCreated).wantInBody(`"signature":{"state":"` + state + `"`)
		return p
	}
	pins := func() *response { return s.approver().call("GET", "/api/publishers", "").wantStatus(http.StatusOK) }

	s.install(arrives("", "unsigned"))
	arrives("second", "signed_new")
	pins().wantBody(`{"publishers":[]}` + "\n")
	s.install(arrives("first", "signed_new"))
	arrives("first", "signed")
	s.install(arrives("second", "key_changed"))
	s.install(arrives("", "key_changed"))
	pins().wantInBody(`"name":"acme","fingerprint":"` + signingKey("first").fingerprint()).wantNotInBody(signingKey("second").fingerprint())

	s.approver().call("DELETE", "/api/publishers/acme", "").wantStatus(http.StatusOK)
	s.install(arrives("second", "signed_new"))
	arrives("first", "key_changed")
}

func TestFolderIsApprovedWithoutWritingToRoot(t *testing.T) {
	t.Parallel()
	p := newPackage("acme.notes")
	root := packageRoot(t, p)
	setModes := func(mode fs.FileMode) {
		must(t, os.Chmod(root, mode))
		must(t, os.Chmod(filepath.Join(root, p.id), mode))
	}
	setModes(0o555)
	t.Cleanup(func() { setModes(0o755) })
	before := modificationTimes(t, root) // modes do not stop a superuser

	s := serveConsole(t, gateBlock(root))
	s.wantVersions(p.id, "needs_approval", "", p.hash())
	s.approver().decide("decline", p.id).wantStatus(http.StatusOK).wantInBody(`"declined":{`)
	s.wantVersions(p.id, "needs_approval", "", "")
	s.approver().approve(p).wantStatus(http.StatusOK)
	s.get(s.install(newPackage("acme.upload"))).wantStatus(http.StatusOK)
	s.restart()
	address := s.addressOf(p)
	s.get(address).wantBody(p.files["index.html"])
	if diff := cmp.Diff(before, modificationTimes(t, root)); diff != "" {
		t.Errorf("root was written to:\n%s", diff)
	}

	edited := p.revised("edited")
	edited.writeTo(t, root)
	s.get(address).wantStatus(http.StatusConflict)
	s.wantVersions(p.id, "changed", "", edited.hash())
	s.approver().call("GET", "/api/widgets/"+p.id+"/diff", "").wantInBody(`The page of acme.notes`).wantInBody(`+edited`)
	s.approver().approve(edited).wantStatus(http.StatusOK)
	s.get(s.addressOf(edited)).wantBody("edited")
	s.get(address).wantStatus(http.StatusForbidden)
}

func TestUploadIsServedOnlyOnItsPublishersOrigin(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, originsOnTestDomain("publisher globex")+"\nremote_components\nwidget_approval")
	p := newPackage("acme.notes")
	s.apiKey().upload(p).wantStatus(http.StatusCreated)
	s.get("/rc-runtime.js", onOriginOf("acme")).wantStatus(http.StatusNotFound)

	address := s.install(p)
	s.get("/rc-runtime.js", onOriginOf("acme")).wantStatus(http.StatusOK)
	s.get(address, onOriginOf("acme")).wantInBody(builtInTag).wantInBody(p.files["index.html"])
	s.get(address, onOriginOf("globex")).wantStatus(http.StatusNotFound)
}
