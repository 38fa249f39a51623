package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

// adminAPI stands in for a Caddy with one installation, and returns its address.
func adminAPI(t *testing.T, name, answer string) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.URL.Path != "/widgets/"+name {
			http.Error(w, `{"error":"no such installation"}`, http.StatusNotFound)
			return
		}
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func listOf(t *testing.T, widgets ...gate.Widget) string {
	t.Helper()
	data, err := json.Marshal(map[string]any{"widgets": widgets})
	must(t, err)
	return string(data)
}

func TestListShowsWhatRunsWhatWaitsAndWhy(t *testing.T) {
	want := []gate.Widget{
		{ID: "acme.clock", State: "approved", Running: &gate.Version{Version: "1.0.0", Signature: gate.Signature{State: "signed"}, Path: "/acme.clock/h/k/"}},
		{ID: "acme.notes", State: "changed", Error: ".DS_Store was added", Waiting: &gate.Version{Version: "2.0.0", Signature: gate.Signature{State: "unsigned"}}},
	}
	address := adminAPI(t, "default", listOf(t, want...))

	const table = "" +
		"ID          STATE     RUNNING         WAITING           DETAIL\n" +
		"acme.clock  approved  1.0.0 (signed)  -                 /acme.clock/h/k/\n" +
		"acme.notes  changed   -               2.0.0 (unsigned)  .DS_Store was added\n"
	if diff := cmp.Diff(table, succeed(t, "list", "--address", address).stdout); diff != "" {
		t.Error(diff)
	}
	var got widgetList
	must(t, json.Unmarshal([]byte(succeed(t, "list", "--address", address, "--json").stdout), &got))
	if diff := cmp.Diff(want, got.Widgets); diff != "" {
		t.Error(diff)
	}
}

func TestListTakesTheAddressFromAConfig(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "caddy.json", fmt.Sprintf(`{"admin": {"listen": %q}}`, adminAPI(t, "a?b", `{"widgets": []}`)))
	wantText(t, succeed(t, "list", "--config", "caddy.json", "--name", "a?b").stdout, "no widgets")
}

func TestListFailsRatherThanShowingNothing(t *testing.T) {
	fail(t, `no such installation"}; check that Caddy runs there, with a widget_approval named "other"`,
		"list", "--address", adminAPI(t, "default", `{"widgets": []}`), "--name", "other")
	for _, answer := range []string{"", "<html>", "{}", `{"widgets": [`} {
		fail(t, "did not answer with a whole list", "list", "--address", adminAPI(t, "default", answer))
	}
}

func TestListedTextCannotSteerTheTerminal(t *testing.T) {
	address := adminAPI(t, "default", listOf(t, gate.Widget{ID: hostileText, State: "invalid", Error: hostileText}))
	for _, format := range []string{"--json=false", "--json"} {
		output := succeed(t, "list", "--address", address, format).stdout
		wantInert(t, output)
		wantText(t, output, `\u202e`)
	}
}
