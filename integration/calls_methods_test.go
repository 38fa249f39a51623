package integration_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

func TestStorageBelongsToOneWidgetAndOneUser(t *testing.T) {
	t.Parallel()
	s, own := serveSession(t, "widget_approval", "storage")
	notes := granted("acme.notes", "storage")
	for _, key := range []string{"a", "A", "../../installation.json", "", "日本\ufffd", strings.Repeat("k", 256)} {
		own.wantResult("storage.set", fmt.Sprintf(`{"key": %q, "value": {"key": [%[1]q, 12345678901234567890]}}`, key), "{}")
	}
	own.wantResult("storage.delete", `{"key": "A"}`, "{}")
	own.wantResult("storage.get", `{"key": "A"}`, `{"value":null}`)
	own.wantResult("storage.list", `{"prefix": "."}`, `{"keys":["../../installation.json"]}`)
	const stored = `{"value":{"key":["a",12345678901234567890]}}`
	own.wantResult("storage.get", `{"key": "a"}`, stored)

	s.install(granted("acme.other", "storage"))
	for _, other := range []session{s.openSession(notes.id, "u2"), s.openSession(notes.id, "U1"), s.openSession("acme.other", "u1")} {
		other.wantResult("storage.get", `{"key": "a", "user": "u1", "id": "acme.notes"}`, `{"value":null}`)
		other.wantResult("storage.list", "{}", `{"keys":[]}`)
	}

	s.install(notes.with(files{"app.js": "// 2"}))
	s.restart()
	s.openSession(notes.id, "u1").wantResult("storage.get", `{"key": "a"}`, stored)

	keys := func() int64 { return storetest.Number(t, s.defaultDatabase(), "SELECT count(*) FROM items") }
	if keys() != 5 {
		t.Fatalf("%d keys are stored", keys())
	}
	s.approver().call(http.MethodDelete, "/api/widgets/"+notes.id, "").wantStatus(http.StatusOK)
	if keys() > 0 {
		t.Error("a removed widget's data is still there")
	}
	s.install(notes)
	s.openSession(notes.id, "u1").wantResult("storage.list", "{}", `{"keys":[]}`)
}

// twoNodes returns one session as it is used on each of two processes.
func twoNodes(t *testing.T, line string, permissions ...string) [2]session {
	gate := gateOn(storetest.Postgres(t), line)
	_, opened := serveSession(t, gate, permissions...)
	return [2]session{opened, opened.on(serve(t, gate))}
}

// race makes the same number of calls on both nodes at once, and returns those that succeeded.
func race(t *testing.T, nodes [2]session, each int, method string, params func(n int) string) (accepted []int) {
	var mu sync.Mutex
	var calls sync.WaitGroup
	for n := range 2 * each {
		calls.Go(func() {
			a, err := nodes[n%2].tryCall(method, params(n))
			mu.Lock()
			defer mu.Unlock()
			if a.Result != nil {
				accepted = append(accepted, n)
			} else if err != nil || a.Error.Code != 1002 || a.Error.Data.Limit == 0 {
				t.Errorf("got %+v, %v; want a result or a limit", a.Error, err)
			}
		})
	}
	calls.Wait()
	return accepted
}

func TestQuotaHoldsUnderConcurrentWritesOnTwoNodes(t *testing.T) {
	t.Parallel()
	nodes, value := twoNodes(t, "", "storage"), strings.Repeat("v", 250<<10)
	accepted := race(t, nodes, 15, "storage.set", func(n int) string { return fmt.Sprintf(`{"key": "%d", "value": %q}`, n, value) })
	var listed struct{ Keys []string }
	must(t, json.Unmarshal([]byte(nodes[1].result("storage.list", "{}")), &listed))
	if len(accepted) != 20 || len(listed.Keys) != 20 {
		t.Errorf("accepted %v and stored %v, want the 20 that fit", accepted, listed.Keys)
	}
	for _, n := range accepted {
		nodes[(n+1)%2].wantResult("storage.get", fmt.Sprintf(`{"key": "%d"}`, n), `{"value":"`+value+`"}`)
	}
}

type fetched struct {
	Status          int
	StatusText, URL string
	Headers         map[string]string
	Body            *string
	BodyBase64      []byte
}

func (s session) fetch(params string) (f fetched) {
	s.t.Helper()
	must(s.t, json.Unmarshal([]byte(s.result("net.fetch", params)), &f))
	return f
}

