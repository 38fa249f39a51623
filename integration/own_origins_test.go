package integration_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	scfOrigin     = "scf_origin {\ndomain w.test\n}\n"
	ownOriginGate = "widget_approval {\norigin http://*.w.test\nown_origins\n}\n"
	navigation    = "Accept: text/html,application/xhtml+xml,application/xml"
)

// host returns the Host header of a session's own origin.
func (s session) host() string {
	return "Host: " + strings.TrimSuffix(strings.TrimPrefix(s.URL, "http://"), "/")
}

func TestOwnOriginIsForOneWidgetAndOneUser(t *testing.T) {
	t.Parallel()
	notes, clock := newPackage("acme.notes"), newPackage("acme.clock")
	s, stranger := serveConsole(t, scfOrigin+ownOriginGate), serveConsole(t, scfOrigin+ownOriginGate)
	s.install(notes)
	s.install(clock)
	stranger.install(notes)
	own := s.openSession(notes.id, "u1")
	s.get("/", own.host()).wantStatus(http.StatusOK).wantBody(notes.files["index.html"])
	s.get(s.addressOf(clock), own.host()).wantNotInBody(clock.files["index.html"])

	label := own.URL[len("http://"):strings.Index(own.URL, ".")]
	for _, other := range []session{s.openSession(notes.id, "u2"), s.openSession(clock.id, "u1"), stranger.openSession(notes.id, "u1")} {
		for i := range len(label) - 10 {
			if strings.Contains(other.URL, label[i:i+10]) {
				t.Errorf("%s and %s have a part in common", own.URL, other.URL)
			}
		}
	}
	stranger.get("/", own.host()).wantStatus(http.StatusNotFound)
	for i := range label {
		forged := label[:i] + map[bool]string{true: "1", false: "0"}[label[i] == '0'] + label[i+1:]
		s.get("/", "Host: "+forged+".w.test").wantStatus(http.StatusNotFound)
	}

	s.install(notes.with(files{"index.html": "two"}))
	s.restart()
	if again := s.openSession(notes.id, "u1"); again.URL != own.URL {
		t.Errorf("an update and a restart moved %s to %s", own.URL, again.URL)
	}
	// Whoever takes the id next must not find this widget's storage.
	s.approver().call(http.MethodDelete, "/api/widgets/"+notes.id, "").wantStatus(http.StatusOK)
	s.install(notes)
	if s.openSession(notes.id, "u1").URL == own.URL {
		t.Error("a widget that was removed has left its origin to the next")
	}
	s.get("/", own.host()).wantStatus(http.StatusNotFound)
}

func TestOwnOriginSendsTheApprovedFilesAndTheEntryForDeepLinks(t *testing.T) {
	t.Parallel()
	one := newPackage("acme.notes").with(files{"index.html": "one", "shared.js": "one", "old.js": "old", "about/index.html": "about"})
	two := newPackage("acme.notes").with(files{"index.html": "two", "shared.js": "two", "new.js": "new"})
	s := serveConsole(t, scfOrigin+ownOriginGate)
	s.install(one)
	host := s.openSession(one.id, "u1").host()

	etag := s.get("/", host).wantHeader("Cache-Control", "no-cache").wantInHeader("Content-Security-Policy", "allow-same-origin").etag()
	s.get("/", host, "If-None-Match: "+etag).wantStatus(http.StatusNotModified)
	for _, link := range []string{"/orders/5", "/users/a.b?x=1", "/widget.sig"} {
		s.get(link, host, navigation).wantStatus(http.StatusOK).wantBody("one")
	}
	s.get("/about?a=1", host).wantStatus(http.StatusFound).wantHeader("Location", "/about/?a=1")
	s.get("/about/", host).wantStatus(http.StatusOK).wantBody("about")
	s.get("/missing.js", host).wantStatus(http.StatusNotFound)
	s.get("/api/orders", host, "Sec-Fetch-Dest: empty").wantStatus(http.StatusNotFound)
	s.get("/shared.js", host, "Service-Worker: script").wantStatus(http.StatusForbidden)
	s.get("/_widgets/sdk.js", host).wantStatus(http.StatusOK)

	s.apiKey().upload(two).wantStatus(http.StatusCreated)
	s.get("/new.js", host).wantStatus(http.StatusNotFound)
	s.install(two)
	for path, body := range map[string]string{"/": "two", "/shared.js": "two", "/new.js": "new", "/old.js": "old"} {
		s.get(path, host).wantStatus(http.StatusOK).wantBody(body)
	}
	s.installStoppingOpenCopies(two.with(files{"index.html": "three"}))
	s.get("/old.js", host).wantStatus(http.StatusNotFound)

	etag = s.get("/", host).etag()
	for _, action := range []string{"disable", "revoke"} {
		s.approver().decide(action, one.id).wantStatus(http.StatusOK)
		s.get("/", host, "If-None-Match: "+etag).wantStatus(http.StatusForbidden)
		s.get("/orders/5", host, navigation).wantStatus(http.StatusForbidden)
		s.approver().decide("enable", one.id).wantStatus(http.StatusOK)
	}
}

