package integration_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/caddywidgets/caddy-widgets/scfhash"
)

func TestRootNamesWhatAPageLoads(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{
		"acme/index.html": `<script type=module src=app.js></script>`,
		"acme/app.js":     `import "./part.js"; import "./.private.js"; import "./linked.js"; import "./missing.js"`,
		"acme/part.js":    "", "acme/.private.js": "", "outside.js": "",
	})
	own := filepath.Join(dir, "acme")
	must(t, os.Symlink("../outside.js", filepath.Join(own, "linked.js")))
	components := block("remote_components", "root "+own)
	s := serve(t, block("handle_path /w/*", components)+
		block("handle /routed/*", "rewrite * /index.html", components)+
		block("handle /strict/*", "uri strip_prefix /strict", `header Content-Security-Policy "script-src 'nonce-a'"`, components)+
		block("handle", block("scf_origin", "domain w.test", "root "+dir), "remote_components"))

	const both = "<app.js>;rel=modulepreload,<part.js>;rel=modulepreload"
	s.get("/", navigation, "Host: "+scfhash.Publisher("acme")+".w.test").wantHeader("Link", both)
	etag := s.get("/w/", navigation).wantHeader("Link", both).etag()
	s.get("/w/", navigation, "If-None-Match: "+etag).wantStatus(http.StatusNotModified).wantHeader("Link", both)
	s.get("/routed/5", navigation).wantStatus(http.StatusOK).wantHeader("Link")
	s.get("/strict/", navigation).wantStatus(http.StatusOK).wantHeader("Link")
	// The host's own document would load them.
	s.get("/w/", "Sec-Fetch-Dest: empty", "Origin: https://host.test", "Accept: text/html").wantInBody("rc-runtime").
		wantHeader("Link").wantHeader("Rc-Preload", both).wantInHeader("Access-Control-Expose-Headers", "Rc-Preload")

	// A 304 would leave the browser with the list that it has.
	must(t, os.Remove(filepath.Join(own, "app.js")))
	s.awaitStatus(http.StatusOK, "/w/", navigation, "If-None-Match: "+etag).wantHeader("Link")
}

func TestGateNamesWhatAPageLoads(t *testing.T) {
	t.Parallel()
	p := newPackage("acme.app").with(files{
		"index.html": `<base href=elsewhere/><script type=module src=app.js></script>`,
		"app.js":     `import "../../../_widgets/sdk.js"; import "/_widgets/host.js"; import "./missing.js"; import "../app.js"`,
	})
	s, _ := serveApproved(t, p)
	const want = "<app.js>;rel=modulepreload,<../../../_widgets/sdk.js>;rel=modulepreload"
	etag := s.get(s.addressOf(p), navigation).wantHeader("Link", want).etag()
	s.get(s.addressOf(p), navigation, "If-None-Match: "+etag).wantStatus(http.StatusNotModified).wantHeader("Link", want)
	s.get(s.addressOf(p)+"app.js", navigation).wantHeader("Link")
	s.get(s.addressOf(p), "Sec-Fetch-Dest: empty", "Origin: https://host.test", "Accept: text/html").wantStatus(http.StatusOK).wantHeader("Link")
}

func TestGateSaysWhyAPagesScriptsDoNotRun(t *testing.T) {
	t.Parallel()
	p := newPackage("acme.app").with(files{"index.html": `<script type=module src=app.js></script>`, "app.js": `import "./gone.js"`})
	s, _ := serveApproved(t, p)
	s.get(s.addressOf(p) + "?widget-frame-diagnose=").wantInBody(`\"./gone.js\", which is not in the package`).
		wantInBody(`"scripts":["` + s.addressOf(p) + `app.js"]`)
}
