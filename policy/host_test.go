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
	var vectors []struct{ Network, CSP string } // no CSP means refused
	if err := json.Unmarshal(text, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	for _, v := range vectors {
		h := http.Header{}
		p, err := policy.New(policy.Settings{Network: []string{v.Network}}, policy.Options{})
		if err == nil {
			p.Apply(h)
		}
		// A <meta> cannot sandbox; the element uses the frame's attribute.
		if got, _, _ := strings.Cut(h.Get("Content-Security-Policy"), "; sandbox "); got != v.CSP {
			t.Errorf("network %q: got %q, %v; want %q", v.Network, got, err, v.CSP)
		}
	}
}
