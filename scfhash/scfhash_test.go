package scfhash_test

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/caddywidgets/caddy-widgets/scfhash"
)

// TestMain fixes rapid's seed. Pass -rapid.seed=0 for a random one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

const (
	domain = "w.example"
	acme   = "qivthlmhyfekbiqklot42xv4vj"
)

func TestPublisherLabelsNeverChange(t *testing.T) {
	for id, want := range map[string]string{
		"acme":    acme,
		"Acme":    "g4bwzwhzorwtguby5sus7cttvz",
		"münchen": "65obox2vfsfsx5do6szif3tyfs",
	} {
		if got := scfhash.Publisher(id); got != want {
			t.Errorf("Publisher(%q) = %q, want %q", id, got, want)
		}
	}
}

func TestIDsThatLookAlikeGetTheirOwnValidLabels(t *testing.T) {
	owners := map[string]string{}
	for _, id := range []string{"", "a.b", "a-b", "a b", " a.b", "A.B", "a.b.", "\u00fc", "u\u0308", "\xff", "\xfe", strings.Repeat("a", 1000)} {
		label := scfhash.Publisher(id)
		if other, taken := owners[label]; taken || !scfhash.IsPublisher(label) {
			t.Errorf("Publisher(%q) = %q, which is invalid or belongs to %q", id, label, other)
		}
		owners[label] = id
	}
}

func TestOtherShapesAreNotPublishers(t *testing.T) {
	for _, label := range []string{
		"", acme[:25], acme + "a", strings.ToUpper(acme), acme[:25] + "=",
		acme[:12] + "1" + acme[13:], acme[:12] + "8" + acme[13:], acme[:12] + "é" + acme[14:],
		strings.Repeat("a", 32), strings.Repeat("a", 50) + "-h1",
	} {
		if scfhash.IsPublisher(label) {
			t.Errorf("IsPublisher(%q) = true", label)
		}
	}
}

// An empty label means that the host is refused.
var hosts = []struct{ host, label string }{
	{"a.w.example", "a"},
	{"A-h1.W.Example:8443", "a-h1"},
	{"a.w.example:", "a"},
	{"", ""},
	{"w.example", ""},
	{".w.example", ""},
	{"aw.example", ""},
	{"a.b.w.example", ""},
	{"a..w.example", ""},
	{"a.w.example.", ""},
	{"a.w.example.other.test", ""},
	{"a.w.example:https", ""},
	{"a.w.example:1:2", ""},
	{"a.w.example:1@other.test", ""},
	{"[::1]:443", ""},
	{"\u212a.w.example", ""},
	{"*.w.example", ""},
	{"a;b.w.example", ""},
	{"a/b.w.example", ""},
	{"a b.w.example", ""},
	{"a\x00.w.example", ""},
}

func TestOnlyOneLabelUnderTheDomainMatches(t *testing.T) {
	for _, tc := range hosts {
		if label, ok := scfhash.Label(tc.host, domain); label != tc.label || ok != (tc.label != "") {
			t.Errorf("Label(%q) = %q, %t; want %q", tc.host, label, ok, tc.label)
		}
	}
	if label, ok := scfhash.Label("localhost", ""); ok {
		t.Errorf("with no domain, got the label %q", label)
	}
}

func TestAnyPublisherIsFoundFromItsHost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := scfhash.Publisher(rapid.String().Draw(t, "id"))
		host := want + "." + domain + rapid.StringMatching(`(:[0-9]{1,5})?`).Draw(t, "port")
		upper := rapid.IntRange(0, len(host)).Draw(t, "upper")
		host = strings.ToUpper(host[:upper]) + host[upper:]
		if got, ok := scfhash.Label(host, domain); !ok || got != want || !scfhash.IsPublisher(got) {
			t.Fatalf("Label(%q) = %q, %t; want the publisher %q", host, got, ok, want)
		}
	})
}

func FuzzLabel(f *testing.F) {
	f.Add(acme + "." + domain)
	for _, tc := range hosts {
		f.Add(tc.host)
	}
	underDomain := regexp.MustCompile(`^([A-Za-z0-9-]+)\.(?i:w\.example)(:[0-9]*)?$`)
	publisher := regexp.MustCompile(`^[a-z2-7]{26}$`)
	f.Fuzz(func(t *testing.T, host string) {
		var want string
		if match := underDomain.FindStringSubmatch(host); match != nil {
			want = strings.ToLower(match[1])
		}
		if got, ok := scfhash.Label(host, domain); got != want || ok != (want != "") {
			t.Errorf("Label(%q) = %q, %t; want %q", host, got, ok, want)
		}
		label, _, _ := strings.Cut(host, ".")
		if got := scfhash.IsPublisher(label); got != publisher.MatchString(label) {
			t.Errorf("IsPublisher(%q) = %t", label, got)
		}
	})
}
