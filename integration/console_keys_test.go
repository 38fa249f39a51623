package integration_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const globexToken = "the-token-of-globex"

var globexDigest = fmt.Sprintf("%x", sha256.Sum256([]byte(globexToken)))

func (s *server) globexKey() caller { return s.caller("Authorization: Bearer " + globexToken) }

// withConsoleLine returns a config whose widget_console has one more line.
func withConsoleLine(config, line string) string {
	return strings.Replace(config, "widget_console {", "widget_console {\n"+line, 1)
}

func (c caller) listedIDs(target string) string {
	c.t.Helper()
	var list struct{ Widgets []struct{ ID string } }
	c.read(target, &list)
	var ids []string
	for _, w := range list.Widgets {
		ids = append(ids, w.ID)
	}
	return strings.Join(ids, " ")
}

func TestALimitedKeyNeitherSeesNorChangesAnotherPublisher(t *testing.T) {
	t.Parallel()
	chart, folder := newPackage("acme.chart").signedBy("acme"), newPackage("acme.folder")
	next := chart.revised("next").signedBy("acme")
	s, _ := serveCatalog(t, next)
	gate := gateBlock(packageRoot(t, folder, newPackage("Misnamed")))
	s.reload(withConsoleLine(strings.Replace(s.config, "widget_approval", gate, 1), "api_key globex "+globexDigest+" Globex initech"))
	s.install(chart)
	s.install(newPackage("globex-labs.clock"))
	limited, unlimited := s.globexKey(), s.apiKey()

	limited.call("GET", "/api/widgets", "").wantBody(`{"widgets":[]}` + "\n")
	for _, id := range []string{"globex.clock", "initech.form"} {
		limited.upload(newPackage(id)).wantStatus(http.StatusCreated)
		limited.call("GET", "/api/widgets/"+id+"?wait=1ms", "").wantStatus(http.StatusOK)
	}
	limited.call("GET", "/api/session", "").wantInBody(`"publishers":["globex","initech"]`)
	for target, want := range map[string][2]string{
		"/api/widgets": {"Misnamed acme.chart acme.folder globex-labs.clock globex.clock initech.form", "globex.clock initech.form"},
		"/api/catalog": {"acme.chart", ""},
	} {
		if got := [2]string{unlimited.listedIDs(target), limited.listedIDs(target)}; got != want {
			t.Errorf("%s lists %q, want %q", target, got, want)
		}
	}

	// The limited key gets one answer, whatever the other learns.
	for _, c := range []struct {
		method, target, body string
		unlimited            int
	}{
		{"GET", "/api/widgets/acme.chart", "", http.StatusOK},
		{"GET", "/api/widgets/acme.chart?wait=1ms", "", http.StatusOK},
		{"GET", "/api/widgets/globex-labs.clock", "", http.StatusOK},
		{"GET", "/api/widgets/acme.missing", "", http.StatusNotFound},
		{"POST", "/api/catalog/acme.chart/install", "", http.StatusCreated},
		{"POST", "/api/catalog/acme.missing/install", "", http.StatusNotFound},
		{"POST", "/api/widgets", chart.zip(), http.StatusCreated}, // it withdraws the version that waits
		{"POST", "/api/widgets", newPackage("acme.globex").zip(), http.StatusCreated},
		{"POST", "/api/widgets", folder.zip(), http.StatusConflict},
	} {
		before := s.allDecided()
		limited.call(c.method, c.target, c.body).wantRefusal(http.StatusForbidden, "limited to widgets of globex, initech")
		if diff := cmp.Diff(before, s.allDecided()); diff != "" {
			t.Errorf("a refused %s %s changed something:\n%s", c.method, c.target, diff)
		}
		unlimited.call(c.method, c.target, c.body).wantStatus(c.unlimited)
	}

	s.approver().approve(newPackage("globex.clock")).wantStatus(http.StatusOK)
	for _, id := range []string{"acme.chart", "globex.clock"} {
		s.openSession(id, "u1")
		limited.call("POST", "/api/widgets/"+id+"/sessions", `{"user": "u1"}`).wantRefusal(http.StatusForbidden, "change its api_key line to host_key")
	}
	for _, target := range []string{"/api/audit", "/api/publishers", "/api/widgets/acme.chart/diff"} {
		s.approver().call("GET", target, "").wantInBody("acme")
		limited.call("GET", target, "").wantStatus(http.StatusForbidden).wantNotInBody("acme")
	}
}

