package sandbox

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/policy"
	"github.com/caddywidgets/caddy-widgets/web"
)

const maxProductBytes = 128

// Shim is the Safe Content Frame page, which is the same on every origin.
type Shim struct {
	Policy *policy.Policy
	Body   *filecache.Body
}

// NewShim returns the shim for origins under domain.
func NewShim(domain string, settings policy.Settings) (*Shim, error) {
	// A signed document carries the runtime inline.
	p, err := policy.NewShim(settings, web.Shim, web.Runtime)
	if err != nil {
		return nil, err
	}
	body, err := filecache.NewBody("shim.html", ShimPage(domain), nil)
	return &Shim{Policy: p, Body: body}, err
}

// ShimPage returns the shim's HTML.
func ShimPage(domain string) []byte { return page(web.Shim, map[string]any{"domain": domain}) }

// IsShimPath reports whether an escaped path is /<product>/shim.html.
func IsShimPath(path string) bool {
	product, ok := strings.CutSuffix(path, "/shim.html")
	product, rooted := strings.CutPrefix(product, "/")
	return ok && rooted && product != "" && len(product) <= maxProductBytes &&
		strings.Trim(product, "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

// Check refuses a query that names no listed parent. The page then holds its
// real parent to the one that is named.
func (s *Shim) Check(rawQuery string) *Refusal {
	parent, err := parameter(rawQuery, "origin")
	switch {
	case err != nil:
		return &Refusal{Status: http.StatusBadRequest, Reason: fmt.Sprintf("The shim's address is malformed: %v. End it with ?origin=<parent origin>.", err)}
	case parent == "":
		return &Refusal{Status: http.StatusBadRequest, Reason: "The shim's address names no parent. End it with ?origin=<parent origin>."}
	case !s.Policy.AdmitsParent(parent):
		return &Refusal{Status: http.StatusForbidden, Reason: fmt.Sprintf("The origin %.200q may not use this shim. Add it to frame_ancestors in shim.", parent)}
	}
	return nil
}
