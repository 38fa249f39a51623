package integration_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

func TestNodesThatShareOnlyAPostgresAreOneInstallation(t *testing.T) {
	t.Parallel()
	for name, check := range map[string]func(t *testing.T, a, b *server){
		"DecisionsReachTheOtherNode":     checkDecisionsArrive,
		"ConcurrentDecisionsLoseNothing": checkConcurrentDecisions,
		"RevocationDuringReloads":        checkRevocationDuringReloads,
		"DataOutlastsTheEarlierRemoval":  checkReinstallation,
	} {
		t.Run(name, func(t *testing.T) {
			gate := gateOn(storetest.Postgres(t))
			check(t, serveConsole(t, gate), serveConsole(t, gate))
		})
	}
}

func TestRevocationDuringReloadsOnSQLite(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, "widget_approval")
	checkRevocationDuringReloads(t, s, s)
}

func checkReinstallation(_ *testing.T, a, b *server) {
	notes := granted("acme.notes", "storage")
	a.install(notes)
	old := b.openSession(notes.id, "u1")
	old.result("storage.set", `{"key": "old", "value": 1}`)
	a.approver().call(http.MethodDelete, "/api/widgets/"+notes.id, "").wantStatus(http.StatusOK)
	old.post("storage.set", `{"key": "late", "value": 1}`).wantStatus(http.StatusUnauthorized)

	b.install(notes)
	fresh := b.openSession(notes.id, "u1")
	fresh.result("storage.set", `{"key": "new", "value": 2}`)
	a.restart() // which looks for data to delete
	fresh.on(a).wantResult("storage.list", "{}", `{"keys":["new"]}`)
}

func TestANodeWithAnOlderConfigWithdrawsNothing(t *testing.T) {
	t.Parallel()
	notes, database := granted("acme.notes", "storage"), storetest.Postgres(t)
	root := fmt.Sprintf("root %q", packageRoot(t, notes))
	current := serveConsole(t, gateOn(database, root, notes.approveLine()))
	opened := current.openSession(notes.id, "u1")

	older := serveConsole(t, gateOn(database, root))
	older.reload(older.config) // it has done all that a start does by the time that this returns
	if trail := current.trailAfter(0); len(trail) > 0 {
		t.Errorf("the audit trail is %v", trail)
	}
	current.openSession(notes.id, "u2") // which reads the database
	opened.wantAlive()

	// Taking the line away is another matter.
	withLine := current.config
	current.reload(current.caddyfile("", consoleSites(gateOn(database, root))))
	current.reload(withLine)
	opened.wantDead()
}

// How soon a decision arrives is for the benchmark to say: a busy machine can delay anything.
func checkDecisionsArrive(_ *testing.T, a, b *server) {
	first := newPackage("acme.notes")
	second := first.with(files{"app.js": "// The second script"})
	address := a.install(first)
	b.awaitStatus(http.StatusOK, address+"app.js").wantBody(first.files["app.js"])

	// What one node was given, the other can approve at once.
	a.apiKey().upload(second).wantStatus(http.StatusCreated)
	a.get(address + "app.js").wantBody(first.files["app.js"])
	b.approver().approve(second).wantStatus(http.StatusOK)
	replaced := address
	address = b.addressOf(second)
	for _, node := range []*server{a, b} {
		node.awaitStatus(http.StatusOK, address)
		node.get(replaced + "app.js").wantBody(first.files["app.js"]) // for its open sessions
	}
	a.get(address + "app.js").wantBody(second.files["app.js"])

	for _, turn := range []struct {
		here, there *server
		action      string
		status      int
	}{{a, b, "disable", http.StatusForbidden}, {b, a, "enable", http.StatusOK}, {a, b, "revoke", http.StatusForbidden}} {
		turn.here.approver().decide(turn.action, second.id).wantStatus(http.StatusOK)
		turn.here.get(address).wantStatus(turn.status)
		turn.there.awaitStatus(turn.status, address)
	}
}

// apiCall is a call to the console, and the line that it adds to the audit trail.
type apiCall struct {
	action approvals.Action
	p      widgetPackage
}

// tryOn reports whether the call was answered, and an error if that was with a refusal.
func (c apiCall) tryOn(s *server) (answered bool, err error) {
	who, target, body := s.approver(), "/api/widgets/"+c.p.id+"/"+string(c.action), ""
	switch c.action {
	case approvals.ActionInstall:
		who, target, body = s.apiKey(), "/api/widgets", c.p.zip()
	case approvals.ActionApprove:
		body = c.p.seen()
	}
	res, err := who.tryCall(http.MethodPost, target, body)
	if err == nil && res.StatusCode/100 != 2 {
		return true, fmt.Errorf("%s: status %d, %s", res.asked, res.StatusCode, res.body)
	}
	return err == nil, err
}

func (c apiCall) String() string { return fmt.Sprint(c.action, " ", c.p.id, " ", c.p.hash()) }

func auditLine(e approvals.Event) string { return fmt.Sprint(e.Action, " ", e.ID, " ", e.Hash) }

