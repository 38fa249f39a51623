// Package rewrite normalizes the HTML that another handler writes, as a stream,
// and lets every other response pass untouched.
package rewrite

import (
	"errors"
	"io"
	"net/http"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/normalize"
	"github.com/caddywidgets/caddy-widgets/policy"
)

// Options say how to rewrite one response.
type Options struct {
	Runtime normalize.Runtime

	// Version stands for the runtime and the policy in ETags. It has only
	// letters, digits, hyphens, underscores and dots.
	Version string

	// Whole asks for the whole page, after [ErrNeedsWhole].
	Whole bool
}

// ErrNeedsWhole reports an answer that cannot be rewritten without the page
// itself, such as a range of it. Nothing was sent: ask again with [Options.Whole].
var ErrNeedsWhole = errors.New("the whole page is needed")

// MayNeedWhole reports whether r could end in [ErrNeedsWhole].
func MayNeedWhole(r *http.Request) bool {
	return r.Method == http.MethodHead ||
		r.Method == http.MethodGet && (len(r.Header["Range"]) > 0 || len(r.Header["If-None-Match"]) > 0)
}

// PageError reports a page that cannot be rewritten.
type PageError struct {
	Err error

	// Sent says that the response has begun, so it can only be aborted.
	Sent bool

	// Proxied says that the page came from another server.
	Proxied bool
}

func (e *PageError) Error() string { return e.Err.Error() }
func (e *PageError) Unwrap() error { return e.Err }

type mode int

const (
	undecided  mode = iota // no final status yet
	sniffing               // no Content-Type, so the first bytes decide
	opening                // a page, of which nothing is written yet
	rewriting              // writes go through the pump
	passing                // writes go straight on
	discarding             // see ErrNeedsWhole
	failed                 // see PageError
)

// Writer is the http.ResponseWriter of the handler that is wrapped.
type Writer struct {
	out     http.ResponseWriter
	header  http.Header // out's, which is several calls away
	opts    Options
	request request
	before  []field // the response's headers before the handler ran

	mayRetry      bool
	confirmedPage bool

	mode   mode
	status int
	sent   bool
	source source
	pump   *pump
	start  []byte // of the page, not yet sent
	err    error
}

// NewWriter returns a writer for the response to r.
func NewWriter(w http.ResponseWriter, r *http.Request, opts Options) *Writer {
	return &Writer{out: w, header: w.Header(), opts: opts, request: request{Request: r, use: UseOf(r)}, mayRetry: !opts.Whole && MayNeedWhole(r)}
}

// Run calls handler, which writes to w, and completes the response.
func (w *Writer) Run(handler func() error) (err error) {
	w.before = make([]field, 0, len(w.Header()))
	for name, values := range w.Header() {
		w.before = append(w.before, field{name, values})
	}
	w.request.edit(w.opts)
	defer func() {
		w.request.restore()
		if w.pump != nil {
			w.pump.stop()
		}
		switch w.mode {
		case failed:
			// The proxy panics when a write fails, and here the failure was ours.
			if cause := recover(); cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // as net/http compares it
				panic(cause)
			}
			err = &PageError{Err: w.err, Sent: w.sent, Proxied: w.proxied()}
		case discarding:
			err = ErrNeedsWhole
		}
		if err != nil && !w.sent && w.mode != undecided && w.mode != passing {
			clear(w.Header())
			for _, f := range w.before {
				w.Header()[f.name] = f.values
			}
		}
	}()

	if err := handler(); err != nil {
		return err
	}
	switch w.mode {
	case sniffing:
		w.pass()
	case opening:
		w.pumpInto(w.rewritePage)
		fallthrough
	case rewriting:
		w.pump.end()
		w.sendStart()
	}
	return nil
}

// Bypass lets the response pass, and gives the request its own headers back.
// It is for a handler that normalizes its pages itself.
func (w *Writer) Bypass() {
	w.request.restore()
	w.mode = passing
}

// ConfirmedPage reports a 304 for a page that was rewritten.
func (w *Writer) ConfirmedPage() bool { return w.confirmedPage }

// Header implements http.ResponseWriter.
func (w *Writer) Header() http.Header { return w.header }

// Unwrap lets http.ResponseController reach the connection, for upgrades and deadlines.
func (w *Writer) Unwrap() http.ResponseWriter { return w.out }

