package rewrite

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/caddywidgets/caddy-widgets/normalize"
	"github.com/caddywidgets/caddy-widgets/policy"
)

const cspField = "Content-Security-Policy"

// source is what the headers of a page say about it.
type source struct {
	options normalize.Options
	codings []string
	length  int64 // -1 if unknown
}

func (w *Writer) readPageHeaders() source {
	h := w.Header()
	length, err := strconv.ParseInt(h.Get("Content-Length"), 10, 64)
	if err != nil {
		length = -1
	}
	return source{
		options: normalize.Options{
			Runtime: w.opts.Runtime,
			Nonce:   scriptNonce(h[cspField]),
			Charset: w.declaredCharset(),
			Live:    length < 0,
		},
		codings: slices.DeleteFunc(listItems(h["Content-Encoding"]), func(coding string) bool {
			return strings.EqualFold(coding, "identity")
		}),
		length: length,
	}
}

// editAtOnce starts a page whose first write tells all that normalizing needs,
// as it mostly does. It returns what it has not sent of that write.
func (w *Writer) editAtOnce(first []byte) (unsent []byte, ok bool) {
	if len(w.source.codings) > 0 {
		return first, false
	}
	edit, ok := normalize.Peek(first, int64(len(first)) == w.source.length, w.source.options)
	if !ok {
		return first, false
	}
	w.describePage(edit.Charset, true, len(edit.Prologue)-edit.Replaced)
	w.mode, w.start = passing, edit.Prologue
	unsent = first[edit.Replaced:]
	if w.source.length < 0 { // with no length, encode goes by the first write
		n := min(len(unsent), enoughToStart)
		w.start, unsent = append(w.start, unsent[:n]...), unsent[n:]
	}
	return unsent, true
}

// rewritePage is the reader's side of the pump.
func (w *Writer) rewritePage(body io.Reader) {
	if err := w.copyPage(body); err != nil && !errors.Is(err, errAbandoned) {
		w.mode, w.err = failed, err
	}
}

func (w *Writer) copyPage(body io.Reader) error {
	body, release, err := decode(body, w.source.codings)
	defer release()
	if err != nil {
		return err
	}
	page, err := normalize.Open(body, w.source.options)
	if err != nil {
		return err
	}

	verbatim := page.Verbatim && len(w.source.codings) == 0
	w.describePage(page.Charset, verbatim, page.Growth)
	w.start = page.Start
	if verbatim {
		w.mode = passing
		return nil
	}
	_, err = io.Copy(pageBody{w}, page.Rest)
	return err
}

// describePage replaces the headers that were true only of the source.
func (w *Writer) describePage(charset string, verbatim bool, growth int) {
	h := w.Header()
	for _, outdated := range [...]string{"Content-Length", "Content-Encoding", "Accept-Ranges", "Content-Md5", "Digest", "Content-Digest", "Repr-Digest"} {
		delete(h, outdated)
	}
	if verbatim && w.source.length >= 0 {
		h["Content-Length"] = []string{strconv.FormatInt(w.source.length+int64(growth), 10)}
	}
	h["Content-Type"] = []string{"text/html; charset=" + charset}
	marked{version: w.opts.Version, ownPolicy: w.hasOwnPolicy()}.replaceValidators(h)
	requireRevalidation(h)
}

// inspectRanges is the reader's side of the pump for several ranges, whose type
// only the first part tells (RFC 9110 §14.6).
func (w *Writer) inspectRanges(body io.Reader) {
	var read bytes.Buffer
	_, parameters, _ := mime.ParseMediaType(w.Header().Get("Content-Type"))
	part, err := multipart.NewReader(io.TeeReader(io.LimitReader(body, enoughToStart), &read), parameters["boundary"]).NextRawPart()
	switch {
	case errors.Is(err, errAbandoned):
	case err == nil && policy.IsHTML(http.Header(part.Header)):
		w.mode = discarding
	case read.Len() == 0:
		w.pass()
	default:
		w.mode, w.start = passing, read.Bytes()
	}
}

// enoughToStart is more than Caddy's encode needs to see.
const enoughToStart = 4 << 10

// pageBody adds to the start of the page until the handler's write is used up.
// Caddy's encode compresses nothing if its first write is short.
type pageBody struct{ w *Writer }

func (b pageBody) Write(p []byte) (int, error) {
	w := b.w
	if w.sent {
		return w.out.Write(p)
	}
	w.start = append(w.start, p...)
	if len(w.start) >= enoughToStart {
		w.sendStart()
	}
	return len(p), w.err
}

// sendStart sends the headers and the start of the page, if they are waiting.
func (w *Writer) sendStart() {
	if len(w.start) == 0 || w.mode == failed {
		return
	}
	// A short page may have ended already, with its trailers set.
	trailers := takeTrailers(w.Header())
	w.out.WriteHeader(w.status)
	if _, err := w.out.Write(w.start); err != nil {
		w.mode, w.err = failed, err
	}
	w.start, w.sent = nil, true
	maps.Copy(w.Header(), trailers)
}

func takeTrailers(h http.Header) http.Header {
	var trailers http.Header
	for _, name := range listItems(h["Trailer"]) {
		if name = http.CanonicalHeaderKey(name); h[name] != nil {
			if trailers == nil {
				trailers = http.Header{}
			}
			trailers[name] = h[name]
			delete(h, name)
		}
	}
	return trailers
}

var charsetParameter = regexp.MustCompile(`(?i);\s*charset\s*=\s*["']?([^\s"';,]+)`)

// declaredCharset leaves out the "utf-8" that file_server claims for every
// HTML file, which must not beat the file's own <meta>.
func (w *Writer) declaredCharset() string {
	values := w.Header()["Content-Type"]
	contentType := values[len(values)-1]
	if !strings.Contains(contentType, ";") || contentType == mime.TypeByExtension(".html") && w.countBefore("Content-Type") == 0 && !w.proxied() {
		return ""
	}
	if strings.EqualFold(contentType, "text/html; charset=utf-8") { // as most are
		return "utf-8"
	}
	if match := charsetParameter.FindStringSubmatch(contentType); match != nil {
		return match[1]
	}
	return ""
}

var nonceSource = regexp.MustCompile(`(?i)\s'nonce-([a-z0-9+/_-]+={0,2})'(\s|$)`)

// scriptNonce returns a nonce from the directive that governs <script> (CSP §6.8.3).
func scriptNonce(policies []string) string {
	for _, csp := range listItems(policies) {
		directives := strings.Split(csp, ";")
		for _, name := range []string{"script-src-elem", "script-src", "default-src"} {
			i := slices.IndexFunc(directives, func(directive string) bool {
				words := strings.Fields(directive)
				return len(words) > 0 && strings.EqualFold(words[0], name)
			})
			if i < 0 {
				continue
			}
			if match := nonceSource.FindStringSubmatch(directives[i]); match != nil {
				return match[1]
			}
			break
		}
	}
	return ""
}

// listItems splits a header whose value is a list (RFC 9110 §5.6.1).
func listItems(values []string) []string {
	var items []string
	for _, value := range values {
		for item := range strings.SplitSeq(value, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
	}
	return items
}
