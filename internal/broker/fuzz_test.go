package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/identity"
	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
	"github.com/caddywidgets/caddy-widgets/internal/userdata"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

// offline is a whole broker that opens no connection. It has a token of a widget with
// permissions, and of one with none.
type offline struct {
	Broker
	granted, bare string
}

type reachedKey struct{}

// reach notes for a call what it would have connected to.
func reach(call context.Context, what string) error {
	call.Value(reachedKey{}).(chan string) <- what
	return errors.ErrUnsupported
}

func newOffline(tb testing.TB) *offline {
	must := func(err error) {
		if tb.Helper(); err != nil {
			tb.Fatal(err)
		}
	}
	root, storage := tb.TempDir(), storetest.Open(tb, storetest.SQLite(tb))
	var versions []approvals.Version
	for id, permissions := range map[string]string{"acme.bare": "", "acme.granted": `"storage", "identity", "agents:read", "agents:send", "net:https://api.example"`} {
		files := fstest.MapFS{"index.html": {}, widget.ManifestName: {Data: []byte(`{"manifestVersion": 1, "id": "` + id + `", "name": "A", "version": "1.0.0",
			"permissions": [` + permissions + `], "contributes": {"panes": [{"name": "main", "label": "A"}]}}`)}}
		pkg, err := widget.Read(files)
		must(errors.Join(err, os.CopyFS(filepath.Join(root, id), files)))
		versions = append(versions, pkg.Version())
	}
	ledger := approvals.NewLedger(approvals.NewReplica(storage), approvals.Options{Configured: versions, MaxStaleness: time.Hour})
	must(ledger.Sync(tb.Context()))

	o := new(offline)
	o.Gate = gate.New(ledger, storage, gate.NewPackageIndex(root), nil, func(approvals.ID) string { return "" })
	tb.Cleanup(o.Gate.Close)
	o.Data, o.Limits, o.OnError = userdata.Data{Store: storage, Quota: 1 << 30}, new(Limits), func(error) {}
	o.Identity = &identity.Issuer{Ledger: ledger, Origin: func(approvals.ID) string { return "" }}
	o.Fetcher = safefetch.New(safefetch.Options{
		Lookup: func(ctx context.Context, host string) ([]netip.Addr, error) { return nil, reach(ctx, host) },
		Dial:   func(ctx context.Context, to netip.AddrPort) (net.Conn, error) { return nil, reach(ctx, to.String()) },

		IsAdminPort: func(uint16) bool { return false },
	})
	var err error
	o.Agents, err = NewAgents("https://app.example/agents", "")
	must(err)
	o.Agents.http.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
		_ = reach(r.Context(), "agents")
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"id": 7, "agents": [{"id": "a"}]}`))}, nil
	})
	for id, token := range map[approvals.ID]*string{"acme.bare": &o.bare, "acme.granted": &o.granted} {
		session, err := o.Gate.OpenSession(tb.Context(), id, "user")
		must(err)
		*token = session.Token
	}
	return o
}

// ask returns a call's result, or nil for an error that is the caller's own.
func (o *offline) ask(t *testing.T, token, body string, mayReach ...string) json.RawMessage {
	reached := make(chan string, 16)
	r, w := httptest.NewRequestWithContext(context.WithValue(t.Context(), reachedKey{}, reached), http.MethodPost, gate.CallPath, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+token)
	o.Serve(w, r, "")
	for len(reached) > 0 {
		if what := <-reached; !slices.Contains(mayReach, what) {
			t.Fatalf("%q reached %s", body, what)
		}
	}
	var answer struct {
		Result json.RawMessage
		Error  *rpcError
	}
	if err := json.Unmarshal(w.Body.Bytes(), &answer); err != nil || w.Code != http.StatusOK ||
		(answer.Result == nil) == (answer.Error == nil) || answer.Error != nil && answer.Error.Code == codeInternal {
		t.Fatalf("%q was answered %d, %q", body, w.Code, w.Body)
	}
	return answer.Result
}

// Every call gets a well-formed answer, reaches only what was granted, and reads back what it stored.
func FuzzCall(f *testing.F) {
	for method, params := range map[string]string{
		"session.check":   `{"permission":"storage"}`,
		"storage.set":     `{"key":"../\u00e9\ud83d\ude00","value":{"a": [1.0, "<\u2028"]}}`,
		"storage.get":     `{"key":"\ud83d"}`,
		"storage.delete":  `{"key":"k"}`,
		"storage.list":    `{"prefix":"."}`,
		"storage.entries": `{"prefix":""}`,
		"storage.batch":   `{"writer":"w","ageMs":1,"writes":[{"number":1,"method":"storage.delete","params":{"key":"k","ifVersion":"v"}}],"reads":[{"method":"storage.list"}]}`,
		"net.fetch":       `{"url":"https://API.example:443/a?b c","method":"put","headers":{"x-a":"b"},"bodyBase64":"AA==","timeoutMs":1e3}`,
		"agents.list":     `null`,
		"agents.send":     `{"agent":"a","text":"the password"}`,
		"files.pick":      `[]`,
	} {
		f.Add(`{"jsonrpc":"2.0","id":"a","method":"` + method + `","params":` + params + `}`)
	}
	for _, seed := range []string{`{"id":{}}`, `[]`, `{"id":1,"method":2}`, "\xff", ""} {
		f.Add(seed)
	}
	o := newOffline(f)
	f.Fuzz(func(t *testing.T, body string) {
		var sent struct {
			Method string
			Params struct{ Key, Value json.RawMessage }
		}
		_ = json.Unmarshal([]byte(body), &sent) // what can be read is enough

		if result := o.ask(t, o.bare, body); result != nil && sent.Method != "session.check" {
			t.Fatalf("with no permission, %q gave %s", body, result)
		}
		result := o.ask(t, o.granted, body, "api.example", "agents")
		if result != nil && sent.Method == "storage.set" {
			item := `{"jsonrpc":"2.0","id":1,"params":{"key":` + string(sent.Params.Key) + `},"method":"storage.`
			var want bytes.Buffer
			_ = json.Compact(&want, []byte(`{"value":`+string(sent.Params.Value)+`}`)) // it was accepted
			if got := o.ask(t, o.granted, item+`get"}`); string(got) != want.String() {
				t.Fatalf("%q reads back as %q", body, got)
			}
			o.ask(t, o.granted, item+`delete"}`)
		}
	})
}