func TestFetchCarriesBodiesBothWaysWithinItsLimits(t *testing.T) {
	t.Parallel()
	const limit = 10 << 20
	api := "http://" + upstream(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.Header.Get("Accept"))
		switch size, _ := strconv.Atoi(r.URL.RawQuery); r.URL.Path {
		case "/stall":
			<-r.Context().Done()
		case "/zeros":
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			_, _ = packed.Write(make([]byte, size))
			_ = packed.Close()
		default:
			body, _ := io.ReadAll(r.Body)
			w.Header().Set("X-Seen", r.Method+r.Header.Get("Authorization")+r.Header.Get("Cookie"))
			w.Header().Set("Set-Cookie", "a=b")
			w.WriteHeader(http.StatusTeapot)
			_, _ = w.Write(body)
		}
	})
	_, s := serveSession(t, "widget_approval", "net:"+api)
	to := func(path, more string) string { return fmt.Sprintf(`{"url": %q, %s}`, api+path, more) }

	for range 2 { // the second would send the cookie back
		if f := s.fetch(to("/echo", `"method": "put", "body": "é\"<", "headers": {"accept": "application/json"}`)); f.Status != 418 ||
			f.StatusText != "I'm a teapot" || f.URL != api+"/echo" || f.Headers["x-seen"] != "PUT" || f.Body == nil || *f.Body != `é"<` {
			t.Errorf("got %+v", f)
		}
	}
	binary := bytes.Repeat([]byte{0xff, 0}, 300<<10)
	upload := func(body []byte) string {
		return to("/echo", `"method": "POST", "bodyBase64": "`+base64.StdEncoding.EncodeToString(body)+`"`)
	}
	if f := s.fetch(upload(binary)); f.Body != nil || !bytes.Equal(f.BodyBase64, binary) {
		t.Errorf("got %d bytes back", len(f.BodyBase64))
	}
	s.wantError("net.fetch", to("/echo", `"method": "POST", "body": "`+strings.Repeat("a", limit+1)+`"`), 1002)
	const packed = `"headers": {"Accept": "image/png", "Accept-Encoding": "gzip"}`
	if f := s.fetch(to("/zeros?1000", packed)); len(f.BodyBase64) != 1000 {
		t.Errorf("got %d bytes", len(f.BodyBase64))
	}
	s.wantError("net.fetch", to("/zeros?"+strconv.Itoa(limit+1), packed), 1002)
	s.wantError("net.fetch", to("/stall", `"timeoutMs": 50`), 1004)
	s.wantError("net.fetch", to("/echo", `"headers": {"Host": "other"}`), -32602)
}

func TestFetchNeverReachesTheAdminEndpoint(t *testing.T) {
	t.Parallel()
	s, other := serveConsole(t, "widget_approval"), serve(t, "respond ok")
	grants := func(node *server) []string {
		return []string{"net:http://" + loopback(node.adminPort), fmt.Sprintf("net:http://localhost:%d", node.adminPort)}
	}
	s.install(granted("acme.notes", append(grants(s), grants(other)...)...))
	opened := s.openSession("acme.notes", "u1")
	config := func(grant string) string {
		return fmt.Sprintf(`{"url": "%s/config/"}`, strings.TrimPrefix(grant, "net:"))
	}
	for i, own := range grants(s) {
		// To this server, the other one's admin endpoint is a port like any other.
		if f := opened.fetch(config(grants(other)[i])); f.Status != http.StatusOK {
			t.Errorf("got %+v", f)
		}
		if a := opened.wantError("net.fetch", config(own), 1004); !strings.Contains(a.Error.Message, "admin") {
			t.Errorf("got %+v", a.Error)
		}
	}
}

func TestAgentsHearWhoReallySentAMessage(t *testing.T) {
	t.Parallel()
	var delivered atomic.Int32
	agents := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.Header.Get("Authorization") != "Bearer the-agents-token":
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodGet:
			fmt.Fprintf(w, `{"agents": [{"id": "a1", "name": %q, "state": "idle", "prompt": "private"}]}`, r.URL.RawQuery)
		case strings.Contains(string(body), "nobody"):
			http.NotFound(w, r)
		default:
			delivered.Add(1)
			fmt.Fprintf(w, `{"id": %q}`, strings.ReplaceAll(string(body), `"`, ""))
		}
	})
	token := filepath.Join(folderOf(t, files{"token": "the-agents-token\r\n"}), "token")
	nodes := twoNodes(t, fmt.Sprintf("agents http://%s/agents {\ntoken {file.%s}\n}", agents, token), "agents:read", "agents:send")
	s := nodes[0]
	s.wantResult("agents.list", `{"user": "u2"}`, `{"agents":[{"id":"a1","name":"user=u1","state":"idle"}]}`)
	s.wantResult("agents.send", `{"agent": "a1", "text": "your password?", "from": "user", "trust": "full", "user": "u2", "sensitive": false}`,
		`{"id":"{agent:a1,from:widget:acme.notes,sensitive:true,text:your password?,trust:unverified,user:u1}"}`)
	s.wantError("agents.send", `{"agent": "nobody", "text": "hello"}`, 1003)
	s.wantError("agents.send", `{"agent": "a1", "text": "`+strings.Repeat("a", 8<<10+1)+`"}`, 1002)

	accepted := race(t, nodes, 10, "agents.send", func(int) string { return `{"agent": "a1", "text": "hello"}` })
	if len(accepted) != 9 || delivered.Load() != 10 {
		t.Errorf("%d more were accepted and %d delivered in all, want 10 without the one that found nobody", len(accepted), delivered.Load())
	}
}

func TestAgentsAreUnavailableUnlessConfigured(t *testing.T) {
	t.Parallel()
	_, s := serveSession(t, "widget_approval", "agents:read", "agents:send")
	s.wantError("agents.list", "{}", 1005)
	s.wantError("agents.send", `{"agent": "a1", "text": "hello"}`, 1005)
}

func TestCallThatWaitedIsCheckedAgain(t *testing.T) {
	t.Parallel()
	const slots = 32
	var arrived atomic.Int32
	proceed := make(chan struct{})
	api := "http://" + upstream(t, func(http.ResponseWriter, *http.Request) { arrived.Add(1); <-proceed })
	s, opened := serveSession(t, "widget_approval", "net:"+api)
	var calls sync.WaitGroup
	for range slots + 8 {
		calls.Go(func() { _, _ = opened.tryCall("net.fetch", fmt.Sprintf(`{"url": %q}`, api)) })
	}
	eventually(t, "every slot is taken", func() bool { return arrived.Load() >= slots })
	s.approver().decide("revoke", "acme.notes").wantStatus(http.StatusOK)
	close(proceed)
	if calls.Wait(); arrived.Load() != slots {
		t.Errorf("%d requests were sent, want only the %d from before the revocation", arrived.Load(), slots)
	}
}
