package store_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/internal/store"
)

func TestALocationIsReadAsPeopleWriteIt(t *testing.T) {
	relative, err := filepath.Abs("data/widgets.db")
	must(t, err)
	for text, want := range map[string]string{
		"postgres://app:hunter2@db.test/widgets":                     "postgres://db.test:5432/widgets",
		"\ufeffPostgreSQL://app@db.test:1/widgets?password=x\r\n":    "postgres://db.test:1/widgets",
		"postgres://app:hunter2%40%2F@[::1]:2/widgets?sslmode=allow": "postgres://[::1]:2/widgets",
		"data/widgets.db": relative,
	} {
		if got, err := store.ParseLocation(text); err != nil || got.String() != want {
			t.Errorf("%q is %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestAMistakenLocationIsRefusedWithoutItsPassword(t *testing.T) {
	for _, text := range []string{
		"", "postgres://", "mysql://app:hunter2@db.test/widgets", "host=db.test password=hunter2", "postgres:/app:hunter2@db.test", "app:hunter2@db.test/widgets",
		"postgres://app:1/hunter2@db.test/widgets", "postgres://app:1?hunter2@db.test", "postgres://app:%hunter2@db.test", "sqlite:widgets.db", ":memory:",
		"postgres://app:hunter2@db.test?sslmode=none", "postgres://db.test?password=hunter2&port=x", "hunter2" + strings.Repeat("a", 5000),
	} {
		if got, err := store.ParseLocation(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q is %s, %v", text, got, err)
		}
	}
}

func FuzzNoPasswordIsShown(f *testing.F) {
	for _, seed := range []string{"", "/", "1/", "@", "#", "?a=", "%", " "} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		location, err := store.ParseLocation("postgres://app:" + before + "hunter2" + after + "@db.test/widgets")
		if shown := fmt.Sprint(location, err); strings.Contains(shown, "hunter2") && !strings.Contains(before+after, "hunter2") {
			t.Fatalf("it is shown as %s", shown)
		}
	})
}

func TestOnlyAPasswordInTheClearIsNoticed(t *testing.T) {
	for text, want := range map[string]bool{
		"postgres://app:hunter2@db.test": true, "postgres://db.test?password=hunter2": true,
		"postgres://app:{env.PASSWORD}@db.test": false, "postgres://app@db.test:5432/widgets": false, "{env.URL}": false,
	} {
		if store.HasPassword(text) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}
