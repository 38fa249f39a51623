package integration_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGateListsEveryStateAndServesOnlyTheApproved(t *testing.T) {
	t.Parallel()
	running, draft, edited, absent := newPackage("acme.running"), newPackage("acme.draft"), newPackage("acme.edited"), newPackage("acme.absent")
	root := packageRoot(t, running, draft, edited.with(files{"app.js": "edited"}))
	s := serve(t, gateBlock(root, running.approveLine(), edited.approveLine(), absent.approveLine(), "public"))

	if w := s.wantState(running.id, "approved"); w.Waiting != nil || w.Running == nil || w.Running.URL != "" {
		t.Errorf("an approved widget with no origin is listed as %+v", w)
	}
	if w := s.wantState(draft.id, "needs_approval"); w.Running != nil || w.Waiting == nil || w.Waiting.Hash != draft.hash() || w.Waiting.Path != "" {
		t.Errorf("a waiting widget is listed as %+v", w)
	}
	if w := s.wantState(edited.id, "changed", "approve the new hash"); w.Running != nil || w.Waiting == nil || w.Waiting.Path != "" {
		t.Errorf("a changed widget is listed as %+v", w)
	}
	s.wantState(absent.id, "invalid", "there is no folder")
	s.awaitLog(`"id":"acme.edited","state":"changed"`)

	address := s.addressOf(running)
	s.overEachProtocol(t, func(_ *testing.T, c client) {
		c.get(address).wantStatus(http.StatusOK).wantBody(running.files["index.html"])
		for name, content := range running.files {
			c.get(address + name + "?v=1").wantStatus(http.StatusOK).wantBody(content)
		}
		c.do(http.MethodHead, address).wantStatus(http.StatusOK).wantBody("")
		c.do(http.MethodPost, address).wantStatus(http.StatusMethodNotAllowed).wantHeader("Allow", "GET, HEAD")
		c.get(address+"app.js", "Service-Worker: script").wantStatus(http.StatusForbidden)
		c.get(strings.TrimSuffix(address, "/")).wantStatus(http.StatusFound).wantHeader("Location", address)
		c.get("/acme.draft/").wantStatus(http.StatusNotFound).wantHeader("Location")
		c.get("/acme.edited/").wantStatus(http.StatusConflict).wantHeader("Location")
	})

	late := newPackage("acme.late")
	late.writeTo(t, root)
	s.wantState(late.id, "needs_approval")
	absent.writeTo(t, root)
	s.awaitStatus(http.StatusFound, "/acme.absent/")
}

func TestGateAnswers404ForAnyWrongPartOfAnAddress(t *testing.T) {
	t.Parallel()
	notes, clock := newPackage("acme.notes").with(files{"lib/a.js": "a"}), newPackage("acme.clock")
	s, root := serveApproved(t, notes, clock)
	writeFiles(t, root, files{"outside.txt": "outside"})
	address, other := s.addressOf(notes), s.addressOf(clock)
	key := addressKey(address)
	s.get(address + "lib/a.js").wantStatus(http.StatusOK)
	s.get(other + "app.js").wantStatus(http.StatusOK)

	swap := func(part, with string) string { return strings.Replace(address, part, with, 1) + "app.js" }
	for _, target := range []string{
		"/", "/acme.notes", "/acme.notes/", "/acme.notes/app.js", "/acme.notes/" + notes.hash() + "/", "/acme.notes/" + notes.hash() + "/app.js",
		swap(key, ""), swap(key, key[1:]), swap(key, key+"0"), swap(key, strings.Repeat("0", len(key))), swap(key, addressKey(other)),
		swap(notes.id, clock.id), swap(notes.id, "acme.unknown"), swap(notes.id, ".."), swap(notes.hash(), clock.hash()),
		address + "missing.js", address + "lib", address + "lib/", address + "APP.JS", address + "app.js/", address + "app.js%00",
		address + "../outside.txt", address + "..%2Foutside.txt", address + "..%2F..%2F.." + other + "app.js", address + `lib%5Ca.js`,
	} {
		s.get(target).wantStatus(http.StatusNotFound).wantNotInBody("script of").wantNotInBody(key)
	}
}

