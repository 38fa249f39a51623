package integration_test

import (
	"net/http"
	"testing"
)

const declareTasks = `permission tasks:read "See your tasks, <b>all</b> of them {env.HOME}"`

func TestPackageThatAsksForAnUndeclaredPermissionIsRefused(t *testing.T) {
	t.Parallel()
	upload, folder, line := granted("acme.upload", "tasks:read"), granted("acme.folder", "storage", "tasks:read"), granted("acme.line", "tasks:read")
	root := packageRoot(t, folder, line)
	s := serveConsole(t, gateBlock(root, line.approveLine(), `permission tasks:write "Change your tasks"`))

	const remedy = "add permission tasks:read"
	s.apiKey().upload(upload).wantStatus(http.StatusUnprocessableEntity).wantInBody(remedy)
	s.approver().approve(folder).wantStatus(http.StatusConflict).wantInBody(remedy)
	for _, p := range []widgetPackage{folder, line} {
		if w := s.wantState(p.id, "invalid", remedy); w.Running != nil || w.Waiting != nil {
			t.Errorf("%s runs or waits: %+v", p.id, w)
		}
		s.hostKey().call(http.MethodPost, "/api/widgets/"+p.id+"/sessions", `{"user": "u1"}`).wantStatus(http.StatusConflict)
	}

	s.reload(s.caddyfile("", consoleSites(gateBlock(root, line.approveLine(), declareTasks))))
	s.wantState(line.id, "approved")
	s.approver().approve(folder).wantStatus(http.StatusOK)
	var prompt struct {
		Waiting struct{ Permissions []struct{ Name, Text string } }
	}
	s.apiKey().upload(upload).wantStatus(http.StatusCreated).decode(&prompt)
	if got := prompt.Waiting.Permissions; len(got) != 1 || got[0].Text != "See your tasks, <b>all</b> of them {env.HOME}" {
		t.Errorf("the prompt has %+v", got)
	}
}

func TestWidgetStopsWhileItsPermissionIsNotDeclared(t *testing.T) {
	t.Parallel()
	upload, folder := granted("acme.upload", "storage", "tasks:read"), granted("acme.folder", "storage", "tasks:read")
	root := packageRoot(t, folder)
	s := serveConsole(t, gateBlock(root, folder.approveLine(), declareTasks))
	declared := s.config
	s.install(upload)
	revoked := granted("acme.revoked", "tasks:read")
	s.install(revoked)
	sessions := []session{s.openSession(upload.id, "u1"), s.openSession(folder.id, "u1")}
	for _, opened := range sessions {
		opened.wantResult("storage.set", `{"key": "a", "value": 1}`, "{}")
		s.get(opened.Path).wantStatus(http.StatusOK)
	}
	update := upload.with(files{"app.js": "// 2"})
	s.apiKey().upload(update).wantStatus(http.StatusCreated)

	s.reload(s.caddyfile("", consoleSites(gateBlock(root, folder.approveLine()))))
	for _, opened := range sessions {
		s.wantState(opened.Widget.ID, "invalid", "has not declared")
		opened.wantDead()
		s.get(opened.Path).wantStatus(http.StatusForbidden).wantInBody("has not declared")
	}
	s.approver().approve(update).wantStatus(http.StatusConflict).wantInBody("has not declared")
	s.approver().call(http.MethodPost, "/api/widgets/"+revoked.id+"/revoke", revoked.seen()).wantStatus(http.StatusOK)
	s.awaitLog("an approved widget is not served")

	s.reload(declared)
	s.wantState(revoked.id, "needs_approval")
	for _, id := range []string{upload.id, folder.id} {
		s.openSession(id, "u1").wantResult("storage.get", `{"key": "a"}`, `{"value":1}`)
	}
}
