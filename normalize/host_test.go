package normalize_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/caddywidgets/caddy-widgets/normalize"
)

// The normalizer in <remote-component> is tested with the same vectors.
func TestAgreesWithTheHostElement(t *testing.T) {
	text, err := os.ReadFile("testdata/host-vectors.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []struct{ Name, HTML, Want string }
	if err := json.Unmarshal(text, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	for _, v := range vectors {
		got, _, err := normalize.Bytes([]byte(v.HTML), normalize.Options{Runtime: normalize.RuntimeAt("/rc-runtime.js")})
		if err != nil || string(got) != v.Want {
			t.Errorf("%s: got %q, %v; want %q", v.Name, got, err, v.Want)
		}
	}
}
