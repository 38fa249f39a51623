package integration_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/internal/console"

	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

// allDecided returns everything that a call could change.
func (s *server) allDecided() (state string) {
	s.t.Helper()
	for _, target := range []string{"/api/widgets", "/api/publishers", "/api/audit"} {
		state += s.approver().call("GET", target, "").wantStatus(http.StatusOK).body
	}
	return state
}

func TestEveryRouteNeedsATokenAndOnlyAnApproverDecides(t *testing.T) {
	t.Parallel()
	p := newPackage("acme.notes").signedBy("acme")
	next := p.revised("next").signedBy("acme")
	last := p.revised("last").signedBy("acme")
	s, _ := serveCatalog(t, last)
	s.install(p)

	// In this order, each call that changes something has something to change.
	const changes = true
	var (
		everyone     = []console.Role{console.Approver, console.APIKey, console.HostKey}
		uploaders    = []console.Role{console.Approver, console.APIKey}
		hosts        = []console.Role{console.Approver, console.HostKey}
		approverOnly = []console.Role{console.Approver}
	)
	walk := []struct {
		route, body string
		roles       []console.Role
		changes     bool
	}{
		{"GET /api/session", "", everyone, false},
		{"POST /api/session", "", approverOnly, false},
		{"DELETE /api/session", "", approverOnly, changes},
		{"GET /api/widgets", "", everyone, false},
		{"GET /api/widgets/{id}", "", everyone, false},
		{"POST /api/widgets/{id}/sessions", `{"user": "u1"}`, hosts, false},
		{"POST /api/widgets", next.zip(), uploaders, changes},
		{"GET /api/widgets/{id}/diff", "", approverOnly, false},
		{"POST /api/widgets/{id}/approve", next.seen(), approverOnly, changes},
		{"GET /api/widgets/{id}/versions", "", approverOnly, false},
		{"GET /api/widgets/{id}/versions/{hash}", "", approverOnly, false},
		{"POST /api/widgets/{id}/rollback", p.seen(), approverOnly, changes},
		{"GET /api/catalog", "", uploaders, changes},
		{"POST /api/catalog/{id}/install", "", uploaders, changes},
		{"POST /api/widgets/{id}/decline", last.seen(), approverOnly, changes},
		{"POST /api/widgets/{id}/disable", "", approverOnly, changes},
		{"POST /api/widgets/{id}/enable", "", approverOnly, changes},
		{"POST /api/widgets/{id}/revoke", "", approverOnly, changes},
		{"DELETE /api/widgets/{id}", "", approverOnly, changes},
		{"GET /api/publishers", "", approverOnly, false},
		{"DELETE /api/publishers/{name}", "", approverOnly, changes},
		{"GET /api/users/{user}/data", "", hosts, changes},
		{"DELETE /api/users/{user}/data", "", hosts, changes},
		{"GET /api/audit", "", approverOnly, false},
	}
	want, got := map[string][]console.Role{}, map[string][]console.Role{}
	for _, step := range walk {
		want[step.route] = step.roles
	}
	for _, route := range console.Routes() {
		got[route.Method+" "+route.Path] = route.Roles
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("who may call each route, -want +got:\n%s", diff)
	}

	strangers := []caller{
		s.caller(), s.caller("Authorization: Bearer"), s.caller("Authorization: Bearer wrong"), s.caller("Authorization: Basic " + reviewerToken),
		s.caller(fmt.Sprintf("Authorization: Bearer %x", sha256.Sum256([]byte(reviewerToken)))), s.caller("Cookie: widgets-console-default=" + reviewerToken),
	}
	for _, step := range walk {
		method, target, _ := strings.Cut(strings.NewReplacer("{hash}", p.hash(), "{id}", p.id, "{name}", "acme", "{user}", "u1").Replace(step.route), " ")
		before, admitted := s.allDecided(), s.approver()
		for _, stranger := range strangers {
			stranger.call(method, target, step.body).wantStatus(http.StatusUnauthorized).wantHeader("WWW-Authenticate", "Bearer")
		}
		for _, key := range []struct {
			role console.Role
			caller
			remedy string // for the other key's job
		}{{console.HostKey, s.hostKey(), "use an API key"}, {console.APIKey, s.apiKey(), "change its api_key line to host_key"}} {
			switch {
			case len(step.roles) == len(everyone):
				key.call(method, target, step.body).wantStatus(http.StatusOK)
			case slices.Contains(step.roles, key.role):
				admitted = key.caller
			case len(step.roles) == len(approverOnly):
				key.call(method, target, step.body).wantRefusal(http.StatusForbidden, "only an approver decides").wantHeader("Set-Cookie")
			default:
				key.call(method, target, step.body).wantRefusal(http.StatusForbidden, key.remedy)
			}
		}
		if diff := cmp.Diff(before, s.allDecided()); diff != "" {
			t.Errorf("a refused %s changed something:\n%s", step.route, diff)
		}
		if res := admitted.call(method, target, step.body); res.StatusCode/100 != 2 || (s.allDecided() != before) != step.changes {
			t.Errorf("%s answered %d %s; want success, and a change: %t", step.route, res.StatusCode, res.body, step.changes)
		}
	}
}

