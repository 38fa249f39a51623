package policy_test

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/policy"
)

// The policy that <remote-component> writes is tested with the same vectors.
func TestAgreesWithTheHostElement(t *testing.T) {
	text, err := os.ReadFile("testdata/host-vectors.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []struct{ Network, Resources, CSP string } // no CSP means refused
	if err := json.Unmarshal(text, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	for _, v := range vectors {
		h := http.Header{}
		settings := policy.Settings{Network: []string{v.Network}}
		if v.Resources != "" {
			settings.Resources = []string{v.Resources}
		}
		p, err := policy.New(settings, policy.Options{})
		if err == nil {
			p.Apply(h)
		}
		// A <meta> cannot sandbox; the element uses the frame's attribute.
		if got, _, _ := strings.Cut(h.Get("Content-Security-Policy"), "; sandbox "); got != v.CSP {
			t.Errorf("network %q, resources %q: got %q, %v; want %q", v.Network, v.Resources, got, err, v.CSP)
		}
	}
}
