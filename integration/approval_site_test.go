package integration_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/scfhash"
)

func gateOriginOf(publisher string) string { return scfhash.Publisher(publisher) + ".w.test" }

func builtInScriptsAt(host string) []string {
	return []string{"http://" + host + "/rc-host.js", "http://" + host + "/rc-runtime.full.js", "http://" + host + "/rc-runtime.js"}
}

func TestGateNeverFallsThroughToAFileServer(t *testing.T) {
	t.Parallel()
	notes, draft := newPackage("acme.notes"), newPackage("acme.draft")
	root := packageRoot(t, notes, draft)
	s := newServer(t)
	s.start(s.site(fmt.Sprintf("root * %q\nfile_server", root)))
	s.get("/acme.draft/app.js").wantBody(draft.files["app.js"])

	for _, catchAll := range []string{"file_server", "handle {\nfile_server\n}", "route {\nfile_server\n}", "handle_errors {\nfile_server\n}"} {
		s.reload(s.site(fmt.Sprintf("root * %q\n%s\n", root, catchAll) + gateBlock(root, notes.approveLine())))
		s.awaitStatus(http.StatusOK, s.addressOf(notes))
		for _, target := range []string{"/acme.draft/app.js", "/acme.notes/app.js", s.addressOf(notes) + "../../../acme.draft/app.js"} {
			s.get(target).wantStatus(http.StatusNotFound).wantNotInBody("script of")
			s.do(http.MethodPost, target).wantStatus(http.StatusNotFound).wantNotInBody("script of")
		}
	}
}

func TestTemplatesNeverRunAWidget(t *testing.T) {
	t.Parallel()
	const secret = "the server's secret"
	source := `{{env "GATE_SECRET"}} {env.GATE_SECRET}` + strings.Repeat(" ", 1000)
	notes := newPackage("acme.notes").with(files{"index.html": source, "notes.txt": source})
	root := packageRoot(t, notes)
	gate := gateBlock(root, notes.approveLine())
	sites := map[string]string{
		"unguarded":  fmt.Sprintf("templates\nroot * %q\nfile_server", root),
		"beside":     "templates\n" + gate,
		"enclosing":  "templates\nhandle {\n" + gate + "}",
		"routed":     "route {\ntemplates\n" + gate + "}",
		"encoded":    "templates\nhandle {\nencode gzip\n" + gate + "}",
		"normalized": "templates\nhandle {\nremote_components\n" + gate + "}",
		"wrapped":    "remote_components\ntemplates\nhandle {\n" + gate + "}",
	}
	var config string
	for name, directives := range sites {
		config += "http://" + name + " {\n" + directives + "\n}\n"
	}
	s := newServer(t)
	s.env = []string{"GATE_SECRET=" + secret}
	s.start(s.caddyfile("", config))
	address := s.addressOf(notes)

	s.get("/acme.notes/", "Host: unguarded").wantInBody(secret)
	s.get(address, "Host: beside").wantStatus(http.StatusOK).wantBody(source)
	s.get(address+"app.js", "Host: enclosing").wantStatus(http.StatusOK)
	for _, name := range []string{"enclosing", "routed", "encoded", "normalized", "wrapped"} {
		for _, target := range []string{address, address + "notes.txt"} {
			for _, header := range []string{"Accept: */*", "Accept-Encoding: gzip", "Range: bytes=0-"} {
				s.get(target, "Host: "+name, header).wantStatus(http.StatusInternalServerError).wantNotInBody(secret)
			}
		}
	}
	s.awaitLog("give that directive a matcher")
}

func TestEachPublisherOriginServesOnlyItsOwnWidgets(t *testing.T) {
	t.Parallel()
	notes, clock := newPackage("acme.notes"), newPackage("globex.clock")
	s := serve(t, fmt.Sprintf("scf_origin {\ndomain w.test\nroot %q\n}\nremote_components\n", folderOf(t, files{"acme/index.html": "acme's own page"}))+
		gateBlock(packageRoot(t, notes, clock), notes.approveLine(), clock.approveLine(), "public"))
	acme, globex := "Host: "+gateOriginOf("acme"), "Host: "+gateOriginOf("globex")

	s.get("/", acme).wantInBody("acme's own page")
	s.get("/", globex).wantStatus(http.StatusNotFound)
	for own, p := range map[string]widgetPackage{acme: notes, globex: clock} {
		address := s.addressOf(p)
		s.get(address, own).wantStatus(http.StatusOK).wantInBody(p.files["index.html"])
		s.get("/"+p.id+"/", own).wantHeader("Location", address)
		s.get("/rc-runtime.js", own).wantStatus(http.StatusOK)
		for _, other := range []string{acme, globex, "Host: " + gateOriginOf("unknown"), "Host: w.test"} {
			if other != own {
				s.get(address, other).wantStatus(http.StatusNotFound)
				s.get("/"+p.id+"/", other).wantStatus(http.StatusNotFound).wantHeader("Location")
			}
		}
	}
}

