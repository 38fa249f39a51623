package integration_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"testing"
)

func TestReloadApprovesTightensAndRevokes(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes").signedBy("ours")
	fingerprint := signingKey("ours").fingerprint()
	for name, configs := range map[string]func(s *server, root string) (none, approved, tightened string){
		"Caddyfile": func(s *server, root string) (string, string, string) {
			line := notes.approveLine() + " " + fingerprint
			return s.site(gateBlock(root)), s.site(gateBlock(root, line)), s.site(gateBlock(root, line, "frame_ancestors none"))
		},
		"JSON": func(s *server, root string) (string, string, string) {
			gate := fmt.Sprintf(`{"handler": "widget_approval", "root": %q, "max_staleness": "2m"`, root)
			line := fmt.Sprintf(`, "approve": [{"id": %q, "hash": %q, "fingerprint": %q}]`, notes.id, strings.ToUpper(notes.hash()), strings.ToLower(fingerprint))
			return s.jsonConfig(gate + "}"), s.jsonConfig(gate + line + "}"), s.jsonConfig(gate + line + `, "frame_ancestors": ["none"]}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t)
			none, approved, tightened := configs(s, packageRoot(t, notes))
			s.start(none)
			s.wantState(notes.id, "needs_approval")

			s.reload(approved)
			address := s.addressOf(notes)
			cached := "If-None-Match: " + s.get(address).wantStatus(http.StatusOK).wantBody(notes.files["index.html"]).etag()
			s.reload(approved)
			s.get(address, cached).wantStatus(http.StatusNotModified)

			s.reload(tightened)
			cached = "If-None-Match: " + s.get(address, cached).wantStatus(http.StatusOK).wantInHeader("Content-Security-Policy", "frame-ancestors 'none'").etag()

			s.reload(none)
			s.wantState(notes.id, "needs_approval")
			s.get(address).wantStatus(http.StatusForbidden).wantGateHeaders(gateRefusalPolicy).wantHeader("Cache-Control", "no-cache")
			s.get(address, cached).wantStatus(http.StatusForbidden)
			s.get(address, "If-None-Match: *").wantStatus(http.StatusForbidden)

			s.reload(tightened)
			s.get(address, cached).wantStatus(http.StatusNotModified)
		})
	}
}

// statusOverKeptConnection asks again if the connection breaks, as a browser does.
func statusOverKeptConnection(t *testing.T, transport *http.Transport, url string) (status int, reused bool) {
	t.Helper()
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { reused = info.Reused }}
	req, err := http.NewRequestWithContext(httptrace.WithClientTrace(t.Context(), trace), http.MethodGet, url, nil)
	must(t, err)
	eventually(t, url+" answers", func() bool {
		res, err := transport.RoundTrip(req)
		if err != nil {
			return false
		}
		defer res.Body.Close()
		status = res.StatusCode
		_, err = io.Copy(io.Discard, res.Body)
		return err == nil
	})
	return status, reused
}

func TestRevocationReachesKeptAliveConnections(t *testing.T) {
	t.Parallel()
	notes := newPackage("acme.notes")
	s, root := serveApproved(t, notes)
	approved, url := s.config, "http://"+loopback(s.httpPort)+s.addressOf(notes)
	for _, http2 := range []bool{false, true} {
		transport := &http.Transport{Protocols: new(http.Protocols)}
		transport.Protocols.SetHTTP1(!http2)
		transport.Protocols.SetUnencryptedHTTP2(http2)
		t.Cleanup(transport.CloseIdleConnections)

		s.reload(approved)
		eventually(t, "the widget is served over a kept connection", func() bool {
			status, reused := statusOverKeptConnection(t, transport, url)
			return status == http.StatusOK && reused
		})
		s.reload(s.site(gateBlock(root)))
		if status, _ := statusOverKeptConnection(t, transport, url); status != http.StatusForbidden {
			t.Errorf("HTTP/2 %v: status %d after the revocation, want 403", http2, status)
		}
	}
}

func TestRevocationReachesARequestHeldInTheOldConfig(t *testing.T) {
	t.Parallel()
	arrived, proceed := make(chan struct{}, 1), make(chan struct{})
	authorizer := upstream(t, func(_ http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		select {
		case <-proceed:
		case <-r.Context().Done():
		}
	})
	notes := newPackage("acme.notes")
	root := packageRoot(t, notes)
	s := newServer(t)
	site := func(lines ...string) string {
		config := s.site("forward_auth " + authorizer + " {\nuri /\n}\n" + gateBlock(root, lines...))
		return strings.Replace(config, "grace_period 1s", "grace_period 1m", 1)
	}
	s.start(site(notes.approveLine()))
	address := s.addressOf(notes)

	for _, step := range []struct {
		config string
		status int
	}{{site(notes.approveLine()), http.StatusOK}, {site(), http.StatusForbidden}} {
		var res *response
		answered := make(chan error, 1)
		go func() {
			var err error
			res, err = s.client(t).try(http.MethodGet, address, "")
			answered <- err
		}()
		eventually(t, "the request is held", func() bool { return len(arrived) > 0 })
		<-arrived
		s.reload(step.config)
		proceed <- struct{}{}
		must(t, <-answered)
		res.wantStatus(step.status)
	}
}

func TestBadReloadChangesNothing(t *testing.T) {
	t.Parallel()
	notes, draft := newPackage("acme.notes"), newPackage("acme.draft")
	root := packageRoot(t, notes, draft)
	s := serve(t, gateBlock(root, notes.approveLine()))
	address := s.addressOf(notes)
	cached := "If-None-Match: " + s.get(address).etag()

	// Each config would also revoke one widget and approve the other.
	swapped := gateBlock(root, draft.approveLine())
	gate := fmt.Sprintf(`{"handler": "widget_approval", "root": %q, "approve": [{"id": %q, "hash": %q}]`, root, draft.id, draft.hash())
	for _, bad := range []struct{ config, cause string }{
		{s.site(gateBlock(root, draft.approveLine(), "approve acme.notes 1234")), "is not a content hash"},
		{s.site(gateBlock(root+"/acme.notes/app.js", draft.approveLine())), "is a file"},
		{s.site(swapped + gateBlock(t.TempDir(), draft.approveLine())), "different settings"},
		{s.jsonConfig(gate+"}", gate+`, "public": true}`), "different settings"},
		{s.jsonConfig(gate+"}", `{"handler": "no_such_handler"}`), "no_such_handler"},
		{s.jsonConfig(gate + `, "name": "../other"}`), "is not an installation's name"},
		{s.jsonConfig(gate + `, "frame_ancestors": []}`), "frame_ancestors is empty"},
		{s.jsonConfig(gate + `, "max_staleness": "-1s"}`), "max_staleness"},
		{s.jsonConfig(gate + `, "aprove": []}`), "aprove"},
		{s.jsonConfig(strings.Replace(gate, draft.hash(), "1234", 1) + "}"), "is not a content hash"},
	} {
		if refusal := s.tryReload(bad.config); !strings.Contains(refusal, bad.cause) {
			t.Errorf("the refusal is %q, want %q in it", refusal, bad.cause)
		}
		s.get(address, cached).wantStatus(http.StatusNotModified)
		s.wantState(draft.id, "needs_approval")
	}
	s.reload(s.site(swapped + swapped))
	s.get(address, cached).wantStatus(http.StatusForbidden)
	s.wantState(draft.id, "approved")
}
