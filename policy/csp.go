package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

// inlineSources let a page run whatever code it carries. The page is untrusted
// anyway, and none of these reaches a server.
const inlineSources = "'unsafe-inline' 'unsafe-eval' data: blob:"

// directives is a Content-Security-Policy being written.
type directives []string

func (d *directives) add(name string, sources ...[]string) {
	list := slices.Concat(sources...)
	if len(list) == 0 {
		list = []string{"'none'"}
	}
	*d = append(*d, name+" "+strings.Join(list, " "))
}

// addConnections also lets a page fetch its own blobs and data, which reaches no server.
func (d *directives) addConnections(servers ...string) {
	d.add("connect-src", servers, []string{"data:", "blob:"})
}

func (d *directives) addAncestors(ancestors sources) {
	if ancestors.restricted {
		d.add("frame-ancestors", ancestors.list())
	}
}

func (d *directives) String() string { return strings.Join(*d, "; ") }

func pageCSP(r rules, publisher bool, runtime runtimeSources) string {
	closed := r.network.restricted
	loads := slices.Concat([]string{"'self'"}, r.resources.list(), sourceList(runtime.files))
	if r.inlineCode {
		loads = append(loads, inlineSources)
	} else {
		loads = append(loads, runtime.hashes...) // a hash would switch 'unsafe-inline' off
	}

	var csp directives
	switch {
	case closed || publisher:
		csp.add("default-src", loads)
	case !r.inlineCode:
		csp.add("script-src", loads, []string{"https:"})
		csp.add("style-src", loads, []string{"https:"})
	}
	if closed {
		csp.addClosed(r)
	} else {
		csp.addConnections("'self'", "https:", "wss:")
	}
	if closed || r.opaque {
		csp.add("sandbox", sandboxTokens(closed, r.opaque))
	}
	csp.addAncestors(r.ancestors)
	return csp.String()
}

func (d *directives) addClosed(r rules) {
	d.addConnections(r.network.list()...)
	var listed []string
	for _, origin := range r.network.entries {
		if !origin.IsWebSocket() {
			listed = append(listed, origin.String())
		}
	}
	if len(listed) > 0 {
		own := []string{"'self'"}
		if r.inlineCode {
			own = append(own, "data:", "blob:")
		}
		d.add("img-src", own, r.resources.list(), listed)
		d.add("media-src", own, r.resources.list(), listed)
	}
	// Not even 'self': Go answers /%zz before any handler, with no policy, and
	// the page could borrow that frame's fetch.
	d.add("frame-src")
	d.add("form-action", sources{self: r.network.self}.list())
	d.add("object-src")
}

func sandboxTokens(closed, opaque bool) []string {
	tokens := []string{"allow-scripts", "allow-forms"}
	if !opaque {
		tokens = append(tokens, "allow-same-origin")
	}
	if !closed {
		tokens = append(tokens, "allow-popups", "allow-popups-to-escape-sandbox")
	}
	return tokens
}

// runtimeSources are what a policy must allow for the runtime to run.
type runtimeSources struct {
	files  []resource
	hashes []string
}

func parseRuntime(opts Options) (runtimeSources, error) {
	var runtime runtimeSources
	if opts.RuntimeSource != "" {
		runtime.hashes = []string{hashSource(opts.RuntimeSource)}
	}
	if opts.RuntimeURL != "" {
		origin, u, err := ParseURL(opts.RuntimeURL)
		if err != nil {
			return runtime, fmt.Errorf("runtime: %w", err)
		}
		// Browsers drop "." and ".." from a URL before they compare it with a source.
		runtime.files = []resource{{origin, cmp.Or(u.ResolveReference(u).EscapedPath(), "/")}}
	}
	return runtime, nil
}

// hashSource allows one inline script.
func hashSource(script string) string {
	sum := sha256.Sum256([]byte(script))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
