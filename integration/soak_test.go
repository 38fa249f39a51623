package integration_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

var soakReloads = flag.Int("soak-reloads", 10, "how many rounds the soak has, each with a reload")

const (
	gateHost = "gate.test"

	tamperedID = "acme.tampered"
	routineID  = "acme.routine"

	// unapproved is in every file that nobody approves.
	unapproved = "UNAPPROVED"

	// warmUpRounds fill what Caddy keeps for good, such as pools and compressed scripts.
	warmUpRounds = 2

	// requestsPerRound are answered between one round's changes and the next's.
	requestsPerRound = 300
)

// soak is one server, whose every handler is under load while everything changes.
type soak struct {
	*server
	load *load

	database, pages, publishers, packages, upstream string

	byLine   *soakedVersion
	versions []*soakedVersion        // each round stops those that run, and starts the others
	changes  []func(round int) error // each round makes all of them, during its reload

	// These sessions last through all rounds, and so does the approve line of one of them.
	steady     []session
	steadyLine string
}

func TestSoak(t *testing.T) { onEachEngine(t, testSoak) }

func testSoak(t *testing.T, database string) {
	s := newSoak(t, database)
	s.run(0, warmUpRounds)
	s.awaitNoWatches()
	decisions := func() int { return s.logged(`"action":`) }
	before, earlier, start := s.idleUse(), decisions(), time.Now()
	s.load.takeCounts()
	s.run(warmUpRounds, *soakReloads)
	took, counts := time.Since(start), s.load.takeCounts()
	if t.Failed() {
		return
	}
	s.awaitNoWatches()
	after := s.wantUseBackTo(before)

	// Or the checks of those outcomes have had nothing to check.
	for _, outcome := range []string{servedFile, refusedFile, refusedEdit, answeredCall, refusedCall, heardStop, heardUpdate, heldAgain} {
		if counts[outcome] == 0 {
			t.Errorf("no request counts as %q", outcome)
		}
	}
	t.Logf("%d reloads and %d decisions in %s; requests: %v", *soakReloads, decisions()-earlier, took.Round(time.Second), counts)
	t.Logf("before: %v", before)
	t.Logf("after:  %v", after)
}

func newSoak(t *testing.T, database string) *soak {
	s := &soak{server: newServer(t), database: database, pages: t.TempDir(), publishers: t.TempDir(), packages: t.TempDir()}
	s.load = newLoad(s.server)
	s.upstream = upstream(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Connection", "close") // or the proxy of a stopped config keeps some for minutes
		fmt.Fprint(w, sourcePage(longText))
	})
	s.byLine = s.watch(soakPackage("acme.line", "1"))
	s.byLine.writeTo(t, s.packages)
	s.start(s.configWith(s.byLine.approveLine(), ""))
	s.byLine.runsAt(s.addressOf(s.byLine.widgetPackage))

	s.addPages()
	s.addDecisions()
	s.addTampering()
	s.addRoutineUpdates()
	s.addSteadyWidgets()
	s.addConsole()
	return s
}

func (s *soak) configWith(approveLines, moreSites string) string {
	site := func(host string, directives ...string) string { return block("http://"+host, directives...) }
	config := s.caddyfile("", site(consoleHost, consoleBlock())+
		site(gateHost, "remote_components", gateOn(s.database, "root "+s.packages, approveLines))+
		site("root.test", block("remote_components", "root "+s.pages))+
		site("files.test", "remote_components", "encode", "root "+s.pages, "file_server")+
		site("proxy.test", "remote_components", "reverse_proxy "+s.upstream)+
		site("*.w.test", originsOnTestDomain("root "+s.publishers), "remote_components")+
		site("*."+sandboxDomain, sandboxOrigin(sandboxBlocks))+
		moreSites)
	// Over HTTP/2, the timer of Caddy's write_idle can keep a stopped config in memory for a minute.
	return strings.Replace(config, "servers {", "servers {\ntimeouts {\nwrite_idle -1s\n}", 1)
}

func (s *soak) run(first, rounds int) {
	var steadyPages sync.WaitGroup
	ctx, leave := context.WithCancel(s.t.Context())
	s.openPages(ctx, &steadyPages, expectedNews{})
	if !s.holdsWatches() {
		s.t.Error("the open pages do not show among the goroutines")
	}
	defer s.load.begin()()
	defer steadyPages.Wait()
	defer leave()
	for round := first; round < first+rounds && !s.t.Failed(); round++ {
		s.runRound(round)
	}
}

