package integration_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// What became of a request, for the counts.
const (
	servedFile   = "approved file served"
	refusedFile  = "stopped file refused"
	refusedEdit  = "edited file refused"
	answeredCall = "call answered"
	refusedCall  = "dead token refused"
	unsettled    = "during a decision"
	droppedAsk   = "dropped by a stopping server"
)

const loadWorkers = 8

// load asks for everything at random, over kept connections of both protocols.
type load struct {
	s       *server
	clients []*http.Client
	probes  []probe

	answered atomic.Int64
	mu       sync.Mutex
	counts   map[string]int
}

// A probe makes a request, and returns its outcome, or an error if that is wrong.
type probe func() (outcome string, err error)

func newLoad(s *server) *load {
	l := &load{s: s, counts: map[string]int{}}
	for _, kind := range []struct{ http2, plain bool }{{false, false}, {false, true}, {true, false}} {
		transport := &http.Transport{Protocols: new(http.Protocols), DisableCompression: kind.plain, MaxIdleConnsPerHost: loadWorkers}
		transport.Protocols.SetHTTP1(!kind.http2)
		transport.Protocols.SetUnencryptedHTTP2(kind.http2)
		l.clients = append(l.clients, &http.Client{Transport: transport, Timeout: patience})
	}
	return l
}

func anyOf[T any](list []T) T { return list[rand.N(len(list))] }

// begin returns a function that ends the load and closes its connections.
func (l *load) begin() (end func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	for range loadWorkers {
		workers.Go(func() {
			for ctx.Err() == nil {
				outcome, err := anyOf(l.probes)()
				if err != nil {
					l.s.t.Error(err)
					return
				}
				l.count(outcome)
				l.answered.Add(1)
			}
		})
	}
	return func() {
		cancel()
		workers.Wait()
		for _, c := range l.clients {
			c.CloseIdleConnections()
		}
	}
}

func (l *load) await(requests int64) {
	goal := l.answered.Load() + requests
	eventually(l.s.t, "the load is answered", func() bool { return l.answered.Load() >= goal || l.s.t.Failed() })
}

func (l *load) count(outcome string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[outcome]++
}

func (l *load) takeCounts() (counts map[string]int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	counts, l.counts = l.counts, map[string]int{}
	return counts
}

// A reply is never a 5xx, and never cut short.
type reply struct {
	asked, body string
	status      int
}

func (a reply) wrong(why string) error {
	return fmt.Errorf("%s: %s: status %d, body %.200q", a.asked, why, a.status, a.body)
}

// ask tries again if there is no answer at all. During a reload, net/http closes
// the old server's connections without passing on a request that it has just read.
func (l *load) ask(c *http.Client, method, host, target, token, body string) (reply, error) {
	const attempts = 8
	a := reply{asked: method + " " + host + target}
	for attempt := 1; ; attempt++ {
		req, err := http.NewRequest(method, "http://"+loopback(l.s.httpPort)+target, strings.NewReader(body))
		if err != nil {
			return a, err
		}
		if req.Host = host; token != "" {
			req.Header.Set("Authorization", "Bearer "+token)
		}
		res, err := c.Do(req)
		if err != nil && attempt < attempts && !os.IsTimeout(err) {
			l.count(droppedAsk)
			continue
		} else if err != nil {
			return a, fmt.Errorf("%s: %w", a.asked, err)
		}
		content, err := io.ReadAll(res.Body)
		_ = res.Body.Close()
		switch a.status, a.body = res.StatusCode, string(content); {
		case err != nil:
			return a, a.wrong("cut short by " + err.Error())
		case a.status >= http.StatusInternalServerError:
			return a, a.wrong("a server error")
		case host == gateHost && strings.Contains(a.body, unapproved):
			return a, a.wrong("unapproved bytes")
		}
		return a, nil
	}
}

func (l *load) get(host, target string) (reply, error) {
	return l.ask(anyOf(l.clients), http.MethodGet, host, target, "", "")
}

// decide returns once a call to the console has been acknowledged.
func (l *load) decide(method, target, body string) error {
	a, err := l.ask(l.clients[0], method, consoleHost, target, reviewerToken, body)
	if err == nil && a.status/100 != 2 {
		return a.wrong("refused")
	}
	return err
}

// addPage asks for a page that must be one of its editions, whole.
func (l *load) addPage(host, target string, editions ...string) {
	l.probes = append(l.probes, func() (string, error) {
		a, err := l.get(host, target)
		if err == nil && (a.status != http.StatusOK || !slices.Contains(editions, a.body)) {
			err = a.wrong("not the page")
		}
		return "page", err
	})
}