func TestAddressBelongsToOneStorageAndName(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	root := packageRoot(t, notes)
	gates := "handle_path /staging/* {\n" + gateBlock(root, "name staging", notes.approveLine()) + "}\n" +
		"handle_path /empty/* {\n" + gateBlock(root, "name empty") + "}\n" +
		"handle {\n" + gateBlock(root, notes.approveLine()) + "}"
	s := serve(t, gates)
	address, staging := s.addressOf(notes), s.addressIn("staging", notes)
	s.get(address).wantStatus(http.StatusOK)
	s.get("/staging" + staging).wantStatus(http.StatusOK)
	s.get(staging).wantStatus(http.StatusNotFound)
	s.get("/staging" + address).wantStatus(http.StatusNotFound)
	if state := s.widgetsOf("empty")[notes.id].State; state != "needs_approval" {
		t.Errorf("an installation that shares only the root has the widget as %q", state)
	}

	s.kill()
	s.restart()
	s.get(address).wantStatus(http.StatusOK)

	node := s.peer()
	node.start(node.site(gateBlock(packageRoot(t, notes), notes.approveLine())))
	node.get(address).wantStatus(http.StatusOK)

	stranger := serve(t, gates)
	stranger.get(stranger.addressOf(notes)).wantStatus(http.StatusOK)
	stranger.get(address).wantStatus(http.StatusNotFound)
}

func TestFingerprintHoldsOnlyWhileThatKeySigns(t *testing.T) {
	t.Parallel()
	const ours, theirs signingKey = "ours", "theirs"
	notes := newPackage("acme.notes")
	root := packageRoot(t, notes.signedBy(theirs))
	dir := filepath.Join(root, notes.id)
	s := serve(t, gateBlock(root, notes.approveLine()))
	address := s.addressOf(notes)
	s.get(address).wantStatus(http.StatusOK) // with no fingerprint, any signer will do

	pasted := "approve acme.notes " + strings.ToUpper(notes.hash()) + " " + strings.ToLower(strings.ReplaceAll(ours.fingerprint(), "-", ""))
	s.reload(s.site(gateBlock(root, pasted)))
	s.get(address).wantStatus(http.StatusConflict)
	s.wantState(notes.id, "changed", theirs.fingerprint())

	notes.signedBy(ours).writeTo(t, root)
	s.awaitStatus(http.StatusOK, address)

	must(t, os.Remove(filepath.Join(dir, "widget.sig")))
	s.awaitStatus(http.StatusConflict, address)
	s.wantState(notes.id, "changed", "no key")

	writeFiles(t, dir, files{"widget.sig": notes.with(files{"app.js": "other"}).signedBy(ours).files["widget.sig"]})
	s.wantState(notes.id, "invalid", "widget.sig")
	s.get(address).wantStatus(http.StatusConflict)
}

func TestSignatureStateComparesWithTheFingerprintOnAnApproveLine(t *testing.T) {
	t.Parallel()
	const ours, theirs signingKey = "ours", "theirs"
	pinned := newPackage("acme.pinned").signedBy(ours)
	root := packageRoot(t, pinned, newPackage("acme.same").signedBy(ours), newPackage("acme.other").signedBy(theirs), newPackage("acme.bare"),
		newPackage("globex.new").signedBy(theirs), newPackage("globex.bare"))
	s := serve(t, gateBlock(root, pinned.approveLine()+" "+ours.fingerprint()))
	for id, want := range map[string][2]string{
		"acme.same":   {"signed", ours.fingerprint()},
		"acme.other":  {"key_changed", theirs.fingerprint()},
		"acme.bare":   {"key_changed", ""},
		"globex.new":  {"signed_new", theirs.fingerprint()},
		"globex.bare": {"unsigned", ""},
	} {
		if v := s.wantState(id, "needs_approval").Waiting; v == nil || [2]string{v.Signature.State, v.Signature.Fingerprint} != want {
			t.Errorf("%s waits as %+v, want the signature %q", id, v, want)
		}
	}
}

func TestSignatureFileIsNeverServed(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes").with(files{"lib/widget.sig": "an ordinary file", ".config": "a dotfile"}).signedBy("ours")
	s, _ := serveApproved(t, notes)
	address := s.addressOf(notes)
	s.get(address + "lib/widget.sig").wantBody("an ordinary file")
	s.get(address + ".config").wantBody("a dotfile")
	for _, name := range []string{"widget.sig", "widget%2Esig", "./widget.sig", "/widget.sig", "lib/../widget.sig", "WIDGET.SIG", "widget.sig/"} {
		s.get(address + name).wantStatus(http.StatusNotFound).wantNotInBody("ed25519")
	}
}

