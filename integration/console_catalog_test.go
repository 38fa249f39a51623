package integration_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const catalogSigner = signingKey("catalog")

// catalogHost serves a catalog of one widget. It is built here, from the format's definition.
type catalogHost struct {
	url   string
	paths sync.Map // to an http.Handler
}

// edition is what a catalogHost publishes. A test tampers with it first.
type edition struct {
	index, entry map[string]any
	signer       signingKey
	zip          string
}

var catalogDate = time.Date(2025, 1, 2, 3, 4, 5, 0, time.UTC)

// editionOf lists a package that the key "acme" has signed.
func editionOf(p widgetPackage) *edition {
	e := &edition{signer: catalogSigner, entry: map[string]any{
		"id": p.id, "name": "A widget", "version": packageVersion, "permissions": []string{},
		"publisherKey": signingKey("acme").public(), "zip": "widget.zip",
	}}
	e.index = map[string]any{"catalogVersion": 1, "generated": catalogDate, "widgets": []any{e.entry}}
	e.offer(p)
	return e
}

// offer replaces the zip, and lists its true digest and hash.
func (e *edition) offer(p widgetPackage) {
	e.zip = p.zip()
	e.entry["hash"], e.entry["zipSha256"] = p.hash(), fmt.Sprintf("%x", sha256.Sum256([]byte(e.zip)))
}

