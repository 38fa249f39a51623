package integration_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/caddywidgets/caddy-widgets/scfhash"
)

func TestSessionIsForARunningWidgetAndOneUser(t *testing.T) {
	t.Parallel()
	s, opened := serveSession(t, "widget_approval {\norigin https://*.w.test\n}", "storage")
	origin := "https://" + scfhash.Publisher("acme") + ".w.test"
	expires, err := time.Parse(time.RFC3339, opened.Expires)
	if left := time.Until(expires); err != nil || left > time.Hour || left < 50*time.Minute ||
		opened.URL != origin+opened.Path || opened.CallURL != origin+"/_widgets/call" || opened.Widget.Entry != "index.html" {
		t.Errorf("got %+v, %v", opened, err)
	}
	s.get(opened.Path).wantStatus(http.StatusOK)

	open := func(id, body string) *response {
		return s.hostKey().call(http.MethodPost, "/api/widgets/"+id+"/sessions", body)
	}
	for _, body := range []string{"", "{}", `{"user": ""}`, `{"user": 1}`, "{\"user\": \"jos\xe9\"}", `{"user": "` + strings.Repeat("u", 257) + `"}`} {
		open("acme.notes", body).wantStatus(http.StatusBadRequest).wantInBody("user")
	}
	s.apiKey().upload(newPackage("acme.waiting")).wantStatus(http.StatusCreated)
	open("acme.waiting", `{"user": "u1"}`).wantStatus(http.StatusConflict)
	open("acme.missing", `{"user": "u1"}`).wantStatus(http.StatusNotFound)
}

func TestTokenCannotBeForgedOrUsedForAnythingElse(t *testing.T) {
	t.Parallel()
	s, own := serveSession(t, "widget_approval", "storage")
	_, foreign := serveSession(t, "widget_approval", "storage")
	own.wantAlive()
	forgeries := []string{"", "x", ciToken, hostToken, reviewerToken, addressKey(own.Path), foreign.Token, own.Token + "0"}
	fields, other := strings.Split(own.Token, "~"), strings.Split(s.openSession("acme.notes", "u2").Token, "~")
	for i, field := range fields {
		for _, changed := range []string{field + "0", other[i]} {
			// The two sessions may have been opened in different seconds.
			if forged := strings.Replace(own.Token, field, changed, 1); changed != field {
				forgeries = append(forgeries, forged)
			}
		}
	}
	for _, token := range forgeries {
		forged := own
		forged.Token = token
		forged.wantDead()
		forged.post("storage.set", `{"key": "k", "value": "`+strings.Repeat("a", 300<<10)+`"}`).wantStatus(http.StatusUnauthorized)
	}
	s.caller("Authorization: Bearer "+own.Token).call(http.MethodGet, "/api/widgets", "").wantStatus(http.StatusUnauthorized)
	s.restart()
	own.wantAlive()
}

func TestTokenFromBeforeAStopStaysDead(t *testing.T) {
	t.Parallel()
	notes := granted("acme.notes", "storage")
	s, bystander := serveConsole(t, "widget_approval"), granted("acme.other", "storage")
	s.install(notes)
	s.install(bystander)
	untouched := s.openSession(bystander.id, "u1")
	decide := func(action string) func() {
		return func() { s.approver().decide(action, notes.id).wantStatus(http.StatusOK) }
	}
	reinstall := func() { s.install(notes) }
	for _, c := range []struct{ stop, resume func() }{
		{decide("disable"), decide("enable")},
		{decide("revoke"), reinstall},
		{func() { s.installStoppingOpenCopies(notes.with(files{"app.js": "// 2"})) }, reinstall},
		{func() { s.approver().call(http.MethodDelete, "/api/widgets/"+notes.id, "").wantStatus(http.StatusOK) }, reinstall},
	} {
		opened := s.openSession(notes.id, "u1")
		s.apiKey().upload(notes.with(files{"app.js": "// staged"})).wantStatus(http.StatusCreated)
		opened.wantAlive()
		c.stop()
		opened.wantDead()
		c.resume()
		opened.wantDead()
		s.openSession(notes.id, "u1").wantAlive()
	}
	untouched.wantAlive()
}

func TestFolderIsCheckedOnEveryCall(t *testing.T) {
	t.Parallel()
	notes := granted("acme.notes", "storage").with(files{"deep/er/a.js": "1"})
	root := packageRoot(t, notes)
	s := serveConsole(t, gateBlock(root, notes.approveLine()))
	opened := s.openSession(notes.id, "u1")
	opened.wantAlive()
	writeFiles(t, root, files{"acme.notes/deep/er/a.js": "2"})
	opened.wantDead()
	notes.writeTo(t, root)
	opened.wantAlive()
	writeFiles(t, root, files{"acme.notes/deep/er/added.js": ""})
	opened.wantDead()
	s.awaitStatus(http.StatusConflict, opened.Path)
	opened.post("session.check", "{}").wantStatus(http.StatusUnauthorized)
}

