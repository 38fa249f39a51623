package widgets_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	_ "github.com/caddyserver/caddy/v2/modules/caddyhttp/standard"
	"github.com/google/go-cmp/cmp"

	_ "github.com/caddywidgets/caddy-widgets"
)

var updateGolden = flag.Bool("update", false, "rewrite the JSON files in testdata/caddyfile")

const (
	someHash      = "84a88724bdbd81ca462a5b6d19b1a053c9e87f1c79b4e1d7f761cf9fb01e7af7"
	somePublicKey = "r5O/BEEwzQLhXiCS11Dd4Z4RXhlVhySVBk81mZEqI3k="
)

func adapt(filename, text string) (string, error) {
	config, _, err := caddyconfig.GetAdapter("caddyfile").Adapt([]byte(text), map[string]any{"filename": filename})
	if err != nil {
		return "", err
	}
	var indented bytes.Buffer
	err = json.Indent(&indented, config, "", "\t")
	return indented.String() + "\n", err
}

func mustAdapt(t *testing.T, text string) string {
	t.Helper()
	config, err := adapt("Caddyfile", text)
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, text)
	}
	return config
}

func readText(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func inSite(lines ...string) string { return block("http://a.test", lines...) + "\n" }

func block(opening string, lines ...string) string {
	return opening + " {\n" + strings.Join(lines, "\n") + "\n}"
}

func asWindowsSavesIt(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

func TestCaddyfilesAdaptToGoldenJSON(t *testing.T) {
	paths, _ := filepath.Glob("testdata/caddyfile/*.Caddyfile")
	if len(paths) == 0 {
		t.Fatal("there are no golden files")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, golden := readText(t, path), strings.TrimSuffix(path, ".Caddyfile")+".json"
			if *updateGolden {
				if err := os.WriteFile(golden, []byte(mustAdapt(t, text)), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			for _, saved := range []string{text, asWindowsSavesIt(text)} {
				if diff := cmp.Diff(readText(t, golden), mustAdapt(t, saved)); diff != "" {
					t.Errorf("-want +got (go test -update accepts it):\n%s", diff)
				}
			}
		})
	}
}

// here marks the line that an error has to name.
const here = " # here"

// wantMistake checks the error for text, as saved on any system.
func wantMistake(t *testing.T, text string, parts ...string) {
	t.Helper()
	before, _, _ := strings.Cut(text, here)
	place := fmt.Sprintf(", at Caddyfile:%d", 1+strings.Count(before, "\n"))
	for _, saved := range []string{text, asWindowsSavesIt(text)} {
		_, err := adapt("Caddyfile", saved)
		if err == nil {
			t.Errorf("no error for:\n%s", text)
			return
		}
		message, _, _ := strings.Cut(err.Error(), " import chain")
		lacks := func(part string) bool { return !strings.Contains(message, part) }
		if !strings.HasSuffix(message, place) || strings.Count(message, ", at Caddyfile:") != 1 || slices.ContainsFunc(parts, lacks) {
			t.Errorf("got: %v\nwant %q and only %q, for:\n%s", err, parts, place, text)
			return
		}
	}
}

// mistake is lines in a block, of which the last is wrong.
type mistake struct{ lines, cause, accepted string }

var policyMistakes = []mistake{
	{"network", "wrong number of arguments", "network public|none|<origin>..."},
	{"network nothing", `"nothing" is not an origin`, "public|none"},
	{"network none https://b.test", `"none" cannot be combined`, "<origin>..."},
	{"network public\nnetwork https://b.test", `"public" cannot be combined`, "<origin>..."},
	{"network ,", "network is empty", "<origin>..."},
	{"resources", "wrong number of arguments", "resources <url>..."},
	{"resources none", `"none" is not an origin`, "such as https://cdn.example/"},
	{"resources wss://b.test", "WebSocket", "https://b.test"},
	{"frame_ancestors", "wrong number of arguments", "frame_ancestors any|none|<origin>..."},
	{"frame_ancestors any 'self'", `"any" cannot be combined`, "<origin>..."},
	{"opaque on", "wrong number of arguments", "write opaque"},
	{"opaque\nopaque", "opaque is given twice", "keep one"},
	{"inline_code", "wrong number of arguments", "inline_code on|off"},
	{"inline_code false", `"false" is not understood`, "inline_code on|off"},
	{"inline_code off\ninline_code on", "inline_code is given twice", "keep one"},
	{"unsafe_service_workers off", "wrong number of arguments", "write unsafe_service_workers"},
	{"connect_src none", `"connect_src" is not a subdirective`, "network"},
}

var rootMistakes = []mistake{
	{"root", "wrong number of arguments", "root <dir>"},
	{"root * /srv", "wrong number of arguments", "root <dir>"},
	{`root "{$WIDGETS_TEST_UNSET}"`, "variable that is not set", "root <dir>"},
	{"root /a\nroot /b", "root is given twice", "keep one"},
}

func TestMistakeInABlockNamesLineCauseAndAcceptedForm(t *testing.T) {
	for _, in := range []struct {
		name, before, after string
		mistakes            []mistake
	}{
		{"remote_components", "remote_components {", "}", slices.Concat(policyMistakes, rootMistakes, []mistake{
			{"runtime_base", "wrong number of arguments", "runtime_base <path>"},
			{"runtime_base rc/", `"rc/" is not a plain path`, "/_rc/"},
			{"runtime_base /rc/*", `"/rc/*" is not a plain path`, "/_rc/"},
			{"runtime", "wrong number of arguments", "runtime <url>|inline|off"},
			{"runtime on", `"on" is not understood`, "runtime inline"},
			{"runtime //cdn.test/rc.js", "is not understood", "https://host/path.js"},
			{"runtime javascript:void(0)", "is not understood", "https://host/path.js"},
			{"cache_size 256 MiB", "wrong number of arguments", "cache_size <size>"},
			{"cache_size big", `"big" is not a size`, "256MiB"},
			{"cache_size 0", `"0" is not a size above zero`, "256MiB"},
			{"cache_size -1MiB", "is not a size above zero", "256MiB"},
			{"cache_size 9EiB", "is not a size", "256MiB"},
		})},
		{"scf_origin", "scf_origin {", "domain w.test\n}", slices.Concat(policyMistakes, rootMistakes, []mistake{
			{"domain", "wrong number of arguments", "domain <domain>"},
			{"domain https://w.test", "is not a domain name", "no scheme, port or path"},
			{"domain w.test:8443", "is not a domain name", "no scheme, port or path"},
			{"domain 127.0.0.1", "is not a domain name", "widgets.example"},
			{"publisher", "wrong number of arguments", "publisher <id>"},
			{"publisher acme globex", "wrong number of arguments", "publisher <id>"},
			{"publisher acme\npublisher acme", `"acme" is given twice`, "one block"},
			{"publisher " + strings.Repeat("a", 1025), "publisher's id", "1 to 1024 bytes"},
			{"frame_ancestors https://app.w.test", "is under the domain w.test", "a domain of its own"},
		})},
		{"publisher", "scf_origin {\npublisher acme {", "}\ndomain w.test\n}", slices.Concat(policyMistakes, rootMistakes, []mistake{
			{"domain b.test", `"domain" is not a subdirective`, "root"},
			{"frame_ancestors https://W.test", "is under the domain w.test", "a domain of its own"},
		})},
		{"widget_approval", "widget_approval {", "root /srv\n}", slices.Concat(rootMistakes, []mistake{
			{"name", "wrong number of arguments", "name <name>"},
			{"name Staging", `"Staging" is not an installation's name`, "lower-case"},
			{"name ../other", "is not an installation's name", "letters, digits"},
			{"approve acme.notes", "wrong number of arguments", "approve <id> <hash> [<fingerprint>]"},
			{"approve acme.notes " + someHash + " 5IOA E6YM TXSA 6GMQ", "wrong number of arguments", "[<fingerprint>]"},
			{"approve " + someHash + " acme.notes", "is not a widget id", "<publisher>.<name>"},
			{"approve Acme.notes " + someHash, `"Acme.notes" is not a widget id`, "lower-case"},
			{"approve acme.notes " + someHash[1:], "is not a content hash", "64 hex digits"},
			{"approve acme.notes sha256:" + someHash, "is not a content hash", "caddy widgets hash"},
			{"approve acme.notes " + someHash[:9] + "g" + someHash[10:], "is not a content hash", "64 hex digits"},
			{"approve acme.notes " + someHash + " 5IOA-E6YM", "is not a key fingerprint", "5IOA-E6YM-TXSA-6GMQ"},
			{"approve acme.notes " + someHash + ` ""`, "empty argument", "[<fingerprint>]"},
			{"public off", "wrong number of arguments", "write public"},
			{"origin", "wrong number of arguments", "origin <url>"},
			{"origin w.test", `"w.test" is not understood`, "scheme://host"},
			{"origin https://w.test/?a", "is not understood", "scheme://host"},
			{"origin https://me@w.test", "is not understood", "scheme://host"},
			{"frame_ancestors *", "a bare *", "any|none"},
			{"max_staleness", "wrong number of arguments", "max_staleness <duration>"},
			{"database mysql://db.test/widgets", "database is not understood", "postgres://"},
			{"storage_quota lots", `"lots" is not a size`, "1GiB"},
			{"storage_quota 0", `"0" is not a size`, "1GiB"},
			{"secret acme.notes https://a.test Authorization Bearer key", "wrong number of arguments", `"<value>"`},
			{"secret notes https://a.test X-Key key", "a widget's id", "acme.notes"},
			{"secret acme.notes https://*.a.test X-Key key", "origin is not understood", "no wildcard"},
			{"secret acme.notes https://a.test/v1 X-Key key", "origin is not understood", "or path"},
			{"secret acme.notes http://a.test X-Key key", "unencrypted", "https://"},
			{"secret acme.notes https://a.test X-Key: key", "not one that can be added", "no colon"},
			{"secret acme.notes https://a.test host key", "not one that can be added", "X-Api-Key"},
			{"permission tickets:write Add comments", "wrong number of arguments", `"<words for the prompt>"`},
			{`permission storage "Harmless"`, "is built in", "another name"},
			{`permission net:https://a.test "Harmless"`, "is built in", "another name"},
			{`permission Tickets:Write "Add comments"`, "is not a permission's name", "lower-case"},
			{`permission tickets:write " "`, "needs words", "one line"},
			{"max_staleness 60", `"60" is not a duration`, "1m"},
			{"max_staleness 0", "is under 100ms", "1m"},
			{"max_staleness -1m", "is under 100ms", "1m"},
			{"network public", `"network" is not a subdirective`, "approve"},
		})},
		{"widget_console", "widget_console {\napprover reviewer " + someHash, "}", []mistake{
			{"name Staging", `"Staging" is not an installation's name`, "lower-case"},
			{"approver second", "wrong number of arguments", "approver <who> <sha256 of token>"},
			{"api_key ci " + someHash[1:], "never the token", "64 hex digits"},
			{"api_key ci " + strings.ToUpper(someHash), "the same token as approver reviewer", "give each its own"},
			{fmt.Sprintf("api_key ci %x", sha256.Sum256(nil)), "an empty token", "caddy widgets token"},
			{"api_key " + strings.Repeat("a", 101) + " " + someHash, "a holder's name", "1 to 100"},
			{"host_key app " + someHash, "the same token as approver reviewer", "give each its own"},
			{"approver second " + strings.Repeat("2", 64) + " acme", "only a key can be limited", "leave them out"},
			{"api_key ci " + strings.Repeat("2", 64) + " acme.chart", `"acme.chart" is not a publisher`, "before the dot"},
			{"api_key ci " + strings.Repeat("2", 64) + " acme, globex", `"acme," is not a publisher`, "a word of its own"},
			{"api_key ci " + strings.Repeat("2", 64) + " *", `"*" is not a publisher`, "such as acme"},
			{"api_key ci " + strings.Repeat("2", 64) + ` "{$UNSET_PUBLISHER}"`, "an empty argument", "[<publisher>...]"},
			{"catalog https://c.test/index.json", "wrong number of arguments", "<public key>..."},
			{"catalog c.test/index.json " + somePublicKey, "is not a URL", "https://host"},
			{"catalog https://c.test/index.json 5IOA-E6YM-TXSA-6GMQ", "is not a public key", "caddy widgets keygen"},
		}},
	} {
		t.Run(in.name, func(t *testing.T) {
			mustAdapt(t, inSite(in.before, in.after))
			for _, m := range in.mistakes {
				wantMistake(t, inSite(in.before, m.lines+here, in.after), m.cause, m.accepted)
			}
		})
	}
}

func TestMistakeInTheShapeOfABlockIsRefused(t *testing.T) {
	for _, m := range []mistake{
		{"scf_origin" + here, "needs a domain", "domain widgets.example"},
		{"widget_approval /w/*" + here, "starts with its id", "handle_path /w/*"},
		{"widget_console {\noidc {\nissuer http://login.test" + here + "\n}\n}", "unencrypted", "https://"},
		{"widget_console {\noidc {\nissuer https://login.test/.well-known/openid-configuration" + here + "\n}\n}", "more than the provider's URL", "leave out"},
		{"widget_console {\noidc {\nemails a@b.test, c@b.test" + here + "\n}\n}", `"a@b.test," is not an e-mail address`, "a word of its own"},
		{"widget_console {\noidc {\nemails *@b.test" + here + "\n}\n}", "is not an e-mail address", "use groups"},
		{"widget_console {\noidc {\ngroups a, b" + here + "\n}\n}", "ends in a comma", "a word of its own"},
		{"widget_console" + here, "admits nobody", "caddy widgets token"},
		{"remote_components {\nnetwork https://b.test {" + here + "\nhttps://c.test\n}\n}", "network takes no block", "<origin>..."},
		{"remote_components {\nroot }" + here, "closing brace", "line of its own"},
		{"remote_components {\nopaque }" + here, "closing brace", "line of its own"},
		{"remote_components {\n} network none" + here, "closing brace", "line of its own"},
		// Caddy's dispenser would give the lines that follow to acme alone.
		{"scf_origin {\ndomain w.test\npublisher acme {\nroot /a\n} opaque" + here + "\nnetwork none\n}", "closing brace", "line of its own"},
	} {
		wantMistake(t, inSite(m.lines), m.cause, m.accepted)
	}
	wantMistake(t, block("", block("on_demand_tls", "permission scf_origin w.test"+here)), "has no settings")
}

func TestFolderAsFirstArgumentIsRefused(t *testing.T) {
	for directive, needed := range map[string]string{"remote_components": "opaque", "scf_origin": "domain w.test", "widget_approval": "root /srv"} {
		for _, matcher := range []string{"*", "/acme.*", "/page.html"} {
			mustAdapt(t, inSite(block(directive+" "+matcher, needed)))
		}
		for _, folder := range []string{"/srv/widgets", "/srv/widgets/", `"/srv/my widgets"`, "/", "./widgets", "widgets", `C:\widgets`, "* /srv/widgets"} {
			wantMistake(t, inSite(directive+" "+folder+here), "for a folder write root", "inside its block")
			wantMistake(t, inSite(directive+" "+folder+" {"+here, needed, "}"), "for a folder write root", "inside its block")
		}
	}
}

func TestOriginsAreAcceptedAsPeopleTypeThemOrRefusedByName(t *testing.T) {
	for _, setting := range []string{"network", "resources", "frame_ancestors"} {
		for _, typed := range []string{
			"HTTPS://B.Test", "https://b.test/", "https://b.test:443", "https://münchen.test", "https://*.b.test:8443",
			"https://b.test, https://c.test", "https://b.test,https://c.test", `"https://b.test, https://c.test"`,
		} {
			config := mustAdapt(t, inSite(block("remote_components", setting+" "+typed)))
			if got, want := strings.Count(config, "://"), strings.Count(typed, "://"); got != want {
				t.Errorf("%s %s: %d of %d origins are in %s", setting, typed, got, want, config)
			}
		}
		for _, typed := range []string{
			"*", "b.test", "https:", "https://b.test/app", "https://b.test?a", "ftp://b.test", "https://b.test:0", "https://me@b.test",
			"https://b.test;", "https://b.test; script-src *", "https://b.test\tc", "https://b*.test", "'unsafe-inline'",
		} {
			remedy := "scheme://host[:port]"
			if setting == "resources" {
				typed, remedy = strings.Replace(typed, "/app", "/app/*", 1), "such as https://cdn.example/"
			}
			wantMistake(t, inSite(block("remote_components", setting+` https://c.test "`+typed+`"`+here)),
				fmt.Sprintf("%q is not an origin", typed), remedy)
		}
	}
}

func TestSnippetsReadAsIfWrittenInPlace(t *testing.T) {
	snippets := block("(approved)", "approve {args[0]} "+someHash) + "\n" +
		block("(gate)", block("widget_approval", "import approved acme.notes", "root /srv", "import approved acme.clock")) + "\n"
	written := block("widget_approval", "approve acme.notes "+someHash, "root /srv", "approve acme.clock "+someHash)
	want := mustAdapt(t, inSite(written)+block("http://b.test", written))
	if diff := cmp.Diff(want, mustAdapt(t, snippets+inSite("import gate")+block("http://b.test", "import gate"))); diff != "" {
		t.Errorf("-in place +with snippets:\n%s", diff)
	}
	mustAdapt(t, block("(short)", "publisher {args[0]} {", "}")+"\n"+inSite(block("scf_origin", "domain w.test", "import short a", "import short b")))
	wantMistake(t, block("(closed)", "opaque", "network nothing"+here)+"\n"+inSite(block("remote_components", "import closed")), `"nothing"`)
}

func TestImportedFileIsNamedInErrorsAndNeverServed(t *testing.T) {
	dir := t.TempDir()
	imported := filepath.Join(dir, "policy.caddy")
	adaptWith := func(lines string) (string, error) {
		if err := os.WriteFile(imported, []byte(asWindowsSavesIt(lines)), 0o600); err != nil {
			t.Fatal(err)
		}
		return adapt(filepath.Join(dir, "Caddyfile"), inSite(block("remote_components", "root .", "import policy.caddy")))
	}
	if config, err := adaptWith("opaque\nnetwork none\n"); err != nil || !strings.Contains(config, imported) {
		t.Errorf("got %s, %v; want %s among the hidden files", config, err, imported)
	}
	if _, err := adaptWith("opaque\nnetwork nothing\n"); err == nil || !strings.Contains(err.Error(), imported+":2 ") {
		t.Errorf("got %v, want an error at %s:2", err, imported)
	}
}

func TestBlocksWithOneNameNeedTheSameSettings(t *testing.T) {
	notes, clock := "approve acme.notes "+someHash, "approve acme.clock "+someHash
	first := inSite(block("widget_approval", "root /srv", notes, clock))
	second := func(lines ...string) string {
		return first + block("http://b.test", block("widget_approval", append(lines, "root /srv")...)+here)
	}
	mustAdapt(t, second(clock, "approve acme.notes "+strings.ToUpper(someHash), "name default", "max_staleness 60s"))
	mustAdapt(t, second(notes, "name other"))
	wantMistake(t, second(notes), `the name "default" different settings`, "another name")
	for _, extra := range []string{"public", "origin https://w.test", "frame_ancestors none", "max_staleness 2m", "database other.db", "storage_quota 1MB"} {
		wantMistake(t, second(notes, clock, extra), `the name "default" different settings`, "another name")
	}
}

func TestDirectivesRunInASafeOrderHoweverTheyAreWritten(t *testing.T) {
	lines := []string{
		"root * /srv", block("scf_origin", "domain w.test"), "header A b", "rewrite /a /b", "encode", "remote_components",
		block("widget_approval", "root /srv"), "intercept", "templates", block("handle", "abort"), "reverse_proxy a.test", "file_server",
	}
	want := []string{
		"subroute", "vars", "scf_origin", "headers", "rewrite", "encode", "remote_components",
		"widget_approval", "intercept", "templates", "subroute", "static_response", "reverse_proxy", "file_server",
	}
	for range 2 {
		if diff := cmp.Diff(want, handlersIn(t, mustAdapt(t, inSite(lines...)))); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
		slices.Reverse(lines)
	}
}

func handlersIn(t *testing.T, config string) (names []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(`"handler": "(\w+)"`).FindAllStringSubmatch(config, -1) {
		names = append(names, match[1])
	}
	return names
}

func FuzzDirectiveAdaptsOrNamesALine(f *testing.F) {
	directives := []string{"remote_components", "scf_origin", "widget_approval", "widget_console"}
	for which, seeds := range [][]string{
		{"", "/srv", "/a/* {\nroot /srv\nruntime https://b.test/rc.js?v=1\nruntime_base /rc/\ncache_size 1MiB\ninline_code off\n}"},
		{"{\ndomain *.w.test\npublisher acme {\nnetwork https://b.test, wss://münchen.test:1\nopaque\n}\nframe_ancestors 'self'\n}"},
		{"* {\nname a\nroot /srv\napprove a.b " + someHash + " 5IOA-E6YM-TXSA-6GMQ\npublic\norigin https://*.w.test/a\nmax_staleness 1d\n}"},
		{"{\nname a\napprover reviewer " + someHash + "\ncatalog https://c.test/index.json " + somePublicKey + "\n}"},
	} {
		for _, seed := range seeds {
			f.Add(uint8(which), seed)
		}
	}
	// These would read files and variables, or name a matcher, which Caddy resolves.
	beyondOurGrammar := regexp.MustCompile("import|\\{\\$|^[\\s\\pZ\\x{85}\"`]*(@|<<)")
	f.Fuzz(func(t *testing.T, which uint8, rest string) {
		directive := directives[int(which)%len(directives)]
		if beyondOurGrammar.MatchString(strings.ReplaceAll(rest, "\r", "")) {
			t.Skip()
		}
		text := inSite(directive + " " + rest)
		sites, err := caddyfile.Parse("Caddyfile", []byte(text))
		if err != nil || len(sites) != 1 || len(sites[0].Segments) != 1 {
			t.Skip()
		}
		config, err := adapt("Caddyfile", text)
		if err != nil && !strings.Contains(err.Error(), "Caddyfile:") {
			t.Errorf("the error names no line: %v", err)
		} else if err == nil && !slices.Contains(handlersIn(t, config), directive) {
			t.Errorf("%s is not in %s", directive, config)
		}
	})
}

func TestMistakeInASandboxBlockNamesLineAndRemedy(t *testing.T) {
	const hosts = "\nframe_ancestors https://app.test\n"
	for lines, want := range map[string]string{
		"shim" + here:                                                "write frame_ancestors https://app.example",
		"mcp_apps {" + here + "\nallow_eval\n}":                      "write frame_ancestors https://app.example",
		"shim {" + here + "\nframe_ancestors none\n}":                "neither none nor self",
		"mcp_apps {" + here + hosts + "frame_ancestors self\n}":      "neither none nor self",
		"shim {" + here + hosts + "opaque\n}":                        "remove opaque",
		"shim {" + here + hosts + "unsafe_service_workers\n}":        "remove unsafe_service_workers",
		"mcp_apps {" + here + hosts + "network self\n}":              "does not take self",
		"shim https://app.test" + here:                               "write shim { ... }",
		"shim {" + hosts + "}\nshim" + here:                          "given twice",
		"shim {\nframe_ancestors *" + here + "\n}":                   "a bare *",
		"shim {\nframe_ancestors https://app.w.test" + here + "\n}":  "is under the domain",
		"mcp_apps {\nframe_ancestors https://w.test" + here + "\n}":  "is under the domain",
		"mcp_apps {" + hosts + "network a.test" + here + "\n}":       "is not an origin",
		"mcp_apps {" + hosts + "resources https://a" + here + "\n}":  "allow_eval, frame_ancestors, network",
		"mcp_apps {" + hosts + "allow_eval no" + here + "\n}":        "write allow_eval on|off",
		"mcp_apps {" + hosts + "report_violations on" + here + "\n}": "write report_violations",
	} {
		wantMistake(t, inSite(block("scf_origin", lines, "domain w.test")), want)
	}
}