func TestWidgetIsNormalizedOnceAndKeepsTheGatesPolicy(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes").with(files{"index.html": strings.Repeat("<p>A line</p>", 100)})
	gate := gateBlock(packageRoot(t, notes), notes.approveLine())
	s := serve(t, "encode gzip\nscf_origin {\ndomain w.test\nnetwork https://api.test\nframe_ancestors https://app.test\n}\n"+
		"remote_components {\nresources https://cdn.test\nunsafe_service_workers\n}\n"+
		"handle_path /w/* {\n"+gate+"}\nhandle {\n"+gate+"}")
	origin := gateOriginOf("acme")
	host := "Host: " + origin

	for _, address := range []string{s.addressOf(notes), "/w" + s.addressOf(notes)} {
		policy := gatePolicy("http://"+origin+address, builtInScriptsAt(origin)...) + "; frame-ancestors https://app.test"
		page := s.get(address, host).wantStatus(http.StatusOK).wantInBody(notes.files["index.html"]).
			wantGateHeaders(policy).wantHeader("Origin-Agent-Cluster", "?1")
		if !strings.HasPrefix(strings.ToLower(page.body), "<!doctype html>") || strings.Count(page.body, builtInTag) != 1 {
			t.Errorf("the page is %.200q, want a doctype and one runtime", page.body)
		}
		s.get(address, host, "Accept-Encoding: gzip").wantHeader("Content-Encoding", "gzip").wantOnceDecoded(page.body)
		s.get(address, host, "If-None-Match: "+page.etag()).wantStatus(http.StatusNotModified).wantGateHeaders(policy)
		s.get(address, host, "Range: bytes=0-29").wantStatus(http.StatusPartialContent).wantBody(page.body[:30])
		s.get(address+"app.js", host).wantBody(notes.files["app.js"]).wantGateHeaders(policy)
		s.get(address+"app.js", host, "Service-Worker: script").wantStatus(http.StatusForbidden)
	}
}

func TestFolderCannotShadowOrExposePackages(t *testing.T) {
	t.Parallel()
	for name, directives := range map[string]string{
		"root beside the gate": "remote_components {\nroot %q\n}\n",
		"publisher's folder":   "scf_origin {\ndomain w.test\npublisher acme {\nroot %q\n}\n}\nremote_components\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			notes, draft := newPackage("acme.notes"), newPackage("acme.draft")
			dir := folderOf(t, files{"index.html": "the folder's page", "loose.js": "loose"})
			root := filepath.Join(dir, "packages")
			notes.writeTo(t, root)
			draft.writeTo(t, root)
			must(t, os.Symlink("packages/acme.draft", filepath.Join(dir, "link")))
			folder, host := fmt.Sprintf(directives, dir), "Host: "+gateOriginOf("acme")
			exposed := []string{"/packages/acme.draft/app.js", "/packages/acme.notes/app.js", "/link/app.js"}

			s := serve(t, folder+gateBlock(root, notes.approveLine(), "public"))
			address := s.addressOf(notes)
			writeFiles(t, dir, files{address + "app.js": "shadow", address + "extra.js": "shadow", "acme.notes/index.html": "shadow"})
			s.get("/", host).wantInBody("the folder's page").wantInHeader("Content-Security-Policy", "connect-src 'self'")
			s.get(address+"app.js", host).wantBody(notes.files["app.js"])
			s.get("/acme.notes/", host).wantHeader("Location", address)
			// A browser takes the last of these for a file under the widget's own path.
			for _, target := range append(exposed, address+"extra.js", address+"..%2F..%2F..%2Floose.js") {
				s.get(target, host).wantStatus(http.StatusNotFound)
			}

			s.reload(s.site(folder + gateBlock(root)))
			s.get(address+"app.js", host).wantStatus(http.StatusForbidden)

			s.reload(s.site(folder)) // without the gate, the folder serves all of these
			s.get(address+"app.js", host).wantBody("shadow")
			for _, target := range exposed {
				s.get(target, host).wantInBody("script of")
			}
		})
	}
}
