package integration_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const apiSecret = "k3y-of-the-operator"

// recordingAPI notes the headers of each request. It redirects to ?to=, and under /echo/ gives the request's key back.
type recordingAPI struct {
	origin string
	mu     sync.Mutex
	seen   []http.Header
}

func newRecordingAPI(t *testing.T) *recordingAPI {
	api := new(recordingAPI)
	api.origin = "http://" + upstream(t, func(w http.ResponseWriter, r *http.Request) {
		api.mu.Lock()
		api.seen = append(api.seen, r.Header)
		api.mu.Unlock()
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		} else {
			echo(w, r, strings.TrimPrefix(r.Header.Get("X-Api-Key"), "Key "))
		}
	})
	return api
}

func echo(w http.ResponseWriter, r *http.Request, key string) {
	raw := func(answer string) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, answer)
		conn.Close()
	}
	switch strings.TrimPrefix(r.URL.Path, "/echo/") {
	case "body":
		http.ServeContent(w, r, "a.txt", time.Time{}, strings.NewReader(key))
	case "large":
		fmt.Fprint(w, strings.Repeat(" ", 1<<20), key)
	case "gzip":
		w.Header().Set("Content-Encoding", "gzip")
		compressed := gzip.NewWriter(w)
		fmt.Fprint(compressed, key)
		compressed.Close()
	case "encoded":
		w.Header().Set("Content-Encoding", "br")
		fmt.Fprint(w, key)
	case "header":
		w.Header().Set("X-Seen", key)
	case "redirect":
		http.Redirect(w, r, "/?seen="+key, http.StatusFound)
	case "status":
		raw("HTTP/1.1 401 " + key + "\r\nConnection: close\r\n\r\n")
	case "malformed":
		raw(key + "\r\n\r\n")
	default:
		w.Header().Set("Set-Cookie", "session=opened")
	}
}

// take returns one header of each request since the last call, with "-" for none.
func (api *recordingAPI) take(name string) string {
	api.mu.Lock()
	defer api.mu.Unlock()
	var values []string
	for _, header := range api.seen {
		var found []string
		for sent, values := range header {
			if strings.EqualFold(strings.ReplaceAll(sent, "_", "-"), name) {
				found = append(found, values...)
			}
		}
		if len(found) == 0 {
			found = []string{"-"}
		}
		values = append(values, strings.Join(found, " and "))
	}
	api.seen = nil
	return strings.Join(values, ", ")
}

func (api *recordingAPI) wantSeen(t *testing.T, name, want string) {
	t.Helper()
	if got := api.take(name); got != want {
		t.Errorf("%s saw %s as %q, want %q", api.origin, name, got, want)
	}
}

func fetchOf(url string, more ...string) string {
	return "{" + strings.Join(append(more, fmt.Sprintf(`"url": %q`, url)), ", ") + "}"
}

func TestWidgetUsesASecretAndCannotReadOrReplaceIt(t *testing.T) {
	t.Parallel()
	api, other := newRecordingAPI(t), newRecordingAPI(t)
	s := newServer(t)
	s.env = []string{"API_KEY=" + apiSecret}
	s.start(s.caddyfile("debug", consoleSites(gateBlock(t.TempDir(), "secret acme.notes "+api.origin+` x-api-key "Key {env.API_KEY}"`))))
	for _, id := range []string{"acme.notes", "acme.other"} {
		s.install(granted(id, "net:"+api.origin, "net:"+other.origin))
	}
	notes, without := s.openSession("acme.notes", "u1"), s.openSession("acme.other", "u1")
	const header, sent = "X-Api-Key", "Key " + apiSecret
	const own = `"headers": {"x-api-key": "own", "X-API-KEY": "own", "X_Api_Key": "own"}`

	if got := notes.fetch(fetchOf(api.origin, own)); got.Headers["set-cookie"] != "" {
		t.Error("the widget got the cookie of a session that the secret opened")
	}
	api.wantSeen(t, header, sent)
	if got := without.fetch(fetchOf(api.origin, own)); got.Headers["set-cookie"] == "" {
		t.Error("the control got no cookie")
	}
	api.wantSeen(t, header, "own and own and own")

	notes.fetch(fetchOf(api.origin + "/?to=/here"))
	api.wantSeen(t, header, sent+", "+sent)
	notes.fetch(fetchOf(api.origin + "/?to=" + other.origin + "/?to=" + api.origin))
	api.wantSeen(t, header, sent+", -")
	other.wantSeen(t, header, "-")
	notes.fetch(fetchOf(other.origin+"/?to="+api.origin, own))
	api.wantSeen(t, header, "-")

	for _, way := range []string{"body", "large", "gzip", "encoded", "header", "redirect", "status", "malformed"} {
		url := api.origin + "/echo/" + way
		without.post("net.fetch", fetchOf(url, `"headers": {"X-Api-Key": "`+apiSecret+`"}`)).wantInBody(apiSecret)
		notes.post("net.fetch", fetchOf(url)).wantNotInBody(apiSecret).wantInBody(`"code":1004`).wantInBody("secret")
	}
	const firstPiece = `"headers": {"Range": "bytes=0-5", "X-Api-Key": "` + apiSecret + `"}`
	without.post("net.fetch", fetchOf(api.origin+"/echo/body", firstPiece)).wantInBody(`"body":"` + apiSecret[:6] + `"`)
	notes.wantError("net.fetch", fetchOf(api.origin+"/echo/body", firstPiece), 1004)
	notes.wantError("net.fetch", fetchOf(api.origin, `"method": "trace"`), -32602)

	prompt := s.approver().call(http.MethodGet, "/api/widgets/acme.notes", "").wantInBody("will use a secret of this server, in the X-Api-Key header of its requests to " + api.origin)
	prompt.wantNotInBody(apiSecret)
	s.approver().call(http.MethodGet, "/api/widgets/acme.other", "").wantNotInBody("secret")
	s.admin(http.MethodGet, "/config/", "").wantInBody("{env.API_KEY}").wantNotInBody(apiSecret)
	if s.logged(apiSecret) > 0 || s.logged("a secret is written out") > 0 {
		t.Error("the log has the secret, or a warning")
	}
}

