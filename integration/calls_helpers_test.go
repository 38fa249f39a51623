package integration_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
)

// granted returns a package that asks for permissions.
func granted(id string, permissions ...string) widgetPackage {
	list, _ := json.Marshal(append([]string{}, permissions...))
	return newPackage(id).with(files{"widget.json": manifestOf(id, `"permissions": `+string(list))})
}

// session is what a host page holds.
type session struct {
	client
	Token, Expires, Path, URL string
	CallURL                   string `json:"call_url"`
	Widget                    struct{ ID, Entry string }
}

func (s *server) openSession(id, user string) session {
	s.t.Helper()
	opened := session{client: s.client(s.t)}
	s.hostKey().call(http.MethodPost, "/api/widgets/"+id+"/sessions", fmt.Sprintf(`{"user": %q}`, user)).wantStatus(http.StatusCreated).decode(&opened)
	return opened
}

// on returns the session as it is used on another node.
func (s session) on(node *server) session {
	s.client = node.client(s.t)
	return s
}

func rpcBody(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc": "2.0", "id": 7, "method": %q, "params": %s}`, method, params)
}

func (s session) post(method, params string, headers ...string) *response {
	s.t.Helper()
	return s.send(http.MethodPost, "/_widgets/call", rpcBody(method, params), append(headers, "Authorization: Bearer "+s.Token)...)
}

type rpcAnswer struct {
	ID     int
	Result json.RawMessage
	Error  struct {
		Code    int
		Message string
		Data    struct {
			Permission   string
			Limit        int
			RetryAfterMs int
		}
	}
}

// tryCall is for any goroutine.
func (s session) tryCall(method, params string) (a rpcAnswer, err error) {
	res, err := s.try(http.MethodPost, "/_widgets/call", rpcBody(method, params), "Authorization: Bearer "+s.Token)
	if err != nil {
		return a, err
	}
	if err := json.Unmarshal([]byte(res.body), &a); err != nil || res.StatusCode != http.StatusOK || a.ID != 7 {
		return a, fmt.Errorf("%s: status %d, body %.200q", method, res.StatusCode, res.body)
	}
	return a, nil
}

// result returns the JSON that a call must succeed with.
func (s session) result(method, params string) string {
	s.t.Helper()
	a, err := s.tryCall(method, params)
	if must(s.t, err); a.Result == nil {
		s.t.Fatalf("%s %.100s: %+v", method, params, a.Error)
	}
	return string(a.Result)
}

func (s session) wantResult(method, params, want string) {
	s.t.Helper()
	if got := s.result(method, params); got != want {
		s.t.Errorf("%s %.100s gave %.200s, want %.200s", method, params, got, want)
	}
}

func (s session) wantError(method, params string, code int) rpcAnswer {
	s.t.Helper()
	a, err := s.tryCall(method, params)
	if must(s.t, err); a.Error.Code != code || a.Error.Message == "" {
		s.t.Errorf("%s %.100s gave %.100s %+v, want error %d", method, params, a.Result, a.Error, code)
	}
	return a
}

func (s session) wantAlive() {
	s.t.Helper()
	s.wantResult("storage.list", `{"prefix": "none"}`, `{"keys":[]}`)
}

func (s session) wantDead() {
	s.t.Helper()
	s.post("storage.list", "{}").wantStatus(http.StatusUnauthorized)
}

// serveSession runs one uploaded widget that has these permissions.
func serveSession(t *testing.T, gate string, permissions ...string) (*server, session) {
	t.Helper()
	s := serveConsole(t, gate)
	s.install(granted("acme.notes", permissions...))
	return s, s.openSession("acme.notes", "u1")
}
