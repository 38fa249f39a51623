package integration_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestOwnPathLeadsToNoOtherHandler(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	gate := gateBlock(packageRoot(t, notes), notes.approveLine())
	loose := "root * " + folderOf(t, files{"loose.js": "unapproved"}) + "\nfile_server\n"
	s := serve(t, gate)
	own := "/w" + s.addressOf(notes)
	// A browser takes these for files under the widget's own path.
	climbs := []string{own + "..%2F..%2F..%2F..%2Floose.js", own + strings.Repeat("%2e%2e%2f", 4) + "loose.js"}

	s.reload(s.site(loose))
	for _, path := range climbs {
		s.get(path).wantBody("unapproved")
	}
	prefixed := block("handle_path /w/*", gate)
	for _, sites := range []string{
		block("http://", prefixed, loose),
		block("http://", prefixed, loose, block("handle_errors", "respond unapproved 200")),
		block("http://a.test", block("handle /loose.js", loose), prefixed),
		block("http://a.test/w/*", "uri strip_prefix /w", gate) + block("http://a.test", loose),
	} {
		s.reload(s.caddyfile("", sites))
		s.get(own+"app.js", "Host: a.test").wantStatus(http.StatusOK)
		s.get("/loose.js", "Host: a.test").wantBody("unapproved").wantHeader(cspHeader)
		for _, path := range climbs {
			s.get(path, "Host: a.test").wantStatus(http.StatusNotFound).wantNotInBody("unapproved").wantPolicy("default-src 'none'")
		}
	}
}

func TestEarlierDirectivesAnswerWithThePolicy(t *testing.T) {
	t.Parallel()
	denier := upstream(t, func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusForbidden, "no") })
	earlier := "redir /in/old /in/new\nredir /out/old /out/new\nforward_auth /in/asked " + denier + " {\nuri /\n}\n" +
		block("basic_auth /in/private", "user $2a$04$"+strings.Repeat("a", 53)) + "respond ok\n"
	statuses := map[string]int{"/in/old": http.StatusFound, "/in/asked": http.StatusForbidden, "/in/private": http.StatusUnauthorized}
	closed := block("remote_components /in/*", "network none")

	s := serve(t, earlier)
	for path, status := range statuses {
		s.get(path).wantStatus(status).wantHeader(cspHeader)
	}
	for _, sites := range []string{
		block("http://", earlier, closed),
		block("http://*.w.test", earlier, closed),
		block("http://", block("handle", earlier, closed)),
		block("http://", originsOnTestDomain("publisher acme"), earlier, closed),
	} {
		s.reload(s.caddyfile("", sites))
		for path, status := range statuses {
			s.get(path, onAcme).wantStatus(status).wantPolicy(noConnectCSP)
		}
		s.get("/in/page", onAcme).wantBody("ok").wantPolicy(noConnectCSP)
		if res := s.get("/out/old", onAcme).wantStatus(http.StatusFound); strings.Contains(res.Header.Get(cspHeader), noConnectCSP) {
			res.errorf("has the policy of a matcher that it does not match")
		}
	}
}

func TestMatcherIsAskedOfTheRequestAsEarlierDirectivesLeftIt(t *testing.T) {
	t.Parallel()
	s := serve(t, block("map {path} {kind}", "/private untrusted", "/widget untrusted")+"rewrite /old /app\n"+
		block("basic_auth /private", "user $2a$04$"+strings.Repeat("a", 53))+
		"@untrusted `{kind} == 'untrusted' || path('/old', '/inner')`\n"+block("remote_components @untrusted", "network none")+
		block("handle_path /outer/*", "respond app")+"respond ok")
	s.get("/widget").wantPolicy(noConnectCSP)
	s.get("/private").wantStatus(http.StatusUnauthorized).wantPolicy(noConnectCSP)
	s.get("/old").wantBody("ok").wantHeader(cspHeader)
	s.get("/outer/inner").wantBody("app").wantHeader(cspHeader)
}

func TestOtherSitesAndBlocksAreLeftAsTheyAre(t *testing.T) {
	t.Parallel()
	const worker = "Service-Worker: script"
	s := newServer(t)
	s.start(s.caddyfile("", block("http://app.test", "header Set-Cookie \"a=1; Domain=test\"", "respond /page app")+
		block("http://b.test", block("route", block("handle /page", "respond app"), "remote_components", "respond widget"))+
		block("http://", "remote_components", "respond widget")))
	s.get("/page", "Host: app.test", worker).wantStatus(http.StatusOK).wantHeader(cspHeader).wantHeader("Set-Cookie", "a=1; Domain=test")
	s.get("/unhandled", "Host: app.test", "Origin: http://b.test").wantStatus(http.StatusOK).wantHeader("Access-Control-Expose-Headers")
	s.get("/page", "Host: b.test").wantBody("app").wantHeader(cspHeader)
	s.get("/other", "Host: b.test").wantBody("widget").wantPolicy(defaultCSP)

	const app = `{"match": [{"host": ["app.test"]}], "handle": [{"handler": "static_response", "body": "app"}]}, `
	s.reload(strings.Replace(s.jsonConfig(`{"handler": "remote_components"}`), `"routes": [`, `"routes": [`+app, 1))
	s.get("/", "Host: app.test").wantBody("app").wantHeader(cspHeader)
	s.get("/").wantStatus(http.StatusNotFound).wantPolicy(defaultCSP)
}

