package integration_test

import (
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

	pages, publishers, packages, upstream string

	byLine  *soakedVersion
	changes []func(round int) error // each round makes all of them, during its reload
}

func TestSoak(t *testing.T) {
	s := newSoak(t)
	s.run(0, warmUpRounds)
	decisions := func() int { return s.logged(`"action":`) }
	before, earlier, start := s.idleUse(), decisions(), time.Now()
	s.load.takeCounts()
	s.run(warmUpRounds, *soakReloads)
	took, counts := time.Since(start), s.load.takeCounts()
	if t.Failed() {
		return
	}
	after := s.wantUseBackTo(before)

	// Or the checks of those outcomes have had nothing to check.
	for _, outcome := range []string{servedFile, refusedFile, refusedEdit, answeredCall, refusedCall} {
		if counts[outcome] == 0 {
			t.Errorf("no request counts as %q", outcome)
		}
	}
	t.Logf("%d reloads and %d decisions in %s; requests: %v", *soakReloads, decisions()-earlier, took.Round(time.Second), counts)
	t.Logf("before: %v", before)
	t.Logf("after:  %v", after)
}

func newSoak(t *testing.T) *soak {
	s := &soak{server: newServer(t), pages: t.TempDir(), publishers: t.TempDir(), packages: t.TempDir()}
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
	s.addConsole()
	return s
}

func (s *soak) configWith(approveLine, moreSites string) string {
	site := func(host string, directives ...string) string { return block("http://"+host, directives...) }
	config := s.caddyfile("", site(consoleHost, consoleBlock())+
		site(gateHost, "remote_components", gateBlock(s.packages, approveLine))+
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
	defer s.load.begin()()
	for round := first; round < first+rounds && !s.t.Failed(); round++ {
		s.changeEverything(round)
		s.load.await(requestsPerRound)
	}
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

	// This config fails as late as one can: its servers may be listening already.
	if round%5 == 1 && s.tryReload(s.configWith("", block("http://other.test", consoleBlock("name missing")))) == "" {
		s.t.Error("the bad config loaded")
	}
	line := ""
	if round%2 == 1 {
		line = s.byLine.approveLine()
	}
	must(s.t, s.byLine.toggle(func() error { s.reload(s.configWith(line, "")); return nil }))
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
	return &soakedVersion{widgetPackage: p, load: s.load}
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
	p := soakPackage("acme.tampered", strings.ToLower(unapproved))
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

func (s *soak) addConsole() {
	for _, target := range []string{"/", "/api/widgets", "/api/audit?limit=5", "/api/publishers", "/api/widgets/acme.updated/diff", "/api/widgets/acme.updated?wait=1ms"} {
		s.load.addConsoleRead(target)
	}
}