// WriteHeader decides what becomes of the response.
func (w *Writer) WriteHeader(status int) {
	if w.mode == passing || status < http.StatusOK {
		w.out.WriteHeader(status)
		return
	}
	if w.mode != undecided {
		return
	}
	w.status = status
	h := w.Header()
	_, typed := h["Content-Type"]
	switch {
	case w.needsWhole():
		w.mode = discarding
	case status == http.StatusPartialContent && w.mayRetry && len(h["Content-Range"]) == 0 && w.request.use.Shows(h):
		w.pumpInto(w.inspectRanges)
	case status == http.StatusNotModified:
		w.confirmedPage = w.request.markUnchanged(h)
		if w.confirmedPage || !w.request.use.Document { // a 304 has no type, and its Vary replaces the stored one
			w.request.use.AddVary(h)
		}
		w.pass()
	case status == http.StatusNoContent || status == http.StatusResetContent:
		w.pass()
	case !typed && len(h["Content-Encoding"]) == 0 && status != http.StatusPartialContent:
		w.mode = sniffing
	default:
		w.begin()
	}
}

func (w *Writer) needsWhole() bool {
	if !w.mayRetry {
		return false
	}
	switch w.status {
	case http.StatusNotModified:
		// Our policy alone would replace both of those that the browser has stored.
		return w.request.hadOwnPolicy() && !w.hasOwnPolicy()
	case http.StatusPartialContent:
		return w.isPage()
	case http.StatusRequestedRangeNotSatisfiable:
		return w.request.wantsPage
	}
	return w.request.Method == http.MethodHead && w.isPage()
}

// isPage reports a response that the client will show as an HTML document.
func (w *Writer) isPage() bool {
	return policy.IsHTML(w.Header()) && w.request.use.Shows(w.Header())
}

// countBefore returns how many values a header had before the handler ran.
func (w *Writer) countBefore(name string) int {
	for _, f := range w.before {
		if f.name == name {
			return len(f.values)
		}
	}
	return 0
}

func (w *Writer) hasOwnPolicy() bool {
	return len(w.Header()[cspField]) > w.countBefore(cspField)
}

// proxied reports a response from reverse_proxy. Its placeholders would not
// tell, since forward_auth sets them too.
func (w *Writer) proxied() bool {
	return len(w.Header()["Via"]) > w.countBefore("Via")
}

func (w *Writer) begin() {
	h := w.Header()
	if policy.IsHTML(h) {
		w.request.use.AddVary(h)
	}
	if w.isPage() && w.status != http.StatusPartialContent {
		w.mode, w.source = opening, w.readPageHeaders()
		return
	}
	if w.hasOwnPolicy() && obeysPolicy(h) {
		marked{version: w.opts.Version, ownPolicy: true, asset: true}.replaceValidators(h)
	}
	w.pass()
}

// pumpInto has consume read what the handler writes from now on.
func (w *Writer) pumpInto(consume func(io.Reader)) {
	w.mode, w.pump = rewriting, newPump(consume)
}

func (w *Writer) pass() {
	w.mode, w.sent = passing, true
	w.out.WriteHeader(w.status)
}

// Write implements http.ResponseWriter.
func (w *Writer) Write(p []byte) (int, error) {
	if w.mode == undecided {
		w.WriteHeader(http.StatusOK)
	}
	if w.mode == sniffing && len(p) > 0 {
		w.Header().Set("Content-Type", http.DetectContentType(p))
		if policy.IsHTML(w.Header()) {
			w.Header().Set("Content-Type", "text/html") // the charset was a guess
		}
		w.begin()
	}
	rest := p
	if w.mode == opening {
		var edited bool
		if rest, edited = w.editAtOnce(p); !edited {
			w.pumpInto(w.rewritePage)
		}
	}
	if w.mode == rewriting {
		rest = w.pump.feed(p)
	}
	w.sendStart()
	switch w.mode {
	case passing:
		n, err := w.out.Write(rest)
		return len(p) - len(rest) + n, err
	case failed:
		return 0, w.err
	}
	return len(p), nil
}

// ReadFrom keeps io.Copy from making a buffer.
func (w *Writer) ReadFrom(src io.Reader) (int64, error) { return filecache.Copy(w, src) }

// FlushError sends what there is. Headers wait for the beginning of a page,
// which tells its encoding, and of a body that has no type.
func (w *Writer) FlushError() error {
	if w.mode == undecided {
		w.WriteHeader(http.StatusOK)
	}
	if w.mode != passing && !w.sent {
		return nil
	}
	return http.NewResponseController(w.out).Flush()
}
