package approvals_test

import (
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

func FuzzAVersionIsReadInOneWayAndSafeInAKey(f *testing.F) {
	f.Add("acme.notes", strings.ToUpper(string(v1.Hash)), "aaaaaaaaaaaaaaaa")
	f.Add("-.-", string(v1.Hash), "-"+string(firstKey))
	f.Add("../a.b", "", "ſ")
	f.Fuzz(func(t *testing.T, id, hash, fingerprint string) {
		v, err := approvals.ParseVersion(id, hash, fingerprint)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\n\x1b") || len(err.Error()) > 1200 {
				t.Fatalf("the error is unfit for a log: %q", err)
			}
			return
		}
		undashed := func(text string) string { return strings.ReplaceAll(text, "-", "") }
		again, err := approvals.ParseVersion(string(v.ID), string(v.Hash), string(v.Fingerprint))
		if again != v || err != nil || !strings.EqualFold(string(v.Hash), hash) || !strings.EqualFold(undashed(string(v.Fingerprint)), undashed(fingerprint)) {
			t.Fatalf("it is read as %v, and that as %v, %v", v, again, err)
		}
		if name := string(v.ID) + string(v.Hash); strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-.") != "" || strings.Count(name, ".") != 1 {
			t.Fatalf("%q is unsafe in a key", name)
		}
	})
}
