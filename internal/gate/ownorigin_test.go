package gate

import (
	"regexp"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

var hostLabel = regexp.MustCompile(`^[0-9a-f]{56}$`)

func FuzzOnlyALabelAsItWasIssuedNamesAWidget(f *testing.F) {
	n := startNode(f, storetest.SQLite(f))
	n.OwnOrigin = func(label string) string { return label }
	n.run(f, "page")
	f.Add("u1", "u2", "", uint(0), uint(0))
	f.Add("u1", "u1\x00", "0", uint(31), uint(1))
	f.Add("é", "e\u0301", "g", uint(55), uint(1))
	f.Add("u", "U", "é", uint(31), uint(2))
	f.Fuzz(func(t *testing.T, user, otherUser, inserted string, at, removed uint) {
		labelOf := func(user string) string {
			session, err := n.OpenSession(t.Context(), notes, user)
			must(t, err)
			return session.URL[:len(session.URL)-len("/")]
		}
		label, other := labelOf(user), labelOf(otherUser)
		if id, _ := n.WidgetAt(label); id != notes || !hostLabel.MatchString(label) {
			t.Fatalf("%q names %q", label, id)
		}
		if user == otherUser {
			return
		}
		if label[:userTagDigits] == other[:userTagDigits] || label[userTagDigits:] == other[userTagDigits:] {
			t.Fatalf("%q and %q have a part in common", label, other)
		}
		at %= uint(len(label)) + 1
		edited := label[:at] + inserted + label[at+removed%(uint(len(label))-at+1):]
		for _, forged := range []string{edited, label[:at] + other[at:]} {
			if _, ok := n.WidgetAt(forged); ok && !strings.EqualFold(forged, label) && !strings.EqualFold(forged, other) {
				t.Fatalf("%q was accepted", forged)
			}
		}
	})
}
