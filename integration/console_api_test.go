package integration_test

import (
	"net/http"
	"testing"
)

func TestUploadRunsOnlyOnceApproved(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, "widget_approval")
	p := newPackage("acme.notes").signedBy("acme")
	s.get(s.install(p)).wantStatus(http.StatusOK).wantBody(p.files["index.html"])
}
