package widgets

import (
	"strings"
	"testing"
)

func TestAConsoleWithOtherRightsForAKeyIsNoSuccessor(t *testing.T) {
	key := func(publishers ...string) []Credential {
		return []Credential{{Who: "ci", SHA256: strings.Repeat("1", 64), Publishers: publishers}}
	}
	parsed := func(wc *WidgetConsole) *WidgetConsole {
		var err error
		if wc.config, err = wc.parse(); err != nil {
			t.Fatal(err)
		}
		return wc
	}
	old := parsed(&WidgetConsole{APIKeys: key("acme", "globex")})
	for next, want := range map[*WidgetConsole]bool{
		{APIKeys: key("Globex", "acme", "acme")}: true,
		{APIKeys: key("acme")}:                   false,
		{APIKeys: key()}:                         false,
		{HostKeys: key()}:                        false,
	} {
		if got := old.hasSettingsOf(parsed(next)); got != want {
			t.Errorf("API keys %v, host keys %v: got %t", next.APIKeys, next.HostKeys, got)
		}
	}
}