func FuzzFetchedBodyArrivesWhole(f *testing.F) {
	f.Add([]byte("é<\x00😀"), "text/plain", uint16(20000))
	f.Add([]byte{0xff, 0}, "text/plain", uint16(50000))
	f.Add([]byte("abcd"), "image/png", uint16(1))
	f.Fuzz(func(t *testing.T, piece []byte, contentType string, times uint16) {
		body := bytes.Repeat(piece[:min(len(piece), 16)], int(times))
		var out bytes.Buffer
		response := &http.Response{Header: http.Header{"Content-Type": {contentType}}, Request: httptest.NewRequest(http.MethodGet, "/", nil)}
		(&fetchResult{response, payload{small: body}}).writeJSON(&out)
		var got struct {
			Body       string
			BodyBase64 []byte
		}
		if err := json.Unmarshal(out.Bytes(), &got); err != nil || got.Body+string(got.BodyBase64) != string(body) {
			t.Errorf("%v: got %.40q and %.40q", err, got.Body, got.BodyBase64)
		}
	})
}

// A watch needs no other credential, so a stranger must learn nothing from it, and hold no connection.
func FuzzAWatchTellsOfAndIsHeldForOnlyIssuedTokens(f *testing.F) {
	for _, sessions := range []string{
		`{"token":"TOKEN","state":"current"}`, `{"token":"TOKEN"},{"token":"TOKEN0","state":"current"}`,
		`{"token":"TOKEN","state":"current"},{"token":"","state":"expired"}`, `null`, `{"token":1}`, ``,
	} {
		f.Add(`{"sessions":[` + sessions + `]}`)
	}
	o := newOffline(f)
	stopped := make(chan struct{})
	close(stopped)
	o.Stopping = stopped // so that a held watch is answered after its first heartbeat
	f.Fuzz(func(t *testing.T, params string) {
		params = strings.ReplaceAll(params, "TOKEN", o.granted)
		var sent struct {
			Sessions []struct{ Token, State string }
		}
		if !json.Valid([]byte(params)) {
			return
		}
		isWellFormed := json.Unmarshal([]byte(params), &sent) == nil && len(sent.Sessions) > 0 && len(sent.Sessions) <= maxWatched

		w := httptest.NewRecorder()
		o.Serve(w, httptest.NewRequest(http.MethodPost, gate.CallPath, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"session.watch","params":`+params+`}`)), "")
		var answer struct {
			Result struct{ Sessions []gate.Standing }
		}
		if err := json.Unmarshal(w.Body.Bytes(), &answer); err != nil || isWellFormed != (answer.Result.Sessions != nil) || isWellFormed && len(answer.Result.Sessions) != len(sent.Sessions) {
			t.Fatalf("%q was answered %q", params, w.Body)
		}
		mayBeHeld := isWellFormed
		for i, got := range answer.Result.Sessions {
			isIssued := sent.Sessions[i].Token == o.granted
			if isIssued && got.State != gate.Current || !isIssued && (got.State != gate.Expired || got.Permissions != nil) {
				t.Fatalf("%q is %+v", sent.Sessions[i].Token, got)
			}
			mayBeHeld = mayBeHeld && isIssued && sent.Sessions[i].State == string(gate.Current)
		}
		if isHeld := strings.HasPrefix(w.Body.String(), " "); isHeld != mayBeHeld {
			t.Fatalf("%q is held: %t", params, isHeld)
		}
	})
}