// runRound ends when every page has heard what became of its widget, so that no later reload can tell it instead.
func (s *soak) runRound(round int) {
	var pages sync.WaitGroup
	ctx, leave := context.WithCancel(s.t.Context())
	defer pages.Wait()
	defer leave()
	for _, v := range s.versions {
		if v.now().running() {
			s.openPages(ctx, &pages, stopOf(v.id))
		}
	}
	if round%2 == 0 { // which leaves it edited
		s.openPages(ctx, &pages, stopOf(tamperedID))
	}
	s.openPages(ctx, &pages, expectedNews{routineID, []string{"outdated"}})

	s.changeEverything(round)
	s.load.await(requestsPerRound)
	defer time.AfterFunc(patience, leave).Stop()
	pages.Wait()
}

func (s *soak) changeEverything(round int) {
	var all sync.WaitGroup
	defer all.Wait()
	for _, change := range s.changes {
		all.Go(func() {
			time.Sleep(rand.N(50 * time.Millisecond))
			if err := change(round); err != nil {
				s.t.Errorf("round %d: %v", round, err)
			}
		})
	}

	// This config fails as late as one can: its servers may be listening already. It must withdraw no approve line.
	if round%5 == 1 && s.tryReload(s.configWith("", block("http://other.test", consoleBlock("name missing")))) == "" {
		s.t.Error("the bad config loaded")
	}
	lines := s.steadyLine
	if round%2 == 1 {
		lines += "\n" + s.byLine.approveLine()
	}
	must(s.t, s.byLine.toggle(func() error { s.reload(s.configWith(lines, "")); return nil }))
}

// addPages loads each handler that is no gate, on files that are replaced in each round.
func (s *soak) addPages() {
	editions := []string{"first " + longText, "second"}
	edit := func(dirs ...string) func(int) error {
		return func(round int) error {
			for _, dir := range dirs {
				if err := replaceByRename(filepath.Join(dir, "index.html"), sourcePage(editions[round%2])); err != nil {
					return err
				}
			}
			return nil
		}
	}
	writeFiles(s.t, s.pages, files{"index.html": sourcePage(editions[0]), "fixed.html": sourcePage(longText)})
	writeFiles(s.t, s.publishers, files{"acme/index.html": sourcePage(editions[0]), "globex/index.html": sourcePage("globex")})
	s.changes = append(s.changes, edit(s.pages, filepath.Join(s.publishers, "acme")))

	s.load.addPage("root.test", "/", servedPage(editions[0]), servedPage(editions[1]))
	s.load.addPage(labelOfAcme+".w.test", "/", servedPage(editions[0]), servedPage(editions[1]))
	s.load.addPage(strings.TrimPrefix(onOriginOf("globex"), "Host: "), "/", servedPage("globex"))
	s.load.addPage("files.test", "/fixed.html", servedPage(longText)) // file_server itself would mix two editions' length and bytes
	s.load.addPage("proxy.test", "/", servedPage(longText))
	for _, fixed := range [][2]string{{shimName("a"), shimTarget}, {proxyName("a"), "/mcp-apps"}, {"root.test", "/rc-runtime.js"}, {gateHost, "/_widgets/sdk.js"}} {
		s.load.addPage(fixed[0], fixed[1], s.get(fixed[1], "Host: "+fixed[0]).wantStatus(http.StatusOK).body)
	}
}

func (s *soak) watch(p widgetPackage) *soakedVersion {
	v := &soakedVersion{widgetPackage: p, load: s.load}
	s.versions = append(s.versions, v)
	return v
}

func soakPackage(id, mark string) widgetPackage {
	return granted(id, "storage").with(files{"index.html": sourcePage(id + mark + longText), "app.js": "// " + id + mark})
}

