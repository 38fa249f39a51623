package integration_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

func watchParams(state string, sessions ...session) string {
	var list []string
	for _, s := range sessions {
		list = append(list, fmt.Sprintf(`{"token": %q, "state": %q}`, s.Token, state))
	}
	return `{"sessions": [` + strings.Join(list, ",") + `]}`
}

// watch asks as a page that takes all of the sessions to be in one state. The answer has their states, or the error.
func (s *server) watch(state string, sessions ...session) <-chan string {
	answered := make(chan string, 1)
	go func() {
		var a struct {
			Result struct{ Sessions []struct{ State string } }
		}
		res, err := s.client(s.t).try(http.MethodPost, "/_widgets/call", rpcBody("session.watch", watchParams(state, sessions...)))
		if err == nil {
			err = json.Unmarshal([]byte(res.body), &a)
		}
		answered <- strings.TrimSuffix(fmt.Sprint(a.Result.Sessions, err), " <nil>")
	}()
	return answered
}

// wantNews checks that a watch is held until act, and what it says then.
func wantNews(t *testing.T, answered <-chan string, act func(), want string) {
	t.Helper()
	select {
	case early := <-answered:
		t.Fatalf("the watch was answered with no news: %s", early)
	case <-time.After(200 * time.Millisecond):
	}
	act()
	if got := <-answered; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWatchIsAnsweredWhenASessionChanges(t *testing.T) {
	t.Parallel()
	notes, clock := granted("acme.notes", "storage"), granted("globex.clock", "storage")
	root := packageRoot(t, clock)
	s := serveConsole(t, gateBlock(root, clock.approveLine()))
	s.install(notes)
	uploaded, inFolder := s.openSession(notes.id, "u1"), s.openSession(clock.id, "u1")
	decide := func(action string) func() {
		return func() { s.approver().decide(action, notes.id).wantStatus(http.StatusOK) }
	}
	uploaded.wantResult("session.watch", watchParams("", uploaded), `{"sessions":[{"state":"current","permissions":["storage"]}]}`)

	wantNews(t, s.watch("current", uploaded, inFolder), func() {
		s.install(newPackage("acme.unrelated"))
		writeFiles(t, root, files{"globex.clock/index.html": "edited"})
	}, "[{current} {ended}]")
	wantNews(t, s.watch("ended", inFolder), func() { clock.writeTo(t, root) }, "[{current}]")

	wantNews(t, s.watch("current", uploaded), func() { s.install(granted(notes.id)) }, "[{outdated}]")
	uploaded.wantAlive() // with the permissions of its own version
	s.get(uploaded.Path).wantStatus(http.StatusOK)
	wantNews(t, s.watch("outdated", uploaded), decide("disable"), "[{ended}]")
	wantNews(t, s.watch("ended", uploaded), decide("enable"), "[{reopenable}]")
	uploaded.wantDead()
	s.get(uploaded.Path).wantStatus(http.StatusForbidden)
}

func TestASessionFinishesWhenItsFolderGetsAnotherApprovedVersion(t *testing.T) {
	t.Parallel()
	one, two := granted("acme.notes", "storage"), granted("acme.notes")
	root := packageRoot(t, one)
	s := serveConsole(t, gateBlock(root, one.approveLine(), two.approveLine()))
	opened := s.openSession(one.id, "u1")
	two.writeTo(t, root)
	opened.wantAlive()
	if got := <-s.watch("", opened, s.openSession(one.id, "u1")); got != "[{outdated} {current}]" {
		t.Errorf("got %s", got)
	}
	s.reload(s.caddyfile("", consoleSites(gateBlock(root, two.approveLine()))))
	opened.wantDead()
}

func TestWatchHoldsNothingForAStrangerOrPastAStop(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	// With no grace period, Caddy waits for every request.
	s.start(strings.Replace(s.caddyfile("", consoleSites("widget_approval")), "grace_period 1s", "", 1))
	s.install(newPackage("acme.notes"))
	opened := s.openSession("acme.notes", "u1")
	if got := <-s.watch("expired", session{Token: "made up"}); got != "[{expired}]" {
		t.Errorf("got %s", got)
	}
	opened.wantError("session.watch", `{"sessions": []}`, -32602)
	opened.wantError("session.watch", watchParams("", make([]session, 401)...), 1002)

	wantNews(t, s.watch("current", opened), func() { s.reload(strings.Replace(s.config, "widget_approval", "widget_approval {\npublic\n}", 1)) }, "[{current}]")
	wantNews(t, s.watch("current", opened), s.stop, "[{current}]")
}