// trailAfter returns the audit trail after entry seq, oldest first. It must have no gap.
func (s *server) trailAfter(seq uint64) (trail []approvals.Event) {
	s.t.Helper()
	for before := ""; ; {
		var page struct {
			Entries []approvals.Event
			Next    json.Number
		}
		s.approver().read("/api/audit?limit=100&before="+before, &page)
		trail, before = append(trail, page.Entries...), page.Next.String()
		if before == "" || trail[len(trail)-1].Seq <= seq {
			break
		}
	}
	trail = slices.DeleteFunc(trail, func(e approvals.Event) bool { return e.Seq <= seq })
	slices.Reverse(trail)
	for i, e := range trail {
		if want := seq + uint64(i) + 1; e.Seq != want {
			s.t.Fatalf("the audit trail has entry %d where %d should be", e.Seq, want)
		}
	}
	return trail
}

func checkConcurrentDecisions(t *testing.T, a, b *server) {
	const writers, widgetsEach = 6, 4
	nodes, calls := []*server{a, b}, make([][]apiCall, writers)
	var all sync.WaitGroup
	for w := range writers {
		for i := range widgetsEach {
			p := newPackage(fmt.Sprintf("writer%d.widget%d", w, i))
			calls[w] = append(calls[w], apiCall{approvals.ActionInstall, p}, apiCall{approvals.ActionApprove, p}, apiCall{approvals.ActionRevoke, p})
			if i%2 == 0 {
				calls[w] = append(calls[w], apiCall{approvals.ActionApprove, p})
			}
		}
		all.Go(func() {
			for i, call := range calls[w] {
				if _, err := call.tryOn(nodes[(w+i)%2]); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()

	b.restart()
	for _, s := range nodes {
		got := map[string][]string{}
		for _, e := range s.trailAfter(0) {
			got[e.ID.Publisher()] = append(got[e.ID.Publisher()], auditLine(e))
		}
		widgets := s.widgetsOf("default")
		for w := range writers {
			if got, want := fmt.Sprint(got[fmt.Sprint("writer", w)]), fmt.Sprint(calls[w]); got != want {
				t.Errorf("the audit trail has %s, want %s", got, want)
			}
			for i := range widgetsEach {
				if listed := widgets[fmt.Sprintf("writer%d.widget%d", w, i)]; (listed.Running != nil) != (i%2 == 0) || listed.ID == "" {
					t.Errorf("widget %d of writer %d is %q", i, w, listed.State)
				}
			}
		}
	}
}

func checkRevocationDuringReloads(t *testing.T, a, b *server) {
	notes := newPackage("acme.notes")
	address := a.install(notes)
	reloaded, held := make(chan struct{}), 0
	var decider sync.WaitGroup
	decider.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-reloaded:
				return
			default:
			}
			call, wrong := apiCall{approvals.ActionRevoke, notes}, http.StatusOK
			if i%2 == 1 {
				call.action, wrong = approvals.ActionApprove, http.StatusForbidden
			}
			// A config that is stopping may drop a request, which then proves nothing.
			if _, err := call.tryOn(a); err != nil {
				continue
			}
			for range 3 {
				if res, err := a.client(t).try(http.MethodGet, address, ""); err == nil && res.StatusCode == wrong {
					t.Errorf("after an acknowledged %s, the widget answered %d", call.action, wrong)
				} else if err == nil && res.StatusCode == http.StatusForbidden {
					held++
				}
			}
		}
	})
	func() {
		defer decider.Wait()
		defer close(reloaded)
		for reloads := 0; reloads < 15 || a.logged(`"action":"revoke"`) < 15 && reloads < 500; reloads++ {
			a.reload(a.config)
		}
	}()
	if held == 0 {
		t.Error("no revocation was seen to hold")
	}
	a.approver().approve(notes).wantStatus(http.StatusOK)
	b.awaitStatus(http.StatusOK, address)
}

func TestTwoInstallationsOnOneRootShareNoApprovals(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	root := packageRoot(t, notes)
	first, otherStorage := serveConsole(t, gateBlock(root)), serveConsole(t, gateBlock(root))
	otherName := first.peer()
	otherName.start(otherName.caddyfile("", consoleSites(gateBlock(root, "name other"), "name other")))

	first.approver().approve(notes).wantStatus(http.StatusOK)
	address := first.addressOf(notes)
	for _, other := range []*server{otherStorage, otherName} {
		if trail := other.trailAfter(0); len(trail) != 0 { // this also makes it read storage
			t.Errorf("another installation has the decisions %v", trail)
		}
		if w := other.approver().widget(notes.id); w.State != "needs_approval" {
			t.Errorf("in another installation the widget is %s", w.State)
		}
		other.approver().approve(notes).wantStatus(http.StatusOK)
		other.get(address).wantStatus(http.StatusNotFound)
		other.approver().decide("revoke", notes.id).wantStatus(http.StatusOK)
	}
	if trail := first.trailAfter(0); len(trail) != 1 {
		t.Errorf("the first installation has the decisions %v", trail)
	}
	first.get(address).wantStatus(http.StatusOK)
}
