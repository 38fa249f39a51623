package catalog

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

const soundIndex = `{"catalogVersion": 1, "generated": "2030-01-01T00:00:00.5Z", "later": 1, "widgets": [{"id": "acme.notes"}]}`

var (
	today       = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	trustedKeys = []ed25519.PublicKey{widget.PublicKey(catalogKey)}
)

func signatureOf(index string, key ed25519.PrivateKey) string {
	return base64.StdEncoding.EncodeToString(ed25519.Sign(key, []byte(index)))
}

func parse(index, signature string) (*Index, error) {
	return ParseIndex([]byte(index), []byte(signature), trustedKeys, today)
}

func wantUntrusted(t *testing.T, index, signature, cause string) {
	t.Helper()
	if got, err := parse(index, signature); got != nil || !errors.Is(err, ErrUntrusted) || !strings.Contains(err.Error(), cause) {
		t.Errorf("%q signed %q: got %v, %v; want %q", index, signature, got, err, cause)
	}
}

func TestIndexIsReadOnlyAsTheBytesThatWereSigned(t *testing.T) {
	signature := signatureOf(soundIndex, catalogKey)
	for _, saved := range []string{signature, "\ufeff" + signature + "\r\n", signature[:76] + "\n" + signature[76:]} {
		if index, err := parse(soundIndex, saved); err != nil || index.Widgets[0].ID != "acme.notes" {
			t.Errorf("%q: got %v, %v", saved, index, err)
		}
	}
	const cause = "not signed by a configured key"
	for _, wrong := range []string{"", signature[:40], signature + "!", signatureOf(soundIndex, publisherKey)} {
		wantUntrusted(t, soundIndex, wrong, cause)
	}
	for _, edited := range []string{soundIndex + "\n", "\ufeff" + soundIndex, strings.Replace(soundIndex, "notes", "votes", 1)} {
		wantUntrusted(t, edited, signature, cause)
	}
}

func TestSignedIndexMustStillBeSound(t *testing.T) {
	for _, edit := range []struct{ old, replacement, cause string }{
		{"}]}", "}]", "malformed"},
		{`"id"`, `"publisherKey": "!", "id"`, "malformed"},
		{`"catalogVersion": 1`, `"catalogVersion": 2`, "catalogVersion 2"},
		{`"generated"`, `"made"`, "no date"},
		{"01T", "03T", "in the future"},
		{"}]", `}, {"id": "acme.notes"}]`, "twice"},
	} {
		index := strings.Replace(soundIndex, edit.old, edit.replacement, 1)
		wantUntrusted(t, index, signatureOf(index, catalogKey), edit.cause)
	}
}

func TestListedPermissionMayBeSpelledAnotherWay(t *testing.T) {
	entry := Entry{Permissions: []widget.Permission{"net:https://API.example.com:443"}}
	if entry.omits("net:https://api.example.com") || !entry.omits("net:https://*.api.example.com") {
		t.Error("permissions are not compared by what they grant")
	}
}

// Parsing a permission allocates, so allocations count how often that is done.
func TestComparingPermissionsParsesEachOnlyOnce(t *testing.T) {
	cost := func(count int) float64 {
		var entry Entry
		for i := range count {
			entry.Permissions = append(entry.Permissions, widget.Permission(fmt.Sprintf("net:https://api%d.example", i)))
		}
		return testing.AllocsPerRun(1, func() { entry.omits(entry.Permissions...) })
	}
	if few, many := cost(20), cost(200); many > 20*few {
		t.Errorf("%.0f allocations for 20, and %.0f for 200", few, many)
	}
}

func FuzzParseIndex(f *testing.F) {
	f.Add(soundIndex, signatureOf(soundIndex, publisherKey))
	f.Add("\ufeff"+soundIndex, "")
	f.Add(`{"catalogVersion": 1, "generated": "2001-01-01T00:00:00Z", "widgets": [null, {"publisherKey": "AA==", "permissions": ["net:"]}]}`, "AA==")
	f.Fuzz(func(t *testing.T, data, forged string) {
		if _, err := ParseIndex([]byte(data), []byte(forged), []ed25519.PublicKey{widget.PublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))}, today); err == nil {
			t.Fatal("an index was read without its key's signature")
		}
		index, err := parse(data, signatureOf(data, catalogKey))
		if err != nil {
			if !errors.Is(err, ErrUntrusted) {
				t.Fatalf("%v is no ErrUntrusted", err)
			}
			return
		}
		ids := map[string]bool{}
		for _, entry := range index.Widgets {
			ids[string(entry.ID)] = true
		}
		if index.CatalogVersion != 1 || index.Generated.IsZero() || index.Generated.Sub(today) > maxClockSkew || len(ids) != len(index.Widgets) {
			t.Errorf("accepted %+v", index)
		}
	})
}
