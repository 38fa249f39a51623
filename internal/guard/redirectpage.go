package guard

import (
	"net/http"
	"slices"
	"strconv"
)

// sendRedirectPage answers in place of a redirect that the browser would not
// hold to a closed policy, and reports whether it did. See policy.Policy.RedirectPage.
func (x *Exchange) sendRedirectPage(status int) bool {
	h := x.Header()
	location := h.Get("Location")
	if location == "" {
		return false
	}
	x.enforceAnnounced()
	policies := slices.Concat(x.inherited, x.policies)
	var page []byte
	for i := 0; i < len(policies) && page == nil; i++ {
		page = policies[i].RedirectPage(x.request, status, location)
	}
	if page == nil {
		if len(policies) > 0 {
			h.Add("Vary", "Sec-Fetch-Mode, Sec-Fetch-Site") // or a browser would follow its stored copy in a page's navigation
		}
		return false
	}
	// These describe the body that is being replaced.
	for _, name := range []string{"Location", "Content-Encoding", "Content-Disposition", "Content-Security-Policy", "Etag", "Trailer"} {
		h.Del(name)
	}
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Length", strconv.Itoa(len(page)))
	h.Set("Cache-Control", "no-store")
	x.WriteHeader(http.StatusOK)
	_, _ = x.Write(page) // a client that has left is no error of ours
	x.replacedBody = true
	return true
}