// signIn returns the Cookie header of an approver's session.
func (s *server) signIn() string {
	s.t.Helper()
	res := s.approver().call("POST", "/api/session", "").wantStatus(http.StatusOK).
		wantInHeader("Set-Cookie", "; HttpOnly").wantInHeader("Set-Cookie", "; SameSite=Strict")
	cookie, _, _ := strings.Cut(res.Header.Get("Set-Cookie"), ";")
	return "Cookie: " + cookie
}

func TestAnotherOriginCannotDriveASignedInConsole(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, "widget_approval")
	p := newPackage("acme.notes")
	s.apiKey().upload(p).wantStatus(http.StatusCreated)
	page, target := s.caller(s.signIn()), "/api/widgets/"+p.id+"/approve"

	for _, from := range []string{
		"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site",
		"Origin: null", "Origin: http://widgets.test", "Origin: http://a." + consoleHost, "Origin: http://" + consoleHost + ":8080",
	} {
		page.call("POST", target, p.seen(), from).wantRefusal(http.StatusForbidden, "another origin")
		page.call("OPTIONS", target, "", from, "Access-Control-Request-Method: POST").wantHeader("Access-Control-Allow-Origin")
	}
	page.call("GET", "/api/widgets", "", "Sec-Fetch-Site: same-site").wantRefusal(http.StatusForbidden, "another origin")
	s.wantVersions(p.id, "needs_approval", "", p.hash())

	page.call("POST", target, p.seen(), "Sec-Fetch-Site: same-origin", "Origin: http://"+consoleHost).wantStatus(http.StatusOK).
		wantPolicy("frame-ancestors 'none'").wantHeader("Cache-Control", "no-store").wantHeader("Cross-Origin-Resource-Policy", "same-origin")
	s.wantVersions(p.id, "approved", p.hash(), "")
}

func TestSessionCannotBeForgedMovedOrOutliveItsToken(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	config := s.caddyfile("", "http://"+consoleHost+", http://second.test {\n"+consoleBlock()+"}\nhttp:// {\nwidget_approval\n}")
	s.start(config)
	cookie := s.signIn()
	s.restart()
	s.caller(cookie).call("GET", "/api/session", "").wantInBody(`"who":"reviewer","role":"approver"`)

	s.caller(strings.Replace(cookie, "=", "=9", 1)).call("GET", "/api/session", "").wantRefusal(http.StatusUnauthorized, "sign in again")
	s.get("/api/session", "Host: second.test", cookie).wantRefusal(http.StatusUnauthorized, "sign in again")
	s.caller(cookie).call("POST", "/api/session", "").wantRefusal(http.StatusUnauthorized, "cannot renew itself")
	s.apiKey().call("GET", "/api/audit", "", cookie).wantStatus(http.StatusForbidden)
	s.approver().call("POST", "/api/session", "", "Origin: https://"+consoleHost).wantInHeader("Set-Cookie", "; Secure")

	s.reload(strings.Replace(config, fmt.Sprintf("%x", sha256.Sum256([]byte(reviewerToken))), strings.Repeat("0", 64), 1))
	s.caller(cookie).call("GET", "/api/session", "").wantStatus(http.StatusUnauthorized)
	s.approver().call("GET", "/api/session", "").wantStatus(http.StatusUnauthorized)
}