func TestALimitedKeyUsesOnlyItsOwnPartOfTheCatalog(t *testing.T) {
	t.Parallel()
	own := newPackage("globex.clock").signedBy("acme")
	s, host := serveCatalog(t, own)
	s.reload(withConsoleLine(s.config, "api_key globex "+globexDigest+" globex"))
	s.globexKey().call("GET", "/api/catalog", "").wantInBody(own.id)
	s.globexKey().call("POST", "/api/catalog/"+own.id+"/install", "").wantStatus(http.StatusCreated)

	broken := editionOf(newPackage("acme.chart"))
	broken.index["widgets"] = []any{broken.entry, broken.entry}
	host.publish(broken)
	s.apiKey().call("GET", "/api/catalog", "").wantRefusal(http.StatusBadGateway, "acme.chart")
	s.globexKey().call("GET", "/api/catalog", "").wantRefusal(http.StatusBadGateway, "tell the operator").wantNotInBody("acme")
}

func TestAReloadChangesWhatAKeyMayDo(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, "widget_approval")
	p, base := newPackage("acme.chart"), s.config
	s.install(p)
	for _, c := range []struct {
		line            string
		upload, session int
	}{
		{"api_key globex %s acme", http.StatusCreated, http.StatusForbidden},
		{"api_key globex %s globex", http.StatusForbidden, http.StatusForbidden},
		{"api_key globex %s", http.StatusCreated, http.StatusForbidden},
		{"host_key globex %s", http.StatusForbidden, http.StatusCreated},
	} {
		s.reload(withConsoleLine(base, fmt.Sprintf(c.line, globexDigest)))
		s.globexKey().upload(p).wantStatus(c.upload)
		s.globexKey().call("POST", "/api/widgets/"+p.id+"/sessions", `{"user": "u1"}`).wantStatus(c.session)
	}
}

func TestKeysInJSONAreHeldToTheSameRules(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	config := func(credentials string) string {
		routes := `{"handler": "subroute", "routes": [
			{"match": [{"host": ["` + consoleHost + `"]}], "terminal": true, "handle": [{"handler": "widget_console", ` + credentials + `}]},
			{"match": [{"host": ["widgets.test"]}], "handle": [{"handler": "widget_approval"}]}]}`
		return s.jsonConfig(strings.ReplaceAll(routes, "KEY", `"who": "globex", "sha256": "`+globexDigest+`"`))
	}
	s.start(config(`"api_keys": [{KEY, "publishers": ["GLOBEX"]}]`))
	for credentials, cause := range map[string]string{
		`"api_keys": [{KEY, "publishers": []}]`:          "the list of publishers is empty",
		`"api_keys": [{KEY, "publishers": [""]}]`:        "is not a publisher",
		`"api_keys": [{KEY, "publisher": "globex"}]`:     "unknown field",
		`"approvers": [{KEY, "publishers": ["globex"]}]`: "only a key can be limited",
		`"api_keys": [{KEY}], "host_keys": [{KEY}]`:      "the same token as api_key globex",
	} {
		if refusal := s.tryReload(config(credentials)); !strings.Contains(refusal, cause) {
			t.Errorf("%s: got %q, want %q", credentials, refusal, cause)
		}
	}
	s.globexKey().upload(newPackage("globex.clock")).wantStatus(http.StatusCreated)
	s.globexKey().upload(newPackage("acme.chart")).wantStatus(http.StatusForbidden)
	s.reload(config(`"host_keys": [{KEY}]`))
	s.globexKey().call("GET", "/api/session", "").wantInBody(`"role":"host_key"`)
}
