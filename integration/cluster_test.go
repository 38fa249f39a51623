package integration_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// sharedStorage makes servers that have one storage.
type sharedStorage struct {
	binary   string
	dataHome string // if the storage is a folder
	option   string // the global option, if it is not
}

// startNode starts a console beside a gate.
func (storage sharedStorage) startNode(t *testing.T, gate string) *server {
	t.Helper()
	s := newServer(t)
	if s.binary = storage.binary; storage.dataHome != "" {
		s.dataHome = storage.dataHome
	}
	s.start(s.caddyfile(storage.option, consoleSites(gate)))
	return s
}

func TestClusterOnAFolder(t *testing.T) {
	t.Parallel()
	checkCluster(t, func(t *testing.T) sharedStorage { return sharedStorage{dataHome: t.TempDir()} })
}

func checkCluster(t *testing.T, newStorage func(*testing.T) sharedStorage) {
	for name, check := range map[string]func(t *testing.T, a, b *server){
		"DecisionsReachTheOtherNode":     checkDecisionsArrive,
		"ConcurrentDecisionsLoseNothing": checkConcurrentDecisions,
		"RevocationDuringReloads":        checkRevocationDuringReloads,
	} {
		t.Run(name, func(t *testing.T) {
			storage := newStorage(t)
			check(t, storage.startNode(t, "widget_approval"), storage.startNode(t, "widget_approval"))
		})
	}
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
	b.get(address).wantStatus(http.StatusForbidden)
	a.awaitStatus(http.StatusForbidden, address)
	address = b.addressOf(second)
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
	const writers, widgetsEach = 6, 8 // enough entries for a checkpoint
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
