package integration_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// bytesRead returns how much the process has read, from files and sockets alike.
func (s *server) bytesRead() (n int) {
	s.t.Helper()
	counts, err := os.ReadFile(fmt.Sprintf("/proc/%d/io", s.process.Process.Pid))
	must(s.t, err)
	_, err = fmt.Sscanf(string(counts), "rchar: %d", &n)
	must(s.t, err)
	return n
}

func TestASmallFileOrARangeCostsAboutItsOwnSize(t *testing.T) {
	t.Parallel()
	film := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(film) // it never fails
	upload, folder := newPackage("acme.upload").with(files{"film.mp4": string(film)}), newPackage("acme.folder").with(files{"film.mp4": string(film)})
	root := packageRoot(t, folder)
	s := serveConsole(t, gateBlock(root, folder.approveLine()))
	s.install(upload)
	s.restart()
	addresses := []string{s.addressOf(upload), s.addressOf(folder)}
	// Until a file has stood still for a moment, each look at its folder hashes it again.
	eventually(t, "the folder is hashed for good", func() bool {
		before := s.bytesRead()
		s.addressOf(folder)
		return s.bytesRead()-before < len(film)
	})

	for _, address := range addresses {
		before := s.bytesRead()
		s.get(address).wantInBody("The page of")
		for first := 1000; first < len(film); first += 1 << 20 {
			s.get(address+"film.mp4", fmt.Sprintf("Range: bytes=%d-%d", first, first+999)).wantStatus(http.StatusPartialContent).
				wantHeader("Content-Type", "video/mp4").wantInHeader("Content-Security-Policy", "sandbox").wantBody(string(film[first : first+1000]))
		}
		if read := s.bytesRead() - before; read > len(film)/4 {
			t.Errorf("a page and four ranges of %s read %d bytes", address, read)
		}
	}
}

func TestAWidgetAtItsQuotaCanStillDeleteAndBeStopped(t *testing.T) {
	t.Parallel()
	s, first := serveSession(t, gateOn("", "storage_quota 64KiB"), "storage")
	s.install(granted("acme.other", "storage"))
	item := fmt.Sprintf(`{"key": "k", "value": %q}`, strings.Repeat("v", 40<<10))
	first.result("storage.set", item)
	second := s.openSession("acme.notes", "u2")
	if a := second.wantError("storage.set", item, 1002); a.Error.Data.Limit != 64<<10 || !strings.Contains(a.Error.Message, "storage_quota") {
		t.Errorf("got %+v", a.Error)
	}
	s.openSession("acme.other", "u2").result("storage.set", item)

	s.reload(strings.Replace(s.config, "64KiB", "1KiB", 1))
	first.result("storage.set", item) // it takes no more room
	first.result("storage.delete", `{"key": "k"}`)
	for _, action := range []string{"disable", "revoke"} {
		s.approver().decide(action, "acme.other").wantStatus(http.StatusOK)
	}
	s.approver().call(http.MethodDelete, "/api/widgets/acme.other", "").wantStatus(http.StatusOK)
}

func TestHangingAgentsHoldUpOnlyTheirOwnCalls(t *testing.T) {
	t.Parallel()
	var arrived, answered atomic.Int32
	proceed := make(chan struct{})
	agents := upstream(t, func(http.ResponseWriter, *http.Request) { arrived.Add(1); <-proceed })
	s := serveConsole(t, gateOn("", "agents http://"+agents))
	var calls sync.WaitGroup
	defer calls.Wait()
	defer close(proceed)
	var opened session
	for _, id := range []string{"acme.first", "acme.second"} {
		s.install(granted(id, "storage", "agents:read"))
		for user := range 8 {
			opened = s.openSession(id, fmt.Sprint(user))
			for _, caller := range []session{opened, opened, opened, opened} {
				calls.Go(func() { _, _ = caller.tryCall("agents.list", "{}"); answered.Add(1) })
			}
		}
	}
	eventually(t, "64 calls hang", func() bool { return arrived.Load() == 64 })
	if opened.result("storage.set", `{"key": "k", "value": 1}`); answered.Load() > 0 {
		t.Error("storage waited for a call to the agents")
	}
}

// trickle sends the start of a large POST, and returns once the server has begun to read its body.
func (s *server) trickle(host, path, token string) {
	s.t.Helper()
	conn, err := net.Dial("tcp", loopback(s.httpPort))
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: 1000000\r\nExpect: 100-continue\r\n\r\n", path, host, token)
	status := make([]byte, len("HTTP/1.1 100"))
	if _, err := io.ReadFull(conn, status); string(status) != "HTTP/1.1 100" {
		s.t.Fatalf("got %q, %v", status, err)
	}
	fmt.Fprint(conn, "{")
}

func TestThoseWhoTrickleUseUpOnlyTheirOwnShare(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, "widget_approval")
	for _, id := range []string{"acme.first", "acme.second"} {
		s.install(granted(id, "storage"))
		for _, user := range []string{"u1", "u1", "u2", "u2"} {
			s.trickle("widgets.test", "/_widgets/call", s.openSession(id, user).Token)
		}
	}
	s.openSession("acme.first", "u3").result("storage.set", fmt.Sprintf(`{"key": "k", "value": %q}`, strings.Repeat("v", 500<<10)))

	for range 4 {
		s.trickle(consoleHost, "/api/widgets", ciToken)
	}
	s.approver().upload(newPackage("acme.third")).wantStatus(http.StatusCreated)
}

func TestOnlyDeliveredMessagesCountAndARefusalSaysHowLongToWait(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	agents := upstream(t, func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) <= 10 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, `{"id": "m1"}`)
	})
	_, opened := serveSession(t, gateOn("", "agents http://"+agents), "agents:send")
	const message = `{"agent": "a1", "text": "hello"}`
	for range 10 {
		opened.wantError("agents.send", message, 1005)
	}
	for range 10 {
		opened.result("agents.send", message)
	}
	refusal := opened.wantError("agents.send", message, 1002).Error
	if wait := refusal.Data.RetryAfterMs; wait <= 0 || wait > 60_001 || !strings.Contains(refusal.Message, " s, and send it again") {
		t.Errorf("got %+v", refusal)
	}
}
