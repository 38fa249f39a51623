package integration_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

var crashRounds = flag.Int("crash-rounds", 2, "how often each fault happens")

// crashScript is what each writer does to its widget, again and again, each time with a new version.
var crashScript = []approvals.Action{
	approvals.ActionInstall, approvals.ActionApprove, approvals.ActionDisable, approvals.ActionEnable,
	approvals.ActionInstall, approvals.ActionApprove, approvals.ActionRevoke, approvals.ActionApprove,
}

// crashWriter follows the script, and knows what its widget should be.
type crashWriter struct {
	id   string
	done int // calls that have taken effect

	approved, waiting *widgetPackage
	disabled          bool

	acknowledged []apiCall // since the last check
}

func (w *crashWriter) next() apiCall {
	action := crashScript[w.done%len(crashScript)]
	switch {
	case action == approvals.ActionInstall:
		// Every file differs from the last version's, so that a diff has them all.
		mark := fmt.Sprint("version ", w.done)
		return apiCall{action, newPackage(w.id).with(files{
			"widget.json": manifestOf(w.id, fmt.Sprintf(`"description": %q`, mark)),
			"index.html":  "<p>" + mark,
			"app.js":      "// " + mark + strings.Repeat(" padding", 8<<10),
		})}
	case w.waiting != nil:
		return apiCall{action, *w.waiting}
	default:
		return apiCall{action, *w.approved}
	}
}

func (w *crashWriter) tookEffect(call apiCall) {
	switch w.done++; call.action {
	case approvals.ActionInstall:
		w.waiting = &call.p
	case approvals.ActionApprove:
		w.approved, w.waiting = &call.p, nil
	case approvals.ActionRevoke:
		w.approved, w.waiting = nil, &call.p
	default:
		w.disabled = call.action == approvals.ActionDisable
	}
}

// write goes on until a call fails or it is told to stop.
func (w *crashWriter) write(s *server, stop *atomic.Bool, onAnswer func()) {
	defer onAnswer()
	for !stop.Load() {
		call := w.next()
		if answered, err := call.tryOn(s); err != nil {
			if answered && !strings.Contains(err.Error(), "status 503") {
				s.t.Error(err)
			}
			return
		}
		w.tookEffect(call)
		w.acknowledged = append(w.acknowledged, call)
		onAnswer()
	}
}

// saveKeys stores numbered keys until a call fails or it is told to stop, and returns how many were acknowledged.
func (s session) saveKeys(stop *atomic.Bool) (saved int) {
	for ; !stop.Load() && saved < 10_000; saved++ {
		if a, err := s.tryCall("storage.set", fmt.Sprintf(`{"key": "%05d", "value": %[1]d}`, saved)); err != nil || a.Result == nil {
			break
		}
	}
	return saved
}

// wantKeys allows for one more, whose answer was lost.
func (s session) wantKeys(saved int) {
	s.t.Helper()
	var listed struct{ Keys []string }
	eventually(s.t, "the keys can be listed", func() bool {
		a, err := s.tryCall("storage.list", "{}")
		return err == nil && json.Unmarshal(a.Result, &listed) == nil
	})
	if n := len(listed.Keys); n < saved || n > saved+1 || n > 0 && listed.Keys[n-1] != fmt.Sprintf("%05d", n-1) {
		s.t.Fatalf("%d keys were acknowledged, and %d are stored", saved, n)
	}
}

// check holds a server to what it acknowledged. The call that the fault
// cut short may have taken effect, and check reports whether it has.
func (w *crashWriter) check(s *server, trail []approvals.Event) (landed bool) {
	s.t.Helper()
	var lines []string
	for _, e := range trail {
		if string(e.ID) == w.id {
			lines = append(lines, auditLine(e))
		}
	}
	if landed = len(lines) == len(w.acknowledged)+1; landed {
		call := w.next()
		w.tookEffect(call)
		w.acknowledged = append(w.acknowledged, call)
	}
	if fmt.Sprint(lines) != fmt.Sprint(w.acknowledged) {
		s.t.Fatalf("the audit trail has %s, want %s", lines, w.acknowledged)
	}
	w.acknowledged = nil

	listed, running := s.widgetsOf("default")[w.id], w.approved
	if w.disabled {
		running = nil
	}
	same := func(v *listedVersion, p *widgetPackage) bool {
		return (v == nil) == (p == nil) && (v == nil || v.Hash == p.hash())
	}
	if !same(listed.Running, running) || !same(listed.Waiting, w.waiting) || (listed.State == "disabled") != w.disabled {
		s.t.Fatalf("after %d calls %s is %s, with %+v running and %+v waiting", w.done, w.id, listed.State, listed.Running, listed.Waiting)
	}
	if running != nil {
		for name, content := range running.files {
			s.get(listed.Running.Path + name).wantStatus(http.StatusOK).wantBody(content)
		}
	}
	if w.waiting != nil {
		w.checkDiff(s)
	}
	return landed
}

