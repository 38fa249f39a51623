package rewrite

import (
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/caddywidgets/caddy-widgets/normalize"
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

// rewritePage returns the reader's side of the pump.
func (w *Writer) rewritePage(src source) func(io.Reader) {
	return func(body io.Reader) {
		if err := w.copyPage(src, body); err != nil && !errors.Is(err, errAbandoned) {
			w.mode, w.err = failed, err
		}
	}
}

func (w *Writer) copyPage(src source, body io.Reader) error {
	body, release, err := decode(body, src.codings)
	defer release()
	if err != nil {
		return err
	}
	page, err := normalize.Open(body, src.options)
	if err != nil {
		return err
	}

	verbatim := page.Verbatim && len(src.codings) == 0
	h := w.Header()
	for _, outdated := range []string{"Content-Length", "Content-Encoding", "Accept-Ranges", "Content-Md5", "Digest", "Content-Digest", "Repr-Digest"} {
		delete(h, outdated)
	}
	if verbatim && src.length >= 0 {
		h.Set("Content-Length", strconv.FormatInt(src.length+int64(page.Growth), 10))
	}
	h.Set("Content-Type", "text/html; charset="+page.Charset)
	markValidators(h, w.opts.Version, w.hasOwnPolicy())
	requireRevalidation(h)

	// A short page may have ended already, with its trailers set.
	trailers := takeTrailers(h)
	w.sent = true
	w.out.WriteHeader(w.status)
	_, err = w.out.Write(page.Start)
	maps.Copy(h, trailers)

	switch {
	case err != nil:
	case verbatim:
		w.mode = passing
	default:
		_, err = io.Copy(w.out, page.Rest)
	}
	return err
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
	if contentType == mime.TypeByExtension(".html") && len(w.before["Content-Type"]) == 0 && !w.opts.Proxied() {
		return ""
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