func TestEachPartOfASecretIsWithheld(t *testing.T) {
	t.Parallel()
	const account = "an-account-whose-name-is-longer-than-its-key"
	api := "http://" + upstream(t, func(w http.ResponseWriter, r *http.Request) {
		part, _ := strconv.Atoi(r.URL.RawQuery)
		fmt.Fprint(w, strings.Split(r.Header.Get("X-Api-Key"), ":")[part])
	})
	s := newServer(t)
	s.env = []string{"REGION=eu", "ACCOUNT=" + account, "API_KEY=" + apiSecret}
	s.start(s.caddyfile("", consoleSites(gateBlock(t.TempDir(), "secret acme.notes "+api+" X-Api-Key {env.REGION}:{env.ACCOUNT}:{env.API_KEY}"))))
	s.install(granted("acme.notes", "net:"+api))
	notes := s.openSession("acme.notes", "u1")

	notes.post("net.fetch", fetchOf(api+"?0")).wantInBody(`"body":"eu"`)
	notes.post("net.fetch", fetchOf(api+"?1")).wantNotInBody(account).wantInBody("withheld")
	notes.post("net.fetch", fetchOf(api+"?2")).wantNotInBody(apiSecret).wantInBody("withheld")
}

func TestSecretIsReadAsItWasSavedOrRefusedUnquoted(t *testing.T) {
	t.Parallel()
	api := newRecordingAPI(t)
	s, opened := serveSession(t, "widget_approval", "net:"+api.origin)
	with := func(value string) string {
		return s.caddyfile("", consoleSites("widget_approval {\nsecret acme.notes "+api.origin+" X-Api-Key "+value+"\n}"))
	}
	saved := func(content string) string {
		file := filepath.Join(t.TempDir(), "key")
		must(t, os.WriteFile(file, []byte(content), 0o600))
		return "{file." + file + "}"
	}
	for value, cause := range map[string]string{
		`"Bearer {env.NO_SUCH_KEY}"`:     "empty or unknown",
		"{" + apiSecret + "}":            "empty or unknown",
		saved("\r\n"):                    "empty or unknown",
		saved(apiSecret + "\nX-More: a"): "one line",
	} {
		if refusal := s.tryReload(with(value)); !strings.Contains(refusal, cause) || strings.Contains(refusal, apiSecret) {
			t.Errorf("%s: got %q", value, refusal)
		}
	}
	for _, value := range []string{saved("\ufeff" + apiSecret + " \r\n\r\n"), apiSecret} {
		s.reload(with(value))
		opened.fetch(fetchOf(api.origin))
		api.wantSeen(t, "X-Api-Key", apiSecret)
	}
	if s.logged("a secret is written out") != 1 || s.logged(apiSecret) > 0 {
		t.Error("the log has the secret, or not one warning")
	}
}

func TestAnotherKeyThatTakesOverAnIDGetsNoSecretOrIdentity(t *testing.T) {
	t.Parallel()
	api, other := newRecordingAPI(t), newRecordingAPI(t)
	s := serveConsole(t, "widget_approval {\nsecret acme.notes "+api.origin+" X-Api-Key "+apiSecret+"\n}")
	notes := granted("acme.notes", "identity", "net:"+api.origin, "net:"+other.origin)
	s.install(notes.signedBy("acme"))
	s.openSession(notes.id, "u1").fetch(fetchOf(api.origin, identify))
	api.wantSeen(t, "X-Api-Key", apiSecret)

	var opened session
	for _, takeover := range []widgetPackage{notes.with(files{"app.js": "// 2"}), notes.with(files{"app.js": "// 3"}).signedBy("another")} {
		s.apiKey().upload(takeover).wantInBody("refused while another key is remembered")
		s.approver().approve(takeover).wantStatus(http.StatusOK)
		opened = s.openSession(notes.id, "u1")
		opened.wantError("net.fetch", fetchOf(api.origin), 1005)
		opened.wantError("net.fetch", fetchOf(other.origin, identify), 1005)
		opened.fetch(fetchOf(other.origin))
		api.wantSeen(t, "X-Api-Key", "")
	}

	s.approver().call(http.MethodDelete, "/api/publishers/acme", "").wantStatus(http.StatusOK)
	opened.fetch(fetchOf(api.origin, identify))
	api.wantSeen(t, "X-Api-Key", apiSecret)
}

func TestEachSecretThatIsWrittenOutGetsAWarning(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.env = []string{"SECRET=" + apiSecret}
	for value, want := range map[string]int{"{env.SECRET}": 0, "{$SECRET}": 4} {
		gate := block("widget_approval", "database postgres://app:"+value+"@db.test/app",
			"secret acme.notes https://api.test X-Api-Key "+value, block("agents https://app.test/agents", "token "+value))
		oidc := block("oidc", "issuer https://login.test", "client_id widgets", "client_secret "+value, "emails a@b.test")
		output := s.mustRun("validate", "--config", s.configFile(withConsoleLine(s.caddyfile("", consoleSites(gate)), oidc)))
		if got := strings.Count(output, "a secret is written out"); got != want || strings.Contains(output, apiSecret) {
			t.Errorf("%s: want %d warnings and no secret in %s", value, want, output)
		}
	}
}
