package integration_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

var crashRounds = flag.Int("crash-rounds", 4, "how often the crash test kills Caddy")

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

// write goes on until the server no longer answers.
func (w *crashWriter) write(s *server, onAnswer func()) {
	defer onAnswer()
	for {
		call := w.next()
		if answered, err := call.tryOn(s); err != nil {
			if answered {
				s.t.Error(err)
			}
			return
		}
		w.tookEffect(call)
		w.acknowledged = append(w.acknowledged, call)
		onAnswer()
	}
}

// check holds a restarted server to what it acknowledged. The call that the kill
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
		Files []struct{ Path, Diff string }
	}
	s.approver().read("/api/widgets/"+w.id+"/diff", &diff)
	whole := 0
	for _, file := range diff.Files {
		if strings.Contains(file.Diff, "\n+"+w.waiting.files[file.Path]+"\n") {
			whole++
		}
	}
	// A revoked version is compared with itself.
	uploaded := crashScript[(w.done-1)%len(crashScript)] == approvals.ActionInstall
	if diff.To.Hash != w.waiting.hash() || uploaded && whole != len(w.waiting.files) {
		s.t.Errorf("the diff of %s is to %s, and has %d whole files", w.id, diff.To.Hash, whole)
	}
}

// ageLocks makes the locks of a killed process as old as they would be after a wait.
func (s *server) ageLocks() {
	s.t.Helper()
	locks, err := filepath.Glob(filepath.Join(s.dataHome, "caddy", "locks", "*.lock"))
	must(s.t, err)
	for _, lock := range locks {
		must(s.t, os.WriteFile(lock, []byte(`{"created": "2020-01-01T00:00:00Z"}`), 0o600))
	}
}

func TestAKillLosesNothingThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, "widget_approval")
	writers := []*crashWriter{{id: "acme.first"}, {id: "acme.second"}, {id: "acme.third"}}
	var entries uint64
	var unanswered int
	var waits []time.Duration

	for round := 1; round <= *crashRounds && !t.Failed(); round++ {
		answered, start := make(chan struct{}), time.Now()
		onAnswer := sync.OnceFunc(func() { close(answered) })
		var all sync.WaitGroup
		for _, w := range writers {
			all.Go(func() { w.write(s, onAnswer) })
		}
		<-answered
		waits = append(waits, time.Since(start))
		time.Sleep(rand.N(300 * time.Millisecond))
		s.kill()
		all.Wait()

		if round%5 != 0 { // the rest wait for a lock to expire, as a user would
			s.ageLocks()
		}
		s.restart()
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
	}
	if whole := s.trailAfter(0); uint64(len(whole)) != entries {
		t.Errorf("the audit trail has %d entries, want %d", len(whole), entries)
	}
	t.Logf("%d kills; %d entries, of which %d were stored but not answered; the longest wait for a first decision was %s",
		len(waits), entries, unanswered, slices.Max(waits).Round(time.Millisecond))
}
