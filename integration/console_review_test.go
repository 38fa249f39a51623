package integration_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type reviewedFile struct{ Path, Status, Diff, Omitted string }

type reviewedDiff struct {
	From, To    *listedVersion
	Permissions struct{ Added, Removed []struct{ Name string } }
	Files       []reviewedFile
}

func (s *server) diffOf(id, query string) (d reviewedDiff) {
	s.t.Helper()
	s.approver().read("/api/widgets/"+id+"/diff"+query, &d)
	return d
}

func TestDiffIsAgainstTheLastApprovedVersion(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, "widget_approval")
	asking := func(permissions string) string { return manifestOf("acme.notes", `"permissions": [`+permissions+`]`) }
	base := newPackage("acme.notes").with(files{"app.js": "one\ntwo\n"})
	first := base.with(files{"widget.json": asking(`"storage", "panes"`), "old.txt": "old\n"}).signedBy("acme")
	s.apiKey().upload(first).wantStatus(http.StatusCreated)
	if d := s.diffOf(first.id, ""); d.From != nil || len(d.Files) != 4 || len(d.Permissions.Added) != 2 {
		t.Errorf("with nothing approved, all is new; got %+v", d)
	}
	s.install(first)

	large := strings.Repeat("a long line of a large script\n", 40_000)
	next := base.with(files{
		"widget.json": asking(`"storage", "agents:send"`), "app.js": "one\nthree\n",
		"logo.png": "\x89PNG\x00", "stray.js": "run()\x00\xff\n", "large.js": large, "lines.js": strings.Repeat("\n", 8<<20),
	}).signedBy("acme")
	s.apiKey().upload(base.revised("never approved")).wantStatus(http.StatusCreated)
	s.apiKey().upload(next).wantStatus(http.StatusCreated).wantInBody("can send messages to agents")

	check := func() {
		t.Helper()
		d := s.diffOf(next.id, "")
		if hashOrNone(d.From) != first.hash() || d.To.Hash != next.hash() || fmt.Sprint(d.Permissions) != "{[{agents:send}] [{panes}]}" {
			t.Errorf("from %+v to %+v, with the permissions %v", d.From, d.To, d.Permissions)
		}
		const noNewline = "\n\\ No newline at end of file\n"
		if diff := cmp.Diff([]reviewedFile{
			{"app.js", "edited", "--- a/app.js\n+++ b/app.js\n@@ -1,2 +1,2 @@\n one\n-two\n+three\n", ""},
			{"large.js", "added", "", "large"},
			{"lines.js", "added", "", "large"},
			{"logo.png", "added", "", "binary"},
			{"old.txt", "removed", "--- a/old.txt\n+++ b/old.txt\n@@ -1,1 +0,0 @@\n-old\n", ""},
			{"stray.js", "added", "--- a/stray.js\n+++ b/stray.js\n@@ -0,0 +1,1 @@\n+run()\x00\ufffd\n", ""},
			{"widget.json", "edited", "--- a/widget.json\n+++ b/widget.json\n@@ -1,1 +1,1 @@\n-" + first.files["widget.json"] + noNewline + "+" + next.files["widget.json"] + noNewline, ""},
		}, d.Files); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
	check()
	s.restart()
	check()

	if alone := s.diffOf(next.id, "?file=large.js").Files; len(alone) != 1 || len(alone[0].Diff) < len(large) {
		t.Errorf("a large file that is asked for alone: %.100v", alone)
	}
	if alone := s.diffOf(next.id, "?file=lines.js").Files; len(alone) != 1 || alone[0].Omitted != "large" {
		t.Errorf("millions of lines were compared, in %d kB of memory", s.peakMemory()>>10)
	}
	s.approver().call("GET", "/api/widgets/"+next.id+"/diff?file=index.html", "").wantRefusal(http.StatusNotFound, "is not among the files that differ")
}

// serveCountingRequests starts a console whose hold can tell that a request has arrived.
func serveCountingRequests(t *testing.T) *server {
	t.Helper()
	s := newServer(t)
	config := s.caddyfile("metrics", consoleSites("widget_approval"))
	s.start(strings.Replace(config, "grace_period 1s", "", 1)) // Caddy's default is to wait for every request
	return s
}

// hold sends a request that waits for a decision, and returns once the server has it.
func (s *server) hold(id string) (answer func() *response) {
	s.t.Helper()
	var res *response
	failed := make(chan error, 1)
	go func() {
		var err error
		res, err = s.apiKey().tryCall("GET", "/api/widgets/"+id+"?wait=10m", "")
		failed <- err
	}()
	eventually(s.t, "the request is held", func() bool {
		for line := range strings.Lines(s.admin("GET", "/metrics", "").body) {
			if strings.HasPrefix(line, "caddy_http_requests_in_flight") && strings.HasSuffix(line, " 1\n") {
				return true
			}
		}
		return false
	})
	return func() *response {
		s.t.Helper()
		must(s.t, <-failed)
		return res
	}
}

func TestWaitHoldsUntilADecision(t *testing.T) {
	t.Parallel()
	s := serveCountingRequests(t)
	p := newPackage("acme.notes")
	s.apiKey().upload(p).wantStatus(http.StatusCreated)
	s.apiKey().call("GET", "/api/widgets/"+p.id+"?wait=10ms", "").wantInBody(`"state":"needs_approval"`)

	answer := s.hold(p.id)
	s.install(newPackage("acme.other"))
	s.approver().approve(p).wantStatus(http.StatusOK)
	answer().wantInBody(`"state":"approved"`)
	s.apiKey().call("GET", "/api/widgets/"+p.id+"?wait=10m", "").wantInBody(`"waiting":null`)

	s.apiKey().upload(p.revised("next")).wantStatus(http.StatusCreated)
	answer = s.hold(p.id)
	s.approver().decide("decline", p.id).wantStatus(http.StatusOK)
	answer().wantInBody(`"waiting":null`).wantInBody(`"declined":{`)
}

func TestWaitDoesNotKeepCaddyFromStopping(t *testing.T) {
	t.Parallel()
	s := serveCountingRequests(t)
	p := newPackage("acme.notes")
	s.apiKey().upload(p).wantStatus(http.StatusCreated)
	for range 5 { // Caddy stops its apps in any order
		answer := s.hold(p.id)
		s.restart()
		answer().wantInBody(`"state":"needs_approval"`)
	}
}