func (h *catalogHost) put(path, body string) {
	h.handle(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
}

func (h *catalogHost) handle(path string, handler http.HandlerFunc) { h.paths.Store(path, handler) }

func (h *catalogHost) publish(e *edition) (index string) {
	data, _ := json.Marshal(e.index) // it holds plain values
	h.put("/index.json", string(data))
	h.put("/index.json.sig", base64.StdEncoding.EncodeToString(ed25519.Sign(e.signer.private(), data))+"\n")
	h.put("/widget.zip", e.zip)
	return string(data)
}

// serveCatalog starts a console whose catalog lists p.
func serveCatalog(t *testing.T, p widgetPackage) (*server, *catalogHost) {
	t.Helper()
	host := new(catalogHost)
	host.url = "http://" + upstream(t, func(w http.ResponseWriter, r *http.Request) {
		handler, _ := host.paths.LoadOrStore(r.URL.Path, http.NotFoundHandler())
		handler.(http.Handler).ServeHTTP(w, r)
	})
	host.publish(editionOf(p))
	return serveConsole(t, "widget_approval", fmt.Sprintf("catalog %s/index.json %s %s", host.url,
		base64.StdEncoding.EncodeToString(signingKey("retired").public()), base64.StdEncoding.EncodeToString(catalogSigner.public()))), host
}

func (s *server) installFromCatalog(id string) *response {
	s.t.Helper()
	return s.apiKey().call("POST", "/api/catalog/"+id+"/install", "")
}

func TestTamperedCatalogInstallsNothing(t *testing.T) {
	t.Parallel()
	running := newPackage("acme.notes").signedBy("acme")
	unsigned := newPackage(running.id).revised("from the catalog")
	p := unsigned.signedBy("acme")
	s, host := serveCatalog(t, p)
	s.install(running)
	s.apiKey().call("GET", "/api/catalog", "").wantStatus(http.StatusOK).wantInBody(p.hash()).wantInBody(signingKey("acme").fingerprint())
	s.installFromCatalog("acme.other").wantRefusal(http.StatusNotFound, "does not list")
	before := s.allDecided()

	var askedElsewhere atomic.Bool
	elsewhere := "http://" + upstream(t, func(w http.ResponseWriter, _ *http.Request) {
		askedElsewhere.Store(true)
		_, _ = io.WriteString(w, p.zip())
	})
	for _, signed := range []struct {
		tamper func(*edition)
		status int
		cause  string
	}{
		{func(e *edition) { e.signer = "stranger" }, 502, "not signed by a configured key"},
		{func(e *edition) { e.index["generated"] = catalogDate.AddDate(500, 0, 0) }, 502, "in the future"},
		{func(e *edition) { e.entry["zip"] = elsewhere + "/widget.zip" }, 502, "where the index is"},
		{func(e *edition) { e.entry["zip"] = strings.TrimPrefix(elsewhere, "http:") }, 502, "where the index is"},
		{func(e *edition) { e.zip = running.zip() }, 502, "not the one that the index names"},
		{func(e *edition) { e.entry["hash"] = running.hash() }, 422, "do not have the hash"},
		{func(e *edition) { e.entry["version"] = "2.0.0" }, 422, "the catalog lists"},
		{func(e *edition) { e.offer(newPackage("acme.other").signedBy("acme")) }, 422, "it is acme.other"},
		{func(e *edition) {
			e.offer(p.with(files{"widget.json": manifestOf(p.id, `"kind": "trusted"`), "index.js": ""}).signedBy("acme"))
		}, 422, "only sandboxed"},
		{func(e *edition) {
			e.offer(p.with(files{"widget.json": manifestOf(p.id, `"permissions": ["files"]`)}).signedBy("acme"))
		}, 422, "does not list"},
		{func(e *edition) { e.offer(p.signedBy("stranger")) }, 422, "not signed by the key"},
		{func(e *edition) { e.offer(unsigned) }, 422, "not signed by the key"},
		{func(e *edition) { e.offer(unsigned); delete(e.entry, "publisherKey") }, 422, "not signed by the key"},
	} {
		e := editionOf(p)
		signed.tamper(e)
		host.publish(e)
		s.installFromCatalog(p.id).wantRefusal(signed.status, signed.cause)
	}

	index := host.publish(editionOf(p))
	host.put("/moved.zip", p.zip())
	host.put("/moved.json", index)
	endless := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, endlessZeros{}) }
	for _, served := range []struct {
		path    string
		handler http.HandlerFunc
		cause   string
	}{
		{"/index.json", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, index+" ") }, "not signed by a configured key"},
		{"/index.json.sig", http.NotFound, "answered 404"},
		{"/index.json", http.RedirectHandler("/moved.json", http.StatusFound).ServeHTTP, "redirects are not followed"},
		{"/widget.zip", http.RedirectHandler("/moved.zip", http.StatusFound).ServeHTTP, "redirects are not followed"},
		{"/widget.zip", http.RedirectHandler(elsewhere, http.StatusFound).ServeHTTP, "redirects are not followed"},
		{"/index.json", endless, "over its limit"},
		{"/index.json.sig", endless, "over its limit"},
		{"/widget.zip", endless, "over its limit"},
	} {
		host.handle(served.path, served.handler)
		s.installFromCatalog(p.id).wantRefusal(http.StatusBadGateway, served.cause)
		host.publish(editionOf(p))
	}
	if after := s.allDecided(); after != before || askedElsewhere.Load() {
		t.Errorf("another origin was asked: %t; the state went from %s to %s", askedElsewhere.Load(), before, after)
	}

	s.installFromCatalog(p.id).wantStatus(http.StatusCreated)
	s.wantVersions(p.id, "approved", running.hash(), p.hash())
}

func TestOlderIndexIsRefusedEvenAfterARestart(t *testing.T) {
	t.Parallel()
	old := newPackage("acme.notes").signedBy("acme")
	s, host := serveCatalog(t, old)
	s.apiKey().call("GET", "/api/catalog", "").wantStatus(http.StatusOK)
	newer := editionOf(old.revised("mended").signedBy("acme"))
	newer.index["generated"] = catalogDate.Add(time.Second)
	host.publish(newer)
	s.apiKey().call("GET", "/api/catalog", "").wantStatus(http.StatusOK)

	host.publish(editionOf(old))
	for range 2 {
		s.apiKey().call("GET", "/api/catalog", "").wantRefusal(http.StatusConflict, "has been seen")
		s.installFromCatalog(old.id).wantRefusal(http.StatusConflict, "has been seen")
		s.restart()
	}
	host.publish(newer)
	s.installFromCatalog(old.id).wantStatus(http.StatusCreated).wantNotInBody(old.hash())
}
