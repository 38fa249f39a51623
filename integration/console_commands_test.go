package integration_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func init() { exampleChecks["console"] = checkConsoleExample }

func wantInOutput(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("no %q in:\n%s", part, output)
		}
	}
}

// checkConsoleExample follows the steps at the top of its Caddyfile.
func checkConsoleExample(t *testing.T, s *server) {
	for who, flag := range map[string]string{"reviewer": "--api-key=false", "ci": "--api-key"} {
		line := s.mustRun("widgets", "token", who, flag, "--out", who+".token")
		s.env = append(s.env, strings.ToUpper(who)+"_SHA256="+strings.Fields(line)[2])
	}
	s.env = append(s.env, fmt.Sprint("CADDY_WIDGETS_CONSOLE=http://console.localhost:", s.httpPort))
	s.stop()
	s.startWith("Caddyfile")

	wantInOutput(t, s.mustRun("widgets", "install", "acme.hello", "--token-file", "ci.token"), "needs_approval")
	diff := s.mustRun("widgets", "diff", "acme.hello", "--token-file", "reviewer.token")
	wantInOutput(t, diff, "An approved widget from acme.")
	_, approve, _ := strings.Cut(diff, "  caddy ")
	output := s.mustRun(append(strings.Fields(approve), "--token-file", "reviewer.token")...)
	_, address, _ := strings.Cut(strings.TrimSpace(output), fmt.Sprint("http://widgets.localhost:", s.httpPort))
	s.get(address, "Host: widgets.localhost").wantInBody("An approved widget from acme.")
}

// reachableByCommands gives the console a second name, which a command can dial.
func (s *server) reachableByCommands() {
	s.t.Helper()
	s.reload(strings.Replace(s.config, "http://"+consoleHost, "http://console.localhost, http://"+consoleHost, 1))
	writeFiles(s.t, s.dir, files{"reviewer.token": reviewerToken})
	s.env = []string{fmt.Sprint("CADDY_WIDGETS_CONSOLE=http://console.localhost:", s.httpPort), "CADDY_WIDGETS_TOKEN=" + ciToken}
}

func (s *server) runAsReviewer(args ...string) string {
	s.t.Helper()
	return s.mustRun(append([]string{"widgets"}, append(args, "--token-file=reviewer.token")...)...)
}

func (s *server) wantCommandToFail(cause string, args ...string) {
	s.t.Helper()
	if output, err := s.run(append([]string{"widgets"}, args...)...); err == nil || !strings.Contains(output, cause) {
		s.t.Errorf("%q: got %v and %q, want a failure with %q", args, err, output, cause)
	}
}

func TestCommandsTakeAWidgetThroughItsStates(t *testing.T) {
	t.Parallel()
	p, key := newPackage("acme.notes").signedBy("acme"), signingKey("acme").fingerprint()
	s, _ := serveCatalog(t, p)
	s.reachableByCommands()
	s.mustRun("widgets", "install", "--catalog", p.id)
	s.wantCommandToFail("only an approver decides", "approve", p.id, "--hash", p.hash(), "--fingerprint", key)
	s.wantCommandToFail("no terminal answers", "approve", p.id, "--token-file=reviewer.token")
	s.wantVersions(p.id, "needs_approval", "", p.hash())
	s.runAsReviewer("approve", p.id, "--hash", p.hash(), "--fingerprint", key)
	wantInOutput(t, s.mustRun("widgets", "list"), s.addressOf(p))

	next := newPackage(p.id).with(files{"widget.json": manifestOf(p.id, `"permissions": ["agents:send"]`), "logo.png": "\x00"})
	writeFiles(t, s.dir, files{"next.zip": next.zip()})
	s.mustRun("widgets", "install", "next.zip")
	wantInOutput(t, s.runAsReviewer("diff", p.id), "NEW permission", "NOT the publisher's remembered key", key, "NOT SHOWN", "+"+next.files["widget.json"])

	for _, step := range [][2]string{{"decline", "approved"}, {"disable", "disabled"}, {"enable", "approved"}, {"revoke", "needs_approval"}} {
		var printed listedWidget
		must(t, json.Unmarshal([]byte(s.runAsReviewer(step[0], p.id, "--json")), &printed))
		if s.wantState(p.id, step[1]); printed.State != step[1] || hashOrNone(printed.Waiting) == next.hash() {
			t.Errorf("%s printed %+v", step[0], printed)
		}
	}
}

func TestInstallWaitsForTheDecisionOnItsOwnVersion(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, "widget_approval")
	s.reachableByCommands()
	first := newPackage("acme.notes")
	s.install(first)
	for outcome, decide := range map[string]func(widgetPackage){
		"approved": func(p widgetPackage) {
			s.restart()
			s.approver().approve(p).wantStatus(http.StatusOK)
		},
		"was declined (“No”)": func(p widgetPackage) { s.runAsReviewer("decline", p.id, "--reason", "No") },
		"taken the place":     func(p widgetPackage) { s.install(p.revised("from another job")) },
	} {
		p := first.revised(outcome)
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		t.Cleanup(cancel)
		var output syncBuffer
		install := s.command(ctx, "widgets", "install", p.writeTo(t, t.TempDir()), "--wait")
		install.Stdout, install.Stderr = &output, &output
		must(t, install.Start())
		eventually(t, "the command waits", func() bool { return strings.Contains(output.String(), "Waiting for an approver") })
		decide(p)
		if err := install.Wait(); (err == nil) != (outcome == "approved") || !strings.Contains(output.String(), outcome) {
			t.Errorf("want %q, got %v and:\n%s", outcome, err, output.String())
		}
	}
}
