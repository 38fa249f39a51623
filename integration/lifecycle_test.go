package integration_test

import (
	"net/http"
	"strings"
	"testing"
)

func TestConfigLastsThroughReloadKillAndRestart(t *testing.T) {
	t.Parallel()
	s := serve(t, "remote_components\nrespond first")
	s.overEachProtocol(t, func(_ *testing.T, c client) { c.get("/").wantStatus(http.StatusOK).wantBody("first") })

	s.reload(s.jsonConfig(`{"handler": "remote_components"}`, `{"handler": "static_response", "body": "second"}`))
	s.get("/").wantBody("second")
	if refusal := s.tryReload(s.jsonConfig(`{"handler": "remote_components", "network": ["*"]}`)); !strings.Contains(refusal, `"*"`) {
		t.Errorf("the refusal is %q, want it to name the entry", refusal)
	}
	s.kill()
	s.restart()
	s.get("/").wantBody("second")

	other := s.peer()
	other.start(other.site("remote_components\nrespond other"))
	other.get("/").wantBody("other")
	other.mustRun("validate", "--config", s.configFile(s.config))
	s.get("/").wantBody("second")
}
