package docs_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/internal/console"
)

func admits(operation *openapi3.Operation, scheme string) bool {
	return slices.ContainsFunc(*operation.Security, func(one openapi3.SecurityRequirement) bool { return one[scheme] != nil })
}

var routeInManual = regexp.MustCompile("(?m)^\\| `(\\w+ /api/.*?)` \\| (.*?) \\|")

func TestDocsListEachRouteAndWhoMayCallIt(t *testing.T) {
	t.Parallel()
	who := func(apiKey, hostKey bool) string {
		return map[[2]bool]string{
			{false, false}: "Approver", {true, false}: "Approver, API key", {false, true}: "Approver, host key", {true, true}: "All",
		}[[2]bool{apiKey, hostKey}]
	}
	served, described, listed := map[string]string{}, map[string]string{}, map[string]string{}
	for _, route := range console.Routes() {
		served[route.Method+" "+route.Path] = who(slices.Contains(route.Roles, console.APIKey), slices.Contains(route.Roles, console.HostKey))
	}
	description, err := openapi3.NewLoader().LoadFromFile("openapi.yaml")
	must(t, err)
	for path, item := range description.Paths.Map() {
		for method, operation := range item.Operations() {
			if admits(operation, "approver") || strings.HasPrefix(path, "/api/") {
				described[method+" "+path] = who(admits(operation, "apiKey"), admits(operation, "hostKey"))
			}
		}
	}
	page, err := os.ReadFile("../docs/console.md")
	must(t, err)
	for _, row := range routeInManual.FindAllStringSubmatch(string(page), -1) {
		listed[row[1]] = row[2]
	}
	if diff := cmp.Diff(served, described); diff != "" {
		t.Errorf("openapi.yaml (-served +described):\n%s", diff)
	}
	if diff := cmp.Diff(served, listed); diff != "" {
		t.Errorf("console.md (-served +listed):\n%s", diff)
	}
}
