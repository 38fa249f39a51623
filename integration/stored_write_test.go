package integration_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// longKey is named by its hash in format 1.
var longKey = strings.Repeat("long ", 20)

func storedPackage(id, mark string) widgetPackage {
	return granted(id, "storage", "agents:send").with(files{"index.html": "<p>" + id, "app.js": "// " + mark})
}

// agentsLine returns the setting for a host that takes every message.
func agentsLine(t *testing.T) string {
	return "agents http://" + upstream(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"id": "m1"}`) })
}

// writeStoredTree has Caddy store one of everything, and keeps that in a folder that must be new.
func writeStoredTree(t *testing.T, dir string) {
	must(t, os.Mkdir(dir, 0o750))
	root, err := filepath.Abs(filepath.Join(dir, "root"))
	must(t, err)
	folder, line, gone := storedPackage("example.folder", "first"), storedPackage("example.line", "first"), storedPackage("example.gone", "first")
	folder.writeTo(t, root)
	line.writeTo(t, root)

	listed := newPackage("acme.listed").signedBy("acme")
	s, catalog := serveCatalog(t, listed)
	config := func(lines ...string) string {
		return s.caddyfile("", consoleSites(gateBlock(root, append(lines, agentsLine(t))...),
			"catalog "+catalog.url+"/index.json "+base64.StdEncoding.EncodeToString(catalogSigner.public())))
	}
	decide := func(action, id string) { s.approver().decide(action, id).wantStatus(http.StatusOK) }
	set := func(opened session, key, value string) {
		opened.result("storage.set", fmt.Sprintf(`{"key": %q, "value": %s}`, key, value))
	}
	s.installFromCatalog(listed.id).wantStatus(http.StatusCreated)
	s.reload(config(line.approveLine(), gone.approveLine()))
	s.reload(config(line.approveLine()))
	s.openSession(line.id, "u1")

	s.install(storedPackage("acme.notes", "first").signedBy("acme"))
	s.apiKey().upload(storedPackage("acme.notes", "second").signedBy("other")).wantStatus(http.StatusCreated)
	notes := s.openSession("acme.notes", "u1")
	set(notes, "Käse/1", `{"a":[1,"<b>"]}`)
	set(notes, longKey, `"long"`)
	set(notes, "deleted", "0")
	notes.result("storage.delete", `{"key": "deleted"}`)
	set(notes, "last", "true")
	notes.result("agents.send", `{"agent": "a1", "text": "hello"}`)
	set(s.openSession("acme.notes", "u2"), "last", "false")

	s.approver().approve(folder).wantStatus(http.StatusOK)
	storedPackage(folder.id, "second").writeTo(t, root)
	s.install(storedPackage("example.revoked", "first"))
	decide("revoke", "example.revoked")
	s.install(storedPackage("example.disabled", "first"))
	decide("disable", "example.disabled")
	s.install(storedPackage("example.declined", "first"))
	s.apiKey().upload(storedPackage("example.declined", "second")).wantStatus(http.StatusCreated)
	decide("decline", "example.declined")

	again := storedPackage("globex.again", "first").signedBy("globex")
	s.install(again)
	s.approver().call(http.MethodDelete, "/api/widgets/"+again.id, "").wantStatus(http.StatusOK)
	s.install(again)
	set(s.openSession(again.id, "u1"), "life", "2")
	s.approver().call(http.MethodDelete, "/api/publishers/globex", "").wantStatus(http.StatusOK)
	s.caller(s.signIn()).call(http.MethodDelete, "/api/session", "").wantStatus(http.StatusOK)

	// Every tree has as many entries as that of format 1, where the last comes after a checkpoint.
	s.install(storedPackage("example.late", "first"))
	for range (128 - len(s.trailAfter(0)) + 1) / 2 {
		decide("disable", "example.late")
		decide("enable", "example.late")
	}
	decide("revoke", "example.late")
	s.mustRun("widgets", "backup", filepath.Join(root, "..", storedBackup))
	s.stop()
	must(t, os.Remove(s.defaultDatabase()+".lock"))
	must(t, os.CopyFS(filepath.Join(dir, "widgets"), os.DirFS(s.widgetStorage())))
}
