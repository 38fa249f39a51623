package integration_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

type auditedAction struct {
	Seq                                int
	Who, Action, ID, Hash, Fingerprint string
}

// loggedAs returns the JSON log lines that have a message.
func loggedAs[T any](s *server, message string) (lines []T) {
	s.t.Helper()
	for line := range strings.Lines(s.log()) {
		if strings.Contains(line, `"msg":"`+message+`"`) {
			lines = append(lines, *new(T))
			must(s.t, json.Unmarshal([]byte(line), &lines[len(lines)-1]))
		}
	}
	return lines
}

func TestEachDecisionIsAuditedLoggedAndEmitted(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.start(s.caddyfile("debug", consoleSites("widget_approval"))) // which logs each event
	began := time.Now().Truncate(time.Second)
	p := newPackage("acme.notes").signedBy("acme")
	next, key := p.revised("next").signedBy("acme"), signingKey("acme").fingerprint()
	address := s.install(p)
	s.apiKey().upload(next).wantStatus(http.StatusCreated)
	for _, action := range []string{"decline", "disable", "disable", "enable", "revoke"} {
		s.approver().decide(action, p.id).wantStatus(http.StatusOK)
	}
	s.approver().call("DELETE", "/api/widgets/"+p.id, "").wantStatus(http.StatusOK)
	s.approver().call("DELETE", "/api/publishers/acme", "").wantStatus(http.StatusOK)
	want := []auditedAction{
		{1, "ci", "install", p.id, p.hash(), key},
		{2, "reviewer", "approve", p.id, p.hash(), key},
		{3, "ci", "install", p.id, next.hash(), key},
		{4, "reviewer", "decline", p.id, next.hash(), key},
		{5, "reviewer", "disable", p.id, p.hash(), key},
		{6, "reviewer", "enable", p.id, p.hash(), key},
		{7, "reviewer", "revoke", p.id, p.hash(), key},
		{8, "reviewer", "remove", p.id, p.hash(), key},
		{9, "reviewer", "forget_key", "", "", key},
	}
	s.get("/acme.stranger/").wantStatus(http.StatusNotFound)
	s.get(address).wantStatus(http.StatusForbidden)
	s.restart()

	var audited, emitted []auditedAction
	for query, pages := "", 0; pages == 0 || query != ""; pages++ {
		var page struct {
			Entries []struct {
				auditedAction
				Time time.Time
			}
			Next *int
		}
		s.approver().read("/api/audit?limit=4"+query, &page)
		for _, entry := range page.Entries {
			audited = append([]auditedAction{entry.auditedAction}, audited...)
			if entry.Time.Before(began) || len(page.Entries) > 4 {
				t.Fatalf("page %d is %+v", pages, page)
			}
		}
		if query = ""; page.Next != nil {
			query = fmt.Sprint("&before=", *page.Next)
		}
	}
	var refused []string
	for _, event := range loggedAs[struct {
		Name string
		Data auditedAction
	}](s, "event") {
		switch event.Name {
		case "widget_" + event.Data.Action:
			emitted = append(emitted, event.Data)
		case "widget_refused":
			refused = append(refused, event.Data.ID)
		}
	}
	for where, got := range map[string][]auditedAction{"audit trail": audited, "log": loggedAs[auditedAction](s, "decision"), "events": emitted} {
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("the %s, -want +got:\n%s", where, diff)
		}
	}
	if diff := cmp.Diff([]string{p.id}, refused); diff != "" {
		t.Errorf("widget_refused, -want +got:\n%s", diff)
	}
	if s.logged(reviewerToken)+s.logged(ciToken) > 0 {
		t.Error("a token is in the log")
	}
}

func TestMetricsHaveNoLabelFromARequestOrAPackage(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, "widget_approval")
	s.reload(s.config) // each load has a new registry
	for n := range 3 {
		p := newPackage(fmt.Sprintf("p%d.w", n))
		address := s.install(p)
		s.get(address).wantStatus(http.StatusOK)
		s.get(address).wantStatus(http.StatusOK)
		s.get(address+fmt.Sprint(n), fmt.Sprintf("Host: h%d.test", n)).wantStatus(http.StatusNotFound)
		s.caller().call(fmt.Sprint("METHOD", n), "/api/"+p.id, "").wantStatus(http.StatusUnauthorized)
		s.apiKey().approve(p).wantStatus(http.StatusForbidden)
	}

	got := map[string]string{}
	for line := range strings.Lines(s.admin("GET", "/metrics", "").body) {
		if series, ours := strings.CutPrefix(strings.TrimSpace(line), "caddy_widgets_"); ours {
			name, value, _ := strings.Cut(series, " ")
			if strings.HasPrefix(name, "cache_") && value != "0" {
				value = "some"
			}
			got[name] = value
		}
	}
	if diff := cmp.Diff(map[string]string{
		`decisions_total{action="install",installation="default"}`: "3",
		`decisions_total{action="approve",installation="default"}`: "3",
		`refusals_total{code="404",handler="widget_approval"}`:     "3",
		`refusals_total{code="401",handler="widget_console"}`:      "3",
		`refusals_total{code="403",handler="widget_console"}`:      "3",

		"cache_hits_total": "some", "cache_misses_total": "some", "cache_evictions_total": "0", "cache_bytes": "some", "cache_limit_bytes": "some",
	}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestFullCacheIsCountedAndEmitted(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.start(s.caddyfile("debug", consoleSites(block("remote_components", "cache_size 64KiB")+"\nwidget_approval")))
	many := files{}
	for n := range 64 {
		many[fmt.Sprint(n, ".txt")] = strings.Repeat("a", 4<<10)
	}
	address := s.install(newPackage("acme.notes").with(many))
	for name := range many {
		s.get(address + name).wantStatus(http.StatusOK)
	}
	s.awaitLog(`"name":"widget_cache_full"`)
	s.admin("GET", "/metrics", "").wantInBody("caddy_widgets_cache_limit_bytes 65536\n").wantNotInBody("caddy_widgets_cache_evictions_total 0\n")
}