func TestHeaderRulesCannotTakeThePolicyAway(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	// The deletion defers the whole block, which then replaces what handlers have set.
	const theirs = "img-src *"
	rules := block("header", "-Server", fmt.Sprintf("%s %q", cspHeader, theirs), "Cache-Control max-age=3600", "-X-Content-Type-Options")
	s := newServer(t)
	s.start(s.caddyfile("", block("http://plain.test", rules, "reverse_proxy "+upstream(t, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, "", cspHeader+": "+noConnectCSP)
	}))+
		block("http://pages.test", rules, block("remote_components", "network none"), "error /error 500", "respond ok", block("handle_errors", rules, "respond sorry"))+
		block("http://bare.test", "header -"+cspHeader, block("handle", block("remote_components", "network none"), "respond ok"))+
		block("http://"+consoleHost, rules, consoleBlock())+
		block("http://", rules, block("handle", gateBlock(packageRoot(t, notes), notes.approveLine())))))

	s.get("/", "Host: plain.test").wantHeader(cspHeader, theirs)
	s.get("/", "Host: bare.test").wantPolicy(noConnectCSP)
	for res, ours := range map[*response]string{
		s.get("/", "Host: pages.test"):                                           noConnectCSP,
		s.get("/error", "Host: pages.test").wantBody("sorry"):                    noConnectCSP,
		s.get(s.addressOf(notes)).wantHeader("Cache-Control", "no-cache"):        "sandbox allow-scripts",
		s.get("/", "Host: "+consoleHost).wantHeader("Cache-Control", "no-store"): "frame-ancestors 'none'",
	} {
		res.wantInHeader(cspHeader, theirs).wantInHeader(cspHeader, ours).wantHeader("X-Content-Type-Options", "nosniff")
	}
}

func TestErrorPagesCookiesLoseTheirDomainOnAPublishersOrigin(t *testing.T) {
	t.Parallel()
	failing := "error 500\n" + block("handle_errors", `header Set-Cookie "a=1; Domain=w.test"`, "respond sorry")
	s := serve(t, "remote_components\n"+failing)
	s.get("/", onAcme).wantHeader("Set-Cookie", "a=1; Domain=w.test")
	s.reload(s.site(originsOnTestDomain("publisher acme") + failing))
	s.get("/", onAcme).wantBody("sorry").wantHeader("Set-Cookie", "a=1")
}

func TestHandlerThatCannotGuardItsServerIsRefused(t *testing.T) {
	t.Parallel()
	named := block("&(gate)", "widget_approval")
	s := newServer(t)
	s.start(s.caddyfile("", named+block("http://", "remote_components", "invoke gate")))
	s.get("/_widgets/sdk.js").wantStatus(http.StatusOK)
	for _, sites := range []string{named + block("http://", "invoke gate"), block("http://", "error 500", block("handle_errors", "widget_approval"))} {
		if refusal := s.tryReload(s.caddyfile("", sites)); !strings.Contains(refusal, "put it in the site block") {
			t.Errorf("got %q for:\n%s", refusal, sites)
		}
	}
}

func TestValidateSeesTheWholeConfig(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	console, gate := block("http://"+consoleHost, consoleBlock()), block("https://widgets.test", "widget_approval")
	for sites, cause := range map[string]string{
		console + gate: "Valid configuration",
		console + block("https://app.test", "respond ok"):                        "finds no widget_approval",
		gate + block("http://"+consoleHost, consoleBlock(), "remote_components"): "shares an origin",
	} {
		output, err := s.run("validate", "--config", s.configFile(s.caddyfile("", sites)))
		if !strings.Contains(output, cause) || (err == nil) != (sites == console+gate) {
			t.Errorf("got %v, want %q in:\n%s", err, cause, output)
		}
	}
}

func TestLoadingAConfigSendsNothingToItsHandlersOrItsAccessLog(t *testing.T) {
	t.Parallel()
	app := upstream(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/first" {
			t.Errorf("the upstream got %s %s", r.Method, r.URL)
		}
	})
	s := serve(t, "log\nremote_components\nreverse_proxy "+app+"\n"+block("handle_errors", "reverse_proxy "+app))
	s.get("/first").wantStatus(http.StatusOK)
	s.awaitLog("/first")
	if lines := s.logged("handled request"); lines != 1 {
		t.Errorf("the access log has %d lines, want 1", lines)
	}
}