func TestSigningOutEndsEveryCopyOfTheCookie(t *testing.T) {
	t.Parallel()
	gate := gateOn(storetest.Postgres(t))
	s, other := serveConsole(t, gate), serveConsole(t, gate)
	cookie := s.signIn()
	other.caller(cookie).call("GET", "/api/session", "").wantStatus(http.StatusOK)

	s.caller(cookie).call("DELETE", "/api/session", "").wantInHeader("Set-Cookie", "Max-Age=0")
	s.caller(cookie).call("GET", "/api/session", "").wantRefusal(http.StatusUnauthorized, "sign in again")
	fresh := other.signIn()
	other.caller(cookie).call("GET", "/api/session", "").wantRefusal(http.StatusUnauthorized, "sign in again")
	s.restart()
	s.caller(cookie).call("GET", "/api/session", "").wantStatus(http.StatusUnauthorized)
	s.caller(fresh).call("GET", "/api/session", "").wantInBody(`"who":"reviewer"`)
}

func TestConsoleLoadsOnlyOnAnOriginOfItsOwn(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, "widget_approval")
	address := s.install(newPackage("acme.notes"))
	otherPort := reservePort(t)
	const own, widgets, isConsole = "http://" + consoleHost, "http://widgets.test {\nwidget_approval\n}\n", "@console host " + consoleHost
	c := consoleBlock()
	matched := func(matcher string) string { return strings.Replace(c, " {", " "+matcher+" {", 1) }

	for name, sites := range map[string]string{
		"separate sites":   widgets + block(own, c),
		"a catch-all":      widgets + block("http://", c),
		"a wildcard site":  block("http://*.test", "widget_approval") + "\n" + block(own, "encode", c),
		"separate ports":   block(fmt.Sprint("http://:", otherPort), "widget_approval") + "\n" + block("http://", c),
		"handle blocks":    block("http://*.test", isConsole, block("handle @console", c), block("handle", "remote_components", "widget_approval")),
		"opposed matchers": block("http://*.test", isConsole, "@widgets not host "+consoleHost, matched("@console"), "widget_approval @widgets"),
		"a route":          block("http://*.test", isConsole, block("route", matched("@console"), "widget_approval")),
		"error pages":      block("http://", "widget_approval", block("handle_errors", "remote_components", "respond sorry")) + "\n" + block(own, c),
	} {
		if refusal := s.tryReload(s.caddyfile("", sites)); refusal != "" {
			t.Errorf("%s: %s", name, refusal)
			continue
		}
		gate := s.client(t)
		if name == "separate ports" {
			gate.address = loopback(otherPort)
		}
		s.approver().call("GET", "/api/session", "").wantStatus(http.StatusOK)
		gate.get(address, "Host: widgets.test").wantStatus(http.StatusOK)
		gate.get("/api/session", "Host: widgets.test", "Authorization: Bearer "+reviewerToken).wantStatus(http.StatusNotFound)
	}

	const untrusted = "remote_components\nfile_server"
	for name, sites := range map[string]string{
		"one site":          block(own, c, "widget_approval"),
		"paths":             block(own, block("handle /api/*", c), block("handle", "widget_approval")),
		"a header":          block(own, "@h header A b", block("handle @h", c), block("handle", "widget_approval")),
		"components":        widgets + block(own, block("handle /pages/*", untrusted), block("handle", c)),
		"publishers":        widgets + block("http://*.test", isConsole, originsOnTestDomain(), block("handle @console", c)),
		"a site for a path": block(own+"/api/*", c) + "\n" + block("http://", "widget_approval"),
		"a named route":     block("&(gate)", "widget_approval") + "\n" + block(own, "invoke /acme.* gate", block("handle /api/*", c)),
		"handle_errors":     block(own, block("route", "error /acme.* 404", c), block("handle_errors", "widget_approval")),
		"handle_response":   widgets + block(own, block("handle /pages/*", block("reverse_proxy "+loopback(otherPort), block("handle_response", untrusted))), block("handle", c)),
		"intercept":         widgets + block(own, block("route", block("intercept", block("handle_response", untrusted)), c)),
		"crossed wildcards": block("http://*.b.test/api/*", c) + "\n" + block("http://a.*.test", "widget_approval"),
	} {
		if refusal := s.tryReload(s.caddyfile("", sites)); !strings.Contains(refusal, "shares an origin") {
			t.Errorf("%s: got %q, want it refused for its origin", name, refusal)
		}
	}
	if refusal := s.tryReload(s.caddyfile("", widgets+block(own, consoleBlock("name other")))); !strings.Contains(refusal, "finds no widget_approval") {
		t.Errorf("a console with no gate: got %q", refusal)
	}
}
