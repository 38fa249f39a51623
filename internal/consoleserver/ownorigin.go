package consoleserver

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// checkOwnOrigin refuses a server on which one host could reach both the
// console and untrusted pages, which could then act as a signed-in approver.
// Only host matchers tell origins apart; any other matcher may or may not hold.
func checkOwnOrigin(server *caddyhttp.Server) error {
	reachable, anyUntrusted := false, ""
	for _, host := range sampleHosts(server) {
		ctx := context.WithValue(context.Background(), caddy.ReplacerCtxKey, caddy.NewReplacer())
		r := &routeWalk{server: server, request: (&http.Request{Host: host}).WithContext(ctx)}
		r.walkWithErrors(server.Routes, server.Errors)
		if r.console && r.untrusted != "" {
			return errSharedOrigin(server, r.untrusted)
		}
		reachable = reachable || r.console
		anyUntrusted = cmp.Or(r.untrusted, anyUntrusted)
	}
	if !reachable && anyUntrusted != "" { // it stands behind a handler that answers everything
		return errSharedOrigin(server, anyUntrusted)
	}
	return nil
}

// sampleHosts returns a host for each that the config names, one for each
// overlap of two wildcards, and one that it does not name.
func sampleHosts(server *caddyhttp.Server) []string {
	named := map[string]bool{}
	(&routeWalk{server: server, named: named, mayFail: true}).walkWithErrors(server.Routes, server.Errors)

	hosts := []string{"any-other-host.invalid"}
	var wildcards [][]string
	for pattern := range named {
		pattern = strings.ToLower(caddy.NewReplacer().ReplaceAll(pattern, "any"))
		hosts = append(hosts, pattern)
		if strings.Contains(pattern, "*") {
			labels := strings.Split(pattern, ".")
			for _, other := range wildcards {
				if both, ok := overlap(labels, other); ok {
					hosts = append(hosts, both)
				}
			}
			wildcards = append(wildcards, labels)
		}
	}
	for i, host := range hosts {
		hosts[i] = strings.ReplaceAll(host, "*", "any-other-label")
	}
	return hosts
}

// overlap returns the pattern for the hosts that match both a and b.
func overlap(a, b []string) (pattern string, ok bool) {
	if len(a) != len(b) {
		return "", false
	}
	both := slices.Clone(a)
	for i := range a {
		if a[i] == "*" {
			both[i] = b[i]
		} else if b[i] != "*" && b[i] != a[i] {
			return "", false
		}
	}
	return strings.Join(both, "."), true
}

func errSharedOrigin(server *caddyhttp.Server, directive string) error {
	return fmt.Errorf("widget_console shares an origin with %s on %s, so a widget could act as an approver; "+
		"give the console a site block of its own, or put each in a handle block with a host matcher", directive, strings.Join(server.Listen, ", "))
}
