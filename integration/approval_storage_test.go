package integration_test

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// widgetStorage returns the folder of all installations' records.
func (s *server) widgetStorage() string { return filepath.Join(s.dataHome, "caddy", "widgets") }

// breakStorage makes every read of the records fail, for the superuser too.
func (s *server) breakStorage() (repair func()) {
	s.t.Helper()
	dir := s.widgetStorage()
	must(s.t, os.Rename(dir, dir+".away"))
	must(s.t, os.WriteFile(dir, nil, 0o600))
	return func() {
		must(s.t, os.Remove(dir))
		must(s.t, os.Rename(dir+".away", dir))
	}
}

// modificationTimes includes folders, so a lock that came and went shows too.
func modificationTimes(t *testing.T, dir string) map[string]time.Time {
	t.Helper()
	times := map[string]time.Time{}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			times[path] = info.ModTime()
		}
		return err
	}))
	return times
}

func TestValidateBesideARunningServerWritesNothing(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	s, root := serveApproved(t, notes)
	address := s.addressOf(notes)
	s.awaitLog("finished cleaning storage units") // Caddy's own writing
	eventually(t, "no lock is held", func() bool {
		locks, err := os.ReadDir(filepath.Join(s.dataHome, "caddy", "locks"))
		return err == nil && len(locks) == 0
	})
	before, packages := modificationTimes(t, s.dataHome), modificationTimes(t, root)

	next := s.site(gateBlock(root) + gateBlock(root, "name another", notes.approveLine()))
	s.mustRun("validate", "--config", s.configFile(next))
	if diff := cmp.Diff(before, modificationTimes(t, s.dataHome)); diff != "" {
		t.Errorf("validate wrote to storage:\n%s", diff)
	}
	s.get(address).wantStatus(http.StatusOK)

	s.reload(next)
	if cmp.Equal(before, modificationTimes(t, s.dataHome)) {
		t.Error("running the same config wrote nothing either")
	}
	if diff := cmp.Diff(packages, modificationTimes(t, root)); diff != "" {
		t.Errorf("the root was written to:\n%s", diff)
	}
}

func TestUnreadableStorageIs503OnlyAfterMaxStaleness(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	root, s := packageRoot(t, notes), newServer(t)
	s.start(s.caddyfile("", block("http://patient.test", consoleBlock("name patient"))+consoleSites(
		"handle_path /patient/* {\n"+gateBlock(root, "name patient", "max_staleness 1h", notes.approveLine())+"}\n"+
			"handle {\n"+gateBlock(root, "max_staleness 2s", "public", notes.approveLine())+"}")))
	address, patient := s.awaitStatus(http.StatusFound, "/acme.notes/").Header.Get("Location"), "/patient"+s.addressIn("patient", notes)
	cached := "If-None-Match: " + s.awaitStatus(http.StatusOK, address).etag()

	repair := s.breakStorage()
	s.awaitStatus(http.StatusServiceUnavailable, address).wantGateHeaders(gateRefusalPolicy).wantNotInBody(s.dataHome)
	s.get(address, cached).wantStatus(http.StatusServiceUnavailable)
	s.get("/acme.notes/").wantStatus(http.StatusServiceUnavailable)
	s.admin(http.MethodGet, "/widgets/default", "").wantStatus(http.StatusServiceUnavailable)
	eventually(t, "both installations have failed to read", func() bool { return s.logged("cannot read the approvals") >= 2 })
	s.get(patient).wantStatus(http.StatusOK)

	repair()
	s.awaitStatus(http.StatusNotModified, address, cached)
	s.awaitLog("can be read again")
}

func TestUnreadableRecordFailsClosedAndIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	s, _ := serveApproved(t, notes)
	address := s.addressOf(notes)
	record := filepath.Join(s.widgetStorage(), "default", "installation.json")
	intact, err := os.ReadFile(record)
	must(t, err)

	for _, bad := range []struct{ content, cause string }{
		{string(intact[:len(intact)/2]), "is damaged"},
		{"", "is damaged"},
		{`{"format": 1, "secret": ""}`, "is damaged"},
		{`{"format": 99, "secret": "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="}`, "has format 99"},
	} {
		s.stop()
		must(t, os.WriteFile(record, []byte(bad.content), 0o600))
		before := s.logged(bad.cause)
		s.restart()
		eventually(t, "the log says that the record "+bad.cause, func() bool { return s.logged(bad.cause) > before })
		s.get(address).wantStatus(http.StatusServiceUnavailable)
		if now, err := os.ReadFile(record); err != nil || string(now) != bad.content {
			t.Errorf("the record %q became %q, %v", bad.content, now, err)
		}
	}
	must(t, os.WriteFile(record, intact, 0o600))
	s.awaitStatus(http.StatusOK, address)
}

func TestTokenStaysDeadWhenItsApproveLineComesBackAfterARestart(t *testing.T) {
	t.Parallel()
	notes, clock := granted("acme.notes", "storage"), granted("acme.clock", "storage")
	root := packageRoot(t, notes, clock)
	s := serveConsole(t, gateBlock(root, notes.approveLine(), clock.approveLine()))
	both, opened, untouched := s.config, s.openSession(notes.id, "u1"), s.openSession(clock.id, "u1")
	s.stop()
	s.start(s.caddyfile("", consoleSites(gateBlock(root, clock.approveLine()))))
	s.awaitLog(`"action":"withdraw"`)
	s.stop()
	s.start(both)
	opened.wantDead()
	untouched.wantAlive()
	s.openSession(notes.id, "u1").wantAlive()
	if trail := s.trailAfter(0); len(trail) != 1 || auditLine(trail[0]) != "withdraw acme.notes "+notes.hash() {
		t.Errorf("the audit trail is %v", trail)
	}
}

func TestKeyPinnedAfterThePromptStopsTheApproval(t *testing.T) {
	t.Parallel()
	upload, folder := newPackage("acme.upload").signedBy("theirs"), newPackage("acme.folder").signedBy("theirs")
	s := serveConsole(t, gateBlock(packageRoot(t, folder)))
	s.apiKey().upload(upload).wantInBody(`"state":"signed_new"`)
	s.install(newPackage("acme.clock").signedBy("ours"))
	for _, p := range []widgetPackage{upload, folder} {
		approve := func(shown string) *response {
			return s.approver().call(http.MethodPost, "/api/widgets/"+p.id+"/approve", strings.Replace(p.seen(), "{", `{"signature_state": "`+shown+`", `, 1))
		}
		approve("signed_new").wantStatus(http.StatusConflict).wantInBody("key_changed")
		s.wantState(p.id, "needs_approval")
		approve("key_changed").wantStatus(http.StatusOK)
	}
}
