package integration_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

// dataOf escapes dots too, since a segment of only dots would be a step in the path.
func dataOf(user string) string {
	return "/api/users/" + strings.ReplaceAll(url.PathEscape(user), ".", "%2E") + "/data"
}

func (c caller) wantExport(user, want string) {
	c.t.Helper()
	var export struct {
		Widgets []struct{ ID, Storage json.RawMessage }
	}
	c.read(dataOf(user), &export)
	if got := fmt.Sprintf("%s", export.Widgets); got != want {
		c.t.Errorf("%q has %s, want %s", user, got, want)
	}
}

// filesWith returns the files in Caddy's storage whose path or bytes have text.
func (s *server) filesWith(text string) (found []string) {
	must(s.t, filepath.WalkDir(s.dataHome, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if strings.Contains(path+string(content), text) {
			found = append(found, path)
		}
		return err
	}))
	return found
}

func TestUsersDataIsExportedAndErasedAcrossWidgets(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, database string) {
		const user, private = "the-id-of-the-user", "words-of-the-user"
		s := serveConsole(t, gateOn(database, agentsLine(t)), fmt.Sprintf("host_key limited %x globex", sha256.Sum256([]byte("limited"))))
		for _, id := range []string{"globex.off", "acme.notes"} {
			s.install(granted(id, "storage", "agents:send"))
			s.openSession(id, user).result("storage.set", `{"key": "`+private+`", "value": [12345678901234567890, "<b>"]}`)
			s.openSession(id, "another").result("storage.set", `{"key": "a", "value": 1}`)
		}
		s.openSession("acme.notes", user).result("agents.send", `{"agent": "a1", "text": "hello"}`)
		s.approver().decide("disable", "globex.off").wantStatus(http.StatusOK)
		const stored = `{"` + private + `":[12345678901234567890,"<b>"]}`
		const acme, globex = `{"acme.notes" ` + stored + "}", `{"globex.off" ` + stored + "}"

		for _, method := range []string{http.MethodGet, http.MethodDelete} {
			s.apiKey().call(method, dataOf(user), "").wantStatus(http.StatusForbidden)
			s.caller().call(method, dataOf(user), "").wantStatus(http.StatusUnauthorized)
		}
		s.hostKey().wantExport(user, "["+acme+" "+globex+"]")
		s.approver().call(http.MethodGet, dataOf(user), "").wantInBody(`"messages_sent":["2`)

		limited := s.caller("Authorization: Bearer limited")
		limited.wantExport(user, "["+globex+"]")
		limited.call(http.MethodPost, "/api/widgets/acme.notes/sessions", `{"user": "u"}`).wantStatus(http.StatusForbidden)
		limited.call(http.MethodDelete, dataOf(user), "").wantInBody(`{"erased_keys":1}`)
		s.hostKey().wantExport(user, "["+acme+"]")

		if database == "" && len(s.filesWith(private)) == 0 {
			t.Fatal("the search finds nothing even before the erase")
		}
		s.hostKey().call(http.MethodDelete, dataOf(user), "").wantInBody(`{"erased_keys":1}`)
		if found := s.filesWith(private); len(found) > 0 {
			t.Errorf("the data is still in %s", found)
		}
		s.hostKey().wantExport(user, "[]")
		s.hostKey().wantExport("another", `[{"acme.notes" {"a":1}} {"globex.off" {"a":1}}]`)
		if database == "" {
			database = s.defaultDatabase()
		}
		if rows := storetest.Number(t, database, "SELECT count(*) FROM spaces"); rows != 2 {
			t.Errorf("%d spaces are left, want the other user's 2", rows)
		}

		s.approver().call(http.MethodGet, "/api/audit", "").
			wantInBody(`"who":"app","action":"erase_user_data"}`).wantInBody(`"who":"reviewer","action":"export_user_data"}`).wantNotInBody(user)
		if s.logged(user)+s.logged(private) > 0 {
			t.Error("the log names the user, or has their data")
		}
	})
}

func TestEraseEndsTheUsersOpenSessions(t *testing.T) {
	t.Parallel()
	const save = `{"key": "a", "value": 1}`
	s := serveConsole(t, "widget_approval", fmt.Sprintf("host_key limited %x globex", sha256.Sum256([]byte("limited"))))
	s.install(granted("acme.notes", "storage"))
	s.install(granted("globex.clock", "storage"))
	notes, clock, others := s.openSession("acme.notes", "u1"), s.openSession("globex.clock", "u1"), s.openSession("globex.clock", "u2")
	erase := func(by caller) func() {
		return func() { by.call(http.MethodDelete, dataOf("u1"), "").wantStatus(http.StatusOK) }
	}

	wantNews(t, s.watch("current", notes, clock, others), erase(s.caller("Authorization: Bearer limited")), "[{current} {reopenable} {current}]")
	notes.result("storage.set", save)
	wantNews(t, s.watch("current", notes, others), erase(s.hostKey()), "[{reopenable} {current}]")
	s.restart()
	notes.post("storage.set", save).wantStatus(http.StatusUnauthorized)
	s.hostKey().wantExport("u1", "[]")
	others.result("storage.set", save)
	s.openSession("acme.notes", "u1").result("storage.set", save)
}

func TestEveryUserThatASessionAcceptsCanBeNamedInThePath(t *testing.T) {
	t.Parallel()
	s, _ := serveSession(t, "widget_approval", "storage")
	users := []string{"b", "B", "a/../b", "/", "//", "a/", ".", "..", "%2F", "a b+c?d#e", `a\b;c`, "auth0|1@a.test", "\u00e9", "e\u0301", "日本😀", "{env.HOME}", "a\nb", strings.Repeat("é", 128)}
	for i, user := range users {
		s.openSession("acme.notes", user).result("storage.set", fmt.Sprintf(`{"key": "n", "value": %d}`, i))
	}
	for i, user := range users {
		s.hostKey().wantExport(user, fmt.Sprintf(`[{"acme.notes" {"n":%d}}]`, i))
		s.hostKey().call(http.MethodDelete, dataOf(user), "").wantInBody(`{"erased_keys":1}`)
	}
	for _, user := range []string{"\xff", strings.Repeat("u", 257)} {
		s.hostKey().call(http.MethodDelete, dataOf(user), "").wantStatus(http.StatusBadRequest)
	}
}

func TestEraseDeletesTheUsersRecordsOfFormatOne(t *testing.T) {
	t.Parallel()
	const ownFolder, othersFolder = "xobagdn4fpflumvjbpzoeb5ijkcw7rpq", "nsrafseokso762gatp5px7dawl5ma5g6"
	s, root := copyOfTree(t, formatOne, "")
	s.start(s.storedConfig(root, storedLine, agentsLine(t)))
	s.awaitApprovals()
	if len(s.filesWith(ownFolder)) == 0 || len(s.filesWith("Käse/1")) < 2 {
		t.Fatal("the search finds nothing even before the erase")
	}
	s.hostKey().call(http.MethodDelete, dataOf("u1"), "").wantStatus(http.StatusOK)
	folders, _ := filepath.Glob(filepath.Join(s.widgetStorage(), "default/data/*/*", ownFolder))
	if found := slices.Concat(folders, s.filesWith("Käse/1")); len(found) > 0 || len(s.filesWith(othersFolder)) == 0 {
		t.Errorf("%s are left, or another user's records are gone", found)
	}
	s.restart()
	s.wantValue(s.openSession("acme.notes", "u2"), "last", "false")
}