func TestNoOtherHandlerAnswersOnAnOwnOrigin(t *testing.T) {
	t.Parallel()
	var reached atomic.Int32
	api := upstream(t, func(http.ResponseWriter, *http.Request) { reached.Add(1) })
	// A route that goes by a header stands for any that takes a request from the gate.
	s := serveConsole(t, scfOrigin+fmt.Sprintf(`
		@api `+"`"+`path('/api/*') || query({'to': 'api'}) || method('POST') || header({'Upgrade': '*'})`+"`"+`
		handle @api {
			reverse_proxy %s
		}
		@away header Take away
		redir @away https://elsewhere.test/
		@script header Take script
		handle @script {
			respond unapproved
		}
		@failing header Take failing
		handle @failing {
			error 500
		}
		@gone header Take gone
		handle @gone {
			respond "<script>unapproved</script>" 410
		}
		@folder header Take folder
		handle @folder {
			remote_components {
				root %q
			}
		}
		handle {
			%s
		}
		handle_errors {
			respond unapproved 200
		}`, api, folderOf(t, files{"loose.js": "unapproved"}), ownOriginGate))
	s.install(newPackage("acme.notes").with(files{"api/data.json": "its own"}))
	own, publisher := s.openSession("acme.notes", "u1").host(), "Host: "+gateOriginOf("acme")

	for host, want := range map[string]int32{publisher: 4, own: 0} {
		s.get("/api/data.json", host)
		s.get("/?to=api", host)
		s.do(http.MethodPost, "/", host)
		s.get("/", host, "Upgrade: websocket")
		if got := reached.Swap(0); got != want {
			t.Errorf("%s: %d requests reached the upstream, want %d", host, got, want)
		}
	}
	s.get("/api/data.json", own).wantBody("its own")

	s.get("/", publisher, "Take: away").wantStatus(http.StatusFound)
	s.get("/", own, "Take: away").wantStatus(http.StatusNotFound).wantHeader("Location").wantNotInBody("elsewhere.test")
	for _, route := range []string{"Take: script", "Take: failing", "Take: folder"} {
		s.get("/loose.js", publisher, route).wantStatus(http.StatusOK).wantBody("unapproved")
		s.get("/loose.js", own, route).wantStatus(http.StatusNotFound).wantNotInBody("unapproved")
	}
	// A refusal, such as basic_auth's, gets through, but cannot run.
	if got := s.get("/", own, "Take: gone").wantStatus(http.StatusGone).Header["Content-Security-Policy"]; !strings.Contains(fmt.Sprint(got), "default-src 'none'") {
		t.Errorf("got the policies %q", got)
	}
}

func TestOwnOriginsSaysWhatItNeeds(t *testing.T) {
	t.Parallel()
	s := serve(t, "respond ok")
	for directives, remedy := range map[string]string{
		ownOriginGate: "needs scf_origin",
		scfOrigin + "widget_approval {\nown_origins\n}":                            "write origin https://*.",
		scfOrigin + "widget_approval {\nown_origins\norigin https://w.test\n}":     "write origin https://*.",
		scfOrigin + "widget_approval {\nown_origins\norigin https://*.w.test/w\n}": "write origin https://*.",
	} {
		if refusal := s.tryReload(s.site(directives)); !strings.Contains(refusal, remedy) {
			t.Errorf("%s: got %q, want %q", directives, refusal, remedy)
		}
	}
}