func TestTokenStaysDeadWhenItsApproveLineComesBack(t *testing.T) {
	t.Parallel()
	notes := granted("acme.notes", "storage")
	root := packageRoot(t, notes)
	s := serveConsole(t, gateBlock(root, notes.approveLine()))
	approved, opened := s.config, s.openSession(notes.id, "u1")
	s.reload(strings.Replace(approved, "approve acme", "public\napprove acme", 1))
	withoutLine := s.caddyfile("", consoleSites(gateBlock(root)))
	if s.tryReload(strings.Replace(withoutLine, "widget_console {", "widget_console {\nname missing", 1)) == "" {
		t.Fatal("the bad config loaded")
	}
	opened.wantAlive()
	s.reload(withoutLine)
	opened.wantDead()
	s.reload(approved)
	opened.wantDead()
	s.openSession(notes.id, "u1").wantAlive()
}

func TestServerRefusesEachPermissionWithoutItsGrant(t *testing.T) {
	t.Parallel()
	api := "http://" + upstream(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"id": "m1"}`) })
	needs := map[string]string{
		"storage.get": "storage", "storage.set": "storage", "storage.delete": "storage", "storage.list": "storage",
		"net.fetch": "net:" + api, "agents.list": "agents:read", "agents.send": "agents:send", "ui.openUrl": "links:open",
		"panes.open": "panes", "files.pick": "files", "files.save": "files", "clipboard.writeText": "clipboard:write",
	}
	params := fmt.Sprintf(`{"key": "k", "value": 1, "url": %q, "agent": "a", "text": "t"}`, api)
	s := serveConsole(t, "widget_approval {\nagents "+api+"\n}")
	for method, permission := range needs {
		var others []string
		for _, other := range needs {
			if other != permission {
				others = append(others, other)
			}
		}
		check := fmt.Sprintf(`{"permission": %q}`, permission)
		s.install(granted("acme.with", permission))
		with := s.openSession("acme.with", "u1")
		with.wantResult("session.check", check, "{}")
		if a, err := with.tryCall(method, params); err != nil || a.Result == nil && !strings.Contains(a.Error.Message, "host page answers") {
			t.Errorf("%s with its grant: %+v, %v", method, a.Error, err)
		}

		s.install(granted("acme.without", others...))
		without := s.openSession("acme.without", "u1")
		without.wantError("session.check", check, 1001)
		if got := without.wantError(method, params, 1001).Error.Data.Permission; got != permission {
			t.Errorf("%s asks for %q, want %q", method, got, permission)
		}
	}
}

func TestMalformedCallIsAnswered(t *testing.T) {
	t.Parallel()
	s, opened := serveSession(t, "widget_approval", "storage")
	for body, code := range map[string]string{"": "-32700", "{": "-32700", "[]": "-32600", `{"id": 1, "method": "storage.list"}`: "-32600"} {
		opened.send(http.MethodPost, "/_widgets/call", body, "Authorization: Bearer "+opened.Token).wantStatus(http.StatusOK).wantInBody(`"code":` + code)
	}
	opened.wantError("no.such", "{}", -32601)
	for _, params := range []string{"{}", "[]", "null", `{"key": 1, "value": 1}`, `{"key": "k"}`, `{"key": "\ud83d", "value": 1}`} {
		opened.wantError("storage.set", params, -32602)
	}
	opened.wantError("agents.list", "{}", 1001)
	s.get("/_widgets/call").wantStatus(http.StatusMethodNotAllowed)
	s.do(http.MethodOptions, "/_widgets/call", "Origin: https://app.test").wantStatus(http.StatusNoContent).
		wantHeader("Access-Control-Allow-Origin", "*").wantInHeader("Access-Control-Allow-Headers", "Authorization")
}

func TestPublishersOriginTakesOnlyItsOwnCallsAndCannotShadowTheSDK(t *testing.T) {
	t.Parallel()
	root := folderOf(t, files{"acme/_widgets/sdk.js": "shadow", "acme/agentmux/widget-sdk/v1.js": "shadow", "acme/own.js": "own", "globex/a": ""})
	s, opened := serveSession(t, fmt.Sprintf("scf_origin {\ndomain w.test\nroot %q\n}\nremote_components\nwidget_approval", root), "storage")
	host := func(publisher string) string { return "Host: " + scfhash.Publisher(publisher) + ".w.test" }
	opened.post("storage.list", "{}", host("acme")).wantStatus(http.StatusOK).wantInBody("keys")
	opened.post("storage.list", "{}", host("globex")).wantStatus(http.StatusUnauthorized)
	s.get("/own.js", host("acme")).wantBody("own")
	page := s.get(opened.Path, host("acme")).wantStatus(http.StatusOK)
	for _, path := range []string{"/_widgets/sdk.js", "/agentmux/widget-sdk/v1.js"} {
		s.get(path, host("acme")).wantStatus(http.StatusOK).wantInBody("agentmux:connect").wantHeader("Access-Control-Allow-Origin", "*")
		page.wantInHeader("Content-Security-Policy", ".w.test"+path+" ")
	}
}
