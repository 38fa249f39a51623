package integration_test

import (
	"net/http"
	"os"
	"strings"
	"testing"
)

func TestReloadDuringAStorageOutageKeepsServingWithinMaxStaleness(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	s, _ := serveApproved(t, notes)
	address := s.addressOf(notes)
	s.breakStorage()
	s.get(address).wantStatus(http.StatusOK)
	s.reload(s.config)
	s.get(address).wantStatus(http.StatusOK)
}

func TestVanishedRecordIsNotReplacedByAReload(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	s, _ := serveApproved(t, notes)
	address, dir := s.addressOf(notes), s.widgetStorage()
	must(t, os.Rename(dir, dir+".away"))
	s.reload(s.config)
	s.get(address).wantStatus(http.StatusOK)
	must(t, os.Rename(dir+".away", dir)) // this fails if there is a new one
}

func TestGateUnderAPrefixMatcherIsRefusedWithTheRemedy(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	s, _ := serveApproved(t, notes)
	if refusal := s.tryReload(strings.Replace(s.config, "widget_approval {", "widget_approval /w/* {", 1)); !strings.Contains(refusal, "handle_path") {
		t.Errorf("the refusal does not name handle_path: %q", refusal)
	}
}

func TestTemplatesAroundEncodeLeaveAWidgetsScriptsAlone(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	s := serve(t, "templates {\nmime text/x-template\n}\nhandle {\nencode gzip\n"+gateBlock(packageRoot(t, notes), notes.approveLine())+"}")
	s.get(s.addressOf(notes) + "app.js").wantStatus(http.StatusOK)
	s.get(s.addressOf(notes)+"app.js", "Accept-Encoding: gzip").wantStatus(http.StatusOK)
}

func TestMistakesAcrossDirectivesNameALine(t *testing.T) {
	t.Parallel()
	s := serve(t, "respond ok")
	for _, directives := range []string{
		"remote_components @undefined",
		gateBlock("/a") + gateBlock("/b"),
	} {
		if refusal := s.tryReload(s.site(directives)); !strings.Contains(refusal, "Caddyfile:") {
			t.Errorf("the refusal names no line: %q", refusal)
		}
	}
}
