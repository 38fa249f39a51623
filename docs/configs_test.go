package docs_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	_ "github.com/caddyserver/caddy/v2/modules/standard"

	widgets "github.com/caddywidgets/caddy-widgets"
)

var (
	handlerJSON      = regexp.MustCompile(`^\{\s*"handler"`)
	directiveAtStart = regexp.MustCompile(`(?m)^\s*(remote_components|scf_origin|widget_approval|widget_console)( [^ \n]+)? \{$`)
	dnsProvider      = regexp.MustCompile(`(?m)^\s*dns .*$`)
)

// withoutPlugins puts Caddy's own authority in place of a DNS challenge.
func withoutPlugins(caddyfile string) string {
	return dnsProvider.ReplaceAllString(caddyfile, "issuer internal")
}

const asCaddyVariable = "DOCS_TEST_AS_CADDY"

// TestMain lets this program stand in for Caddy, so that each config gets a process of its own.
func TestMain(m *testing.M) {
	if os.Getenv(asCaddyVariable) != "" {
		caddycmd.Main()
		return
	}
	m.Run()
}

// runCaddy runs a command on a config, in an empty home, with the variables and the file that the manual's Caddyfiles read.
func runCaddy(t *testing.T, command, config string) (output string, err error) {
	t.Helper()
	home, name := t.TempDir(), "Caddyfile"
	if json.Valid([]byte(config)) {
		name = "caddy.json"
	}
	must(t, os.WriteFile(filepath.Join(home, name), []byte(config), 0o600))
	must(t, os.WriteFile(filepath.Join(home, "keys.caddy"), []byte("approver me "+strings.Repeat("1", 64)), 0o600))
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, command, "--config", name)
	cmd.Dir = home
	cmd.Env = []string{
		asCaddyVariable + "=1", "HOME=" + home,
		"DATABASE_URL=postgres://caddy@db.example/caddy",
		"ACME_KEY=an-example",
		"REVIEWER_SHA256=" + strings.Repeat("1", 64),
		"OIDC_SECRET=secret",
		"CI_SHA256=" + strings.Repeat("2", 64),
		"HOST_SHA256=" + strings.Repeat("3", 64),
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// configAround makes a config of one handler's JSON.
func configAround(handler string) string {
	const server = `{"listen": ["127.0.0.1:%d"], "routes": [{"handle": [%s]}]}`
	servers := `"site": ` + fmt.Sprintf(server, 8080, handler)
	if strings.Contains(handler, `"widget_console"`) { // a console is valid only with a gate on another origin
		servers += `, "gate": ` + fmt.Sprintf(server, 8081, `{"handler": "widget_approval"}`)
	}
	return `{"apps": {"http": {"servers": {` + servers + `}}}}`
}

func TestDocsHaveOnlyValidConfigs(t *testing.T) {
	t.Parallel()
	for path, page := range readManual(t) {
		for i, block := range page.blocks {
			name := fmt.Sprint(filepath.Base(path), "#", i+1)
			isHandler := block.language == "json" && handlerJSON.MatchString(block.code)
			if block.language != "caddyfile" && !isHandler {
				if directiveAtStart.MatchString(block.code) && !strings.Contains(block.code, "[<matcher>]") {
					t.Errorf("%s is a Caddyfile; mark it as caddyfile, so that it is validated", name)
				}
				continue
			}
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				config := withoutPlugins(block.code)
				if isHandler {
					config = configAround(block.code)
				}
				if output, err := runCaddy(t, "validate", config); err != nil {
					t.Errorf("%v: %s", err, output)
				}
			})
		}
	}
}

var settingsInRefusal = regexp.MustCompile(`use one of ([a-z_, ]+), at `)

func TestDocsNameEachSetting(t *testing.T) {
	t.Parallel()
	reference := readManualPage(t, "../docs/directives.md")
	policySettings := readManualPage(t, "../docs/policy.md").source
	for _, directive := range []string{"remote_components", "scf_origin", "widget_approval", "widget_console"} {
		refusal, _ := runCaddy(t, "adapt", ":8080 {\n"+directive+" {\nno_such_setting\n}\n}\n")
		settings := settingsInRefusal.FindStringSubmatch(refusal)
		i := slices.IndexFunc(reference.blocks, func(b codeBlock) bool { return strings.HasPrefix(b.code, directive+" ") })
		if settings == nil || i < 0 {
			t.Fatalf("%s has no syntax in directives.md, or its refusal lists no settings: %s", directive, refusal)
		}
		syntax := reference.blocks[i].code
		for setting := range strings.SplitSeq(settings[1], ", ") {
			inPolicy := strings.Contains(syntax, "<policy>") && strings.Contains(policySettings, "\n| `"+setting)
			if !inPolicy && !strings.Contains(syntax, "\n\t"+setting) {
				t.Errorf("directives.md lacks %s in %s", setting, directive)
			}
		}
	}
}

func TestDocsListTheModulesOfABuild(t *testing.T) {
	t.Parallel()
	want := "$ ./caddy list-modules --skip-standard\n"
	for _, id := range caddy.Modules() {
		module, err := caddy.GetModule(id)
		must(t, err)
		if strings.HasPrefix(reflect.Indirect(reflect.ValueOf(module.New())).Type().PkgPath(), reflect.TypeFor[widgets.App]().PkgPath()) {
			want += id + "\n"
		}
	}
	if !slices.Contains(readManualPage(t, "../xcaddy.md").code(""), want) {
		t.Errorf("xcaddy.md lacks the block:\n%s", want)
	}
}