func (w *crashWriter) checkDiff(s *server) {
	s.t.Helper()
	var diff struct {
		To    listedVersion
		Files []struct{ Path string }
	}
	s.approver().read("/api/widgets/"+w.id+"/diff", &diff)
	whole := 0
	for _, file := range diff.Files {
		var alone struct{ Files []struct{ Diff string } } // a long line comes whole only if it is asked for
		s.approver().read("/api/widgets/"+w.id+"/diff?file="+file.Path, &alone)
		if strings.Contains(alone.Files[0].Diff, "\n+"+w.waiting.files[file.Path]+"\n") {
			whole++
		}
	}
	// A revoked version is compared with itself.
	uploaded := crashScript[(w.done-1)%len(crashScript)] == approvals.ActionInstall
	if diff.To.Hash != w.waiting.hash() || uploaded && whole != len(w.waiting.files) {
		s.t.Errorf("the diff of %s is to %s, and has %d whole files", w.id, diff.To.Hash, whole)
	}
}

// crashData is the widget whose users save while the faults happen.
const crashData = "acme.data"

// checkFaults has decisions and users' writes under way on s at each fault, and
// then holds s to all that it acknowledged. The fault returns once it is over.
func checkFaults(t *testing.T, s *server, fault func()) {
	s.install(granted(crashData, "storage"))
	writers := []*crashWriter{{id: "acme.first"}, {id: "acme.second"}, {id: "acme.third"}}
	entries := uint64(len(s.trailAfter(0)))
	var unanswered, keys int

	for round := 1; round <= *crashRounds && !t.Failed(); round++ {
		users, saved := []session{s.openSession(crashData, fmt.Sprint("a", round)), s.openSession(crashData, fmt.Sprint("b", round))}, make([]int, 2)
		answered := make(chan struct{})
		onAnswer := sync.OnceFunc(func() { close(answered) })
		var (
			all  sync.WaitGroup
			stop atomic.Bool
		)
		for _, w := range writers {
			all.Go(func() { w.write(s, &stop, onAnswer) })
		}
		for i, user := range users {
			all.Go(func() { saved[i] = user.saveKeys(&stop) })
		}
		<-answered
		time.Sleep(rand.N(300 * time.Millisecond))
		fault()
		stop.Store(true)
		all.Wait()
		if s.process == nil {
			s.restart()
		}

		// This changes nothing, but waits for any commit that is still on its way.
		eventually(t, "decisions are taken again", func() bool { return s.approver().decide("enable", crashData).StatusCode == http.StatusOK })
		trail := s.trailAfter(entries)
		if len(trail) == 0 {
			t.Fatalf("nothing was stored in round %d", round)
		}
		entries += uint64(len(trail))
		for _, w := range writers {
			if w.check(s, trail) {
				unanswered++
			}
		}
		for i, user := range users {
			user.wantKeys(saved[i])
			keys += saved[i]
		}
	}
	if whole := s.trailAfter(0); uint64(len(whole)) != entries {
		t.Errorf("the audit trail has %d entries, want %d", len(whole), entries)
	}
	t.Logf("%d rounds; %d keys, and %d entries, of which %d were stored but not answered", *crashRounds, keys, entries, unanswered)
}

func TestAKillLosesNothingThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, database string) {
		s := serveConsole(t, gateOn(database))
		checkFaults(t, s, s.kill)
	})
}

func TestARestartOfPostgresLosesNothingThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	db, database := ownPostgres(t)
	checkFaults(t, serveConsole(t, gateOn(database)), func() {
		db.Crash()
		must(t, db.Start())
	})
}

func TestACutConnectionLosesNothingThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	db, database := ownPostgres(t)
	link, linked := newCable(t, db, database)
	checkFaults(t, serveConsole(t, gateOn(linked)), link.cut)
}

func TestAPausedNodeLosesNothingThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	database := storetest.Postgres(t)
	paused, other := serveConsole(t, gateOn(database)), serveConsole(t, gateOn(database))
	other.install(newPackage("acme.bystander"))
	var longest time.Duration
	round := 0

	checkFaults(t, paused, func() {
		user := other.openSession(crashData, "bystander")
		defer paused.signal(syscall.SIGCONT)
		eventually(t, "the node is paused while it holds a lock", func() bool {
			paused.signal(syscall.SIGCONT)
			time.Sleep(rand.N(10 * time.Millisecond))
			paused.signal(syscall.SIGSTOP)
			time.Sleep(20 * time.Millisecond)
			return storetest.Number(t, database, `SELECT count(*) FROM pg_stat_activity
				WHERE datname = current_database() AND state = 'idle in transaction' AND backend_xid IS NOT NULL`) > 0
		})

		began := time.Now()
		other.approver().decide([]string{"disable", "enable"}[round%2], "acme.bystander").wantStatus(http.StatusOK)
		user.result("storage.set", fmt.Sprintf(`{"key": "%05d", "value": 1}`, round))
		longest = max(longest, time.Since(began))
		round++
	})

	paused.openSession(crashData, "bystander").wantKeys(round)
	bystanders := slices.DeleteFunc(paused.trailAfter(0), func(e approvals.Event) bool { return e.ID != "acme.bystander" })
	if len(bystanders) != 2+round {
		t.Errorf("of the other node's %d decisions, the audit trail has %d", 2+round, len(bystanders))
	}
	t.Logf("the other node waited %s at most", longest.Round(time.Millisecond))
}

func (s *server) signal(signal syscall.Signal) {
	s.t.Helper()
	must(s.t, s.process.Process.Signal(signal))
}
