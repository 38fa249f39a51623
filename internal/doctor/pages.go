package doctor

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/internal/sandbox"
	"github.com/caddywidgets/caddy-widgets/policy"
)

const (
	maxBodyBytes = 64 << 10
	passAlong    = "have any proxy or CDN in front of Caddy, and any header directive, leave the response as it is"
)

type answer struct {
	status int
	header http.Header
	body   string
}

func (d Doctor) get(ctx context.Context, address string) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return answer{}, err
	}
	// A transport by itself follows no redirect.
	transport := http.Transport{DialContext: d.Dial, TLSClientConfig: &tls.Config{RootCAs: d.Roots}, DisableKeepAlives: true}
	res, err := transport.RoundTrip(req)
	if err != nil {
		return answer{}, err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(io.LimitReader(res.Body, maxBodyBytes))
	return answer{res.StatusCode, res.Header, string(body)}, err
}

func (d Doctor) checkPages(ctx context.Context, shim, proxy string) []Finding {
	findings := []Finding{
		d.checkPage(ctx, "shim", shim, "/doctor/shim.html?origin="+url.QueryEscape(d.Host.String())),
		d.checkPage(ctx, "mcp_apps", proxy, sandbox.ProxyPath),
	}
	if findings[0].Status == Skipped && findings[1].Status == Skipped {
		return []Finding{{"headers", Failed, "neither the shim nor the MCP Apps proxy is served",
			fmt.Sprintf("in the site *.%s, give scf_origin the domain %[1]s and a shim or mcp_apps block", d.Domain)}}
	}
	return findings
}

// checkPage checks the page that the block of scf_origin serves.
func (d Doctor) checkPage(ctx context.Context, block, name, target string) Finding {
	failed := func(detail, remedy string) Finding { return Finding{block, Failed, detail, remedy} }
	page, err := d.get(ctx, "https://"+name+target)
	switch {
	case err != nil:
		return failed(fmt.Sprintf("the request failed: %v", err), "look in Caddy's log, and in that of any proxy in front of it")
	case page.status == http.StatusNotFound:
		return Finding{block, Skipped, "it is not served", ""}
	case sandbox.IsPage(page.body) && (page.status == http.StatusForbidden || !d.mayFrame(page.header)):
		return failed(d.Host.String()+" may not frame it", fmt.Sprintf("add %s to frame_ancestors in %s, and to any other policy that is sent", d.Host, block))
	case page.status != http.StatusOK || !sandbox.IsPage(page.body):
		return failed(fmt.Sprintf("something else answers, with status %d", page.status), "let requests reach scf_origin with their Host, and with no sign-in or redirect before it")
	}
	if fault := headerFault(page.header); fault != "" {
		return failed(fault, passAlong)
	}
	// A document could borrow fetch from any other response of its origin.
	if other, err := d.get(ctx, "https://"+name+"/"); err != nil || other.status != http.StatusNotFound || len(sourceLists(other.header, "default-src")) == 0 {
		return failed("the origin's other paths are not a 404 with a policy", "give scf_origin no path matcher, and "+passAlong)
	}
	return Finding{block, Passed, d.Host.String() + " may frame it, and its headers are intact", ""}
}

func headerFault(h http.Header) string {
	connects := sourceLists(h, "connect-src")
	isOpen := func(sources []string) bool { return slices.Contains(sources, "https:") }
	switch {
	case len(connects) == 0:
		return "it has no Content-Security-Policy with connect-src"
	case !slices.ContainsFunc(connects, isOpen) && h.Get("Connection-Allowlist") == "":
		return "it has no Connection-Allowlist, so a document can leave by navigation"
	case h.Get("X-Content-Type-Options") != "nosniff":
		return "it has no X-Content-Type-Options: nosniff"
	case h.Get("Origin-Agent-Cluster") != "?1":
		return "it has no Origin-Agent-Cluster: ?1"
	case h.Get("Set-Cookie") != "":
		return "it sets a cookie, on an origin where untrusted code runs"
	}
	return ""
}

func (d Doctor) mayFrame(h http.Header) bool {
	lists := sourceLists(h, "frame-ancestors")
	admits := func(source string) bool {
		origin, err := policy.ParseOrigin(source)
		return source == "*" || source == d.Host.Scheme+":" || err == nil && origin.Matches(d.Host.String())
	}
	for _, sources := range lists {
		if !slices.ContainsFunc(sources, admits) {
			return false
		}
	}
	return len(lists) > 0 || h.Get("X-Frame-Options") == "" // which frame-ancestors overrides
}

// sourceLists returns a directive's sources in each policy that has it.
func sourceLists(h http.Header, name string) (lists [][]string) {
	for csp := range strings.SplitSeq(strings.Join(h.Values("Content-Security-Policy"), ","), ",") {
		for directive := range strings.SplitSeq(csp, ";") {
			if words := strings.Fields(directive); len(words) > 0 && strings.EqualFold(words[0], name) {
				lists = append(lists, words[1:])
				break
			}
		}
	}
	return lists
}