func (l *load) addConsoleRead(target string) {
	l.probes = append(l.probes, func() (string, error) {
		a, err := l.ask(anyOf(l.clients), http.MethodGet, consoleHost, target, reviewerToken, "")
		// A diff is refused if an upload replaces its subject meanwhile.
		if err == nil && a.status != http.StatusOK && (a.status != http.StatusConflict || !strings.HasSuffix(target, "/diff")) {
			err = a.wrong("refused")
		}
		return "console", err
	})
}

var soakedFiles = []string{"index.html", "app.js"}

// getFile asks for any file of p, and refuses a 200 with other bytes.
func (l *load) getFile(p widgetPackage, address string) (reply, error) {
	name := anyOf(soakedFiles)
	a, err := l.get(gateHost, address+name)
	if err == nil && a.status == http.StatusOK && a.body != strings.Replace(p.files[name], "<head>", "<head>"+builtInTag, 1) {
		err = a.wrong("not the approved bytes")
	}
	return a, err
}

func (l *load) addTampered(p widgetPackage, address string) {
	l.probes = append(l.probes, func() (string, error) {
		switch a, err := l.getFile(p, address); {
		case err != nil || a.status == http.StatusOK:
			return servedFile, err
		case a.status == http.StatusConflict:
			return refusedEdit, nil
		default:
			return "", a.wrong("neither served nor changed")
		}
	})
}

// A phase counts up as a version is stopped and started. A request that begins
// and ends in one settled phase has only one right answer.
type phase int64

func (p phase) running() bool { return p%4 == 0 }
func (p phase) stopped() bool { return p%4 == 2 }

// soakedVersion is a version of a widget that is stopped and started in turn.
type soakedVersion struct {
	widgetPackage
	load    *load
	address string
	phases  atomic.Int64

	// The latest session, and one from before the last stop.
	session, earlier atomic.Pointer[soakedSession]
}

type soakedSession struct {
	Token  string
	opened phase
}

func (v *soakedVersion) now() phase { return phase(v.phases.Load()) }

// runsAt puts a version that is running under load.
func (v *soakedVersion) runsAt(address string) {
	v.address = address
	v.load.probes = append(v.load.probes, v.probeFile, v.probeFile, v.probeFile, v.probeCall)
}

// toggle stops a version that runs, or starts one that does not, by a change that returns once acknowledged.
func (v *soakedVersion) toggle(change func() error) error {
	v.phases.Add(1)
	if err := change(); err != nil {
		return err
	}
	v.phases.Add(1)
	_, err := v.probeFile() // the first request after the answer is the likeliest to be wrong
	return err
}

func (v *soakedVersion) probeFile() (string, error) {
	before := v.now()
	a, err := v.load.getFile(v.widgetPackage, v.address)
	switch settled := v.now() == before; {
	case err != nil:
		return "", err
	case settled && before.running() && a.status != http.StatusOK:
		return "", a.wrong("refused while approved")
	case settled && before.running():
		return servedFile, nil
	case settled && before.stopped() && a.status != http.StatusForbidden:
		return "", a.wrong("not refused after an acknowledged stop")
	case settled && before.stopped():
		return refusedFile, nil
	}
	return unsettled, nil
}

func (v *soakedVersion) probeCall() (string, error) {
	before, session := v.now(), v.session.Load()
	if before.running() && (session == nil || session.opened != before) {
		return v.openSession(before)
	}
	if session = cmp.Or(anyOf([]*soakedSession{session, v.earlier.Load()}), session); session == nil {
		return v.probeFile()
	}
	method := anyOf([]string{"storage.get", "storage.get", "storage.list", "storage.set"})
	call := rpcBody(method, fmt.Sprintf(`{"key": "k%d", "value": 1}`, rand.N(3)))
	a, err := v.load.ask(anyOf(v.load.clients), http.MethodPost, gateHost, "/_widgets/call", session.Token, call)
	switch alive, dead := v.now() == session.opened, before >= session.opened+2; {
	case err != nil:
		return "", err
	case alive && (a.status != http.StatusOK || !strings.Contains(a.body, `"result"`)):
		return "", a.wrong(method + " failed while approved")
	case alive:
		return answeredCall, nil
	case dead && a.status != http.StatusUnauthorized:
		return "", a.wrong("a token outlived an acknowledged stop")
	case dead:
		return refusedCall, nil
	}
	return unsettled, nil
}

func (v *soakedVersion) openSession(before phase) (string, error) {
	a, err := v.load.ask(anyOf(v.load.clients), http.MethodPost, consoleHost, "/api/widgets/"+v.id+"/sessions", hostToken, `{"user": "u1"}`)
	if err != nil || v.now() != before {
		return unsettled, err
	}
	session := &soakedSession{opened: before}
	if a.status != http.StatusCreated || json.Unmarshal([]byte(a.body), session) != nil {
		return "", a.wrong("no session while approved")
	}
	if last := v.session.Swap(session); last != nil && last.opened != before {
		v.earlier.Store(last)
	}
	return "session opened", nil
}
