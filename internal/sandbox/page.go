// Package sandbox makes the pages of sandbox origins: the Safe Content Frame
// shim and the MCP Apps proxy, which show a document that their parent sends.
//
// Anyone can invent a label, so nothing here is kept per origin or per request.
package sandbox

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/caddywidgets/caddy-widgets/policy"
	"github.com/caddywidgets/caddy-widgets/web"
)

// MaxQueryBytes is the longest query in a page's address.
const MaxQueryBytes = 8 << 10

// Inert is the policy of every response but the two pages.
var Inert = policy.Inert(web.SandboxRefusal)

// page returns a document that runs script. The settings may hold anyone's
// text: encoding/json escapes whatever could end their element.
func page(script string, settings map[string]any) []byte {
	data, _ := json.Marshal(settings) // they are text, flags and lists of text
	return fmt.Appendf(nil, `<!doctype html><html lang="en"><meta charset="utf-8"><title>Sandbox</title><body>`+
		`%s%s</script><script>%s</script>`, settingsTag, data, script)
}

const settingsTag = `<script id="settings" type="application/json">`

// IsPage reports whether a response's body is one of this package's pages.
func IsPage(body string) bool { return strings.Contains(body, settingsTag) }

// Refusal is why a page is not served.
type Refusal struct {
	Status int
	Reason string
	apps   bool
}

// Page returns a document that gives the reason to the host, in the host's protocol.
func (r *Refusal) Page() []byte {
	return page(web.SandboxRefusal, map[string]any{"reason": r.Reason, "apps": r.apps})
}

// Misplaced returns the refusal for a page's path on a host that is none of its origins.
func Misplaced(path, domain string) *Refusal {
	refusal := &Refusal{Status: http.StatusNotFound, apps: path == ProxyPath}
	label := "<50 letters and digits>-h<digits>"
	if refusal.apps {
		label = "<32 hex digits>"
	}
	refusal.Reason = fmt.Sprintf("This host is not a sandbox origin. Use exactly %s.%s, with no other label.", label, domain)
	return refusal
}

// parameter returns the one value of a query's parameter, or "". It refuses any
// query that a browser might read differently.
func parameter(rawQuery, name string) (string, error) {
	if len(rawQuery) > MaxQueryBytes {
		return "", fmt.Errorf("its query is over %d KiB", MaxQueryBytes>>10)
	}
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return "", fmt.Errorf("its query is not URL-encoded (%w)", err)
	}
	if len(query[name]) > 1 {
		return "", fmt.Errorf("it has %s twice", name)
	}
	return query.Get(name), nil
}