func TestInvalidPackageLeavesTheOthersAlone(t *testing.T) {
	t.Parallel()
	good := newPackage("acme.good").with(files{"widget.json": "\ufeff" + strings.ReplaceAll(manifestOf("acme.good"), ", ", ",\r\n")})
	comma := newPackage("acme.comma").with(files{"widget.json": "{\n\"manifestVersion\": 1,\n}"})
	greedy := newPackage("acme.greedy").with(files{"widget.json": manifestOf("acme.greedy", `"permissions": ["everything"]`)})
	misnamed := newPackage("acme.misnamed").with(files{"widget.json": manifestOf("acme.good")})
	linked := newPackage("acme.linked")
	s, root := serveApproved(t, good, comma, greedy, misnamed, linked)
	linkedAddress := s.addressOf(linked)
	s.get(linkedAddress + "app.js").wantStatus(http.StatusOK)

	// The link leads to the approved bytes, so only being a link is wrong with it.
	script, outside := filepath.Join(root, linked.id, "app.js"), filepath.Join(root, "app.js")
	must(t, os.Rename(script, outside))
	must(t, os.Symlink(outside, script))
	writeFiles(t, root, files{"Not An Id/index.html": ""})

	s.get(linkedAddress + "app.js").wantStatus(http.StatusConflict)
	s.wantState(linked.id, "invalid", "app.js", "link")
	s.wantState(comma.id, "invalid", "widget.json", "line", "column")
	s.wantState(greedy.id, "invalid", "everything")
	s.wantState(misnamed.id, "invalid", `"acme.good"`)
	s.wantState("Not An Id", "invalid", "<publisher>.<name>")
	s.get(s.addressOf(good)).wantStatus(http.StatusOK).wantBody(good.files["index.html"])
}

func TestOnlyAPublicGateTellsTheAddress(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	next := notes.with(files{"app.js": "the next version"})
	root := packageRoot(t, notes)
	s := serve(t, gateBlock(root, notes.approveLine(), next.approveLine(), "public"))
	address := s.addressOf(notes)
	s.get("/acme.notes/?theme=dark").wantStatus(http.StatusFound).wantHeader("Location", address+"?theme=dark").wantHeader("Cache-Control", "no-cache")
	s.get("/acme.notes").wantHeader("Location", address)
	s.get("/acme.notes/app.js").wantStatus(http.StatusNotFound)

	next.writeTo(t, root)
	nextAddress := s.addressOf(next)
	s.get("/acme.notes/").wantHeader("Location", nextAddress)
	s.get(address + "app.js").wantStatus(http.StatusConflict)

	s.reload(s.site(gateBlock(root, next.approveLine())))
	s.get("/acme.notes/").wantStatus(http.StatusNotFound).wantHeader("Location")
	s.get(nextAddress + "app.js").wantBody("the next version")
}

func TestEntryInASubfolderIsOpenedWhereItsLinksResolve(t *testing.T) {
	t.Parallel()
	built := newPackage("acme.built").with(files{"widget.json": manifestOf("acme.built", `"entry": "dist/main.html"`), "dist/main.html": "built"})
	s, _ := serveApproved(t, built)
	address := s.addressOf(built)
	s.get(address).wantBody("built")
	s.get(address, "Accept: text/html").wantStatus(http.StatusFound).wantHeader("Location", address+"dist/main.html")
}

func TestAdminRouteAndListCommandOnlyRead(t *testing.T) {
	t.Parallel()
	notes, draft := newPackage("acme.notes"), newPackage("acme.draft")
	s := serve(t, gateBlock(packageRoot(t, notes, draft), notes.approveLine()))
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		s.admin(method, "/widgets/default", "{}").wantStatus(http.StatusMethodNotAllowed).wantInBody("approve line")
	}
	s.admin(http.MethodGet, "/widgets/other", "").wantStatus(http.StatusNotFound).wantInBody("other")
	s.get("/widgets/default").wantStatus(http.StatusNotFound)

	table := strings.Join(strings.Fields(s.mustRun("widgets", "list", "--address", loopback(s.adminPort))), " ")
	for _, row := range []string{"acme.draft needs_approval - 1.0.0", "acme.notes approved 1.0.0 (unsigned) - " + s.addressOf(notes)} {
		if !strings.Contains(table, row) {
			t.Errorf("the list is %q, want %q in it", table, row)
		}
	}
	var list struct{ Widgets []listedWidget }
	must(t, json.Unmarshal([]byte(s.mustRun("widgets", "list", "--json", "--address", loopback(s.adminPort))), &list))
	if len(list.Widgets) != 2 || list.Widgets[0].ID != draft.id || list.Widgets[1].State != "approved" {
		t.Errorf("the list in JSON is %+v", list.Widgets)
	}
	if out, err := s.run("widgets", "list", "--name", "other", "--config", s.configFile(s.config)); err == nil || !strings.Contains(out, "no widget_approval has the name") {
		t.Errorf("listing an unknown name gave %v: %s", err, out)
	}
}