// addDecisions has a widget for each way in which the console stops and starts one.
func (s *soak) addDecisions() {
	// Each takes turns with stop and start.
	add := func(v *soakedVersion, stop, start func() error) {
		s.changes = append(s.changes, func(round int) error { return v.toggle([]func() error{stop, start}[round%2]) })
	}
	uploaded := func(id, mark string) *soakedVersion {
		v := s.watch(soakPackage(id, mark))
		s.installStoppingOpenCopies(v.widgetPackage)
		v.runsAt(s.addressOf(v.widgetPackage))
		return v
	}
	post := func(v *soakedVersion, action, body string) func() error {
		return func() error { return s.load.decide(http.MethodPost, "/api/widgets/"+v.id+"/"+action, body) }
	}
	// An update that nobody approves then waits behind it.
	install := func(v *soakedVersion) func() error {
		return func() error {
			if err := s.load.decide(http.MethodPost, "/api/widgets", v.zip()); err != nil {
				return err
			}
			if err := post(v, "approve", v.seenStoppingOpenCopies())(); err != nil {
				return err
			}
			return s.load.decide(http.MethodPost, "/api/widgets", soakPackage(v.id, unapproved).zip())
		}
	}

	folder := s.watch(soakPackage("acme.folder", "1"))
	folder.writeTo(s.t, s.packages)
	s.approver().approve(folder.widgetPackage).wantStatus(http.StatusOK)
	folder.runsAt(s.addressOf(folder.widgetPackage))
	add(folder, post(folder, "revoke", ""), post(folder, "approve", folder.seen()))

	revoked, disabled, removed := uploaded("acme.revoked", "1"), uploaded("acme.disabled", "1"), uploaded("acme.removed", "1")
	add(revoked, post(revoked, "revoke", ""), install(revoked))
	add(disabled, post(disabled, "disable", ""), post(disabled, "enable", ""))
	add(removed, func() error { return s.load.decide(http.MethodDelete, "/api/widgets/"+removed.id, "") }, install(removed))

	second := uploaded("acme.updated", "2")
	var first *soakedVersion
	must(s.t, second.toggle(func() error { first = uploaded(second.id, "1"); return nil }))
	s.changes = append(s.changes, func(round int) error {
		next := []*soakedVersion{second, first}[round%2]
		return first.toggle(func() error { return second.toggle(install(next)) })
	})
}

// addTampering has an approved folder whose files keep turning into others of the same size.
func (s *soak) addTampering() {
	p := soakPackage(tamperedID, strings.ToLower(unapproved))
	dir, evil := p.writeTo(s.t, s.packages), soakPackage(p.id, unapproved)
	s.approver().approve(p).wantStatus(http.StatusOK)
	s.load.addTampered(p, s.addressOf(p))
	s.changes = append(s.changes, func(round int) error {
		write := replaceByRename
		if round%4 < 2 {
			write = func(path, content string) error { return os.WriteFile(path, []byte(content), 0o600) }
		}
		for _, from := range []widgetPackage{evil, p, evil, p, []widgetPackage{evil, p}[round%2]} {
			for _, name := range soakedFiles {
				if err := write(filepath.Join(dir, name), from.files[name]); err != nil {
					return err
				}
			}
			time.Sleep(rand.N(20 * time.Millisecond))
		}
		return nil
	})
}

// addRoutineUpdates has a widget that gets another version in each round, which must stop no open frame.
func (s *soak) addRoutineUpdates() {
	versions := []widgetPackage{soakPackage(routineID, "1"), soakPackage(routineID, "2")}
	s.install(versions[1])
	s.changes = append(s.changes, func(round int) error {
		next := versions[round%2]
		if err := s.load.decide(http.MethodPost, "/api/widgets", next.zip()); err != nil {
			return err
		}
		return s.load.decide(http.MethodPost, "/api/widgets/"+routineID+"/approve", next.seen())
	})
}

// addSteadyWidgets has a widget for each way to be approved, which nothing stops.
func (s *soak) addSteadyWidgets() {
	byLine, folder, uploaded := soakPackage("steady.line", ""), soakPackage("steady.folder", ""), soakPackage("steady.uploaded", "")
	byLine.writeTo(s.t, s.packages)
	s.steadyLine = byLine.approveLine()
	s.reload(s.configWith(s.steadyLine+"\n"+s.byLine.approveLine(), ""))
	folder.writeTo(s.t, s.packages)
	s.approver().approve(folder).wantStatus(http.StatusOK)
	s.install(uploaded)
	for _, p := range []widgetPackage{byLine, folder, uploaded} {
		s.steady = append(s.steady, s.openSession(p.id, "u2"))
	}
}

func (s *soak) addConsole() {
	for _, target := range []string{"/", "/api/widgets", "/api/audit?limit=5", "/api/publishers", "/api/widgets/acme.updated/diff", "/api/widgets/acme.updated?wait=1ms"} {
		s.load.addConsoleRead(target)
	}
}
