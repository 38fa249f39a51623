package rewrite

import (
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Use is what a client will do with HTML. Only a document is normalized: a
// fragment that a page fetches must reach it as it was written.
type Use struct {
	// Document says that the HTML will be shown as a page.
	Document bool

	// Navigates says that the client shows the response itself. A host that
	// fetches a page would act on its Link header in the host's own document.
	Navigates bool

	vary string // the request headers that told
}

// navigationAccept starts the Accept header of a navigation (Fetch, "document Accept header value").
const navigationAccept = "text/html,application/xhtml+xml,application/xml"

// UseOf tells from a request's headers what its client will do with HTML.
func UseOf(r *http.Request) Use {
	if isNavigation(r) {
		return Use{Document: true, Navigates: true, vary: "Sec-Fetch-Dest, Upgrade-Insecure-Requests"}
	}
	if len(r.Header["Sec-Fetch-Dest"]) > 0 {
		return Use{Document: isFromHost(r), vary: "Sec-Fetch-Dest, Upgrade-Insecure-Requests, Accept, Origin"}
	}
	// Browsers send no Sec-Fetch headers over plain http. Other clients, such as curl, get the document.
	isBrowser := len(r.Header["Referer"]) > 0 || strings.HasPrefix(r.UserAgent(), "Mozilla/")
	navigates := !isBrowser || strings.HasPrefix(r.Header.Get("Accept"), navigationAccept)
	return Use{
		Document:  navigates || isFromHost(r),
		Navigates: navigates && len(r.Header["Origin"]) == 0,
		vary:      "Sec-Fetch-Dest, Upgrade-Insecure-Requests, Accept, Origin, Referer, User-Agent",
	}
}

func isNavigation(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Dest") {
	case "document", "iframe", "frame", "fencedframe", "embed", "object":
		return true
	case "", "empty": // on plain http, or passed on by a service worker
		return len(r.Header["Upgrade-Insecure-Requests"]) > 0
	}
	return false
}

// isFromHost reports a page of another origin that fetches a document, to show
// or to inspect it. The origin null is an opaque page that fetches its own files.
func isFromHost(r *http.Request) bool {
	_, host, hasOrigin := strings.Cut(r.Header.Get("Origin"), "://")
	isRead := r.Method == http.MethodGet || r.Method == http.MethodHead
	return hasOrigin && isRead && !strings.EqualFold(host, r.Host) && strings.HasPrefix(r.Header.Get("Accept"), "text/html")
}

// Shows reports whether HTML that comes with the headers h is shown as a page.
func (u Use) Shows(h http.Header) bool {
	return u.Document && !isAttachment(h)
}

// AddVary keeps a cache from giving the HTML to a client that has another use for it.
func (u Use) AddVary(h http.Header) {
	if !slices.Contains(h["Vary"], u.vary) {
		h["Vary"] = append(slices.Clip(h["Vary"]), u.vary)
	}
}

// isAttachment counts an unknown disposition as a download (RFC 6266 §4.2).
func isAttachment(h http.Header) bool {
	kind, _, _ := strings.Cut(h.Get("Content-Disposition"), ";")
	kind = strings.TrimSpace(kind)
	return httpguts.ValidHeaderFieldName(kind) && !strings.EqualFold(kind, "inline")
}
