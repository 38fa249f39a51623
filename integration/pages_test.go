package integration_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/caddywidgets/caddy-widgets/web"
)

const (
	cspHeader    = "Content-Security-Policy"
	corsHeader   = "Access-Control-Allow-Origin"
	publicCSP    = "connect-src 'self' https: wss: data: blob:"
	noConnectCSP = "connect-src data: blob:"
	defaultCSP   = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; connect-src 'self' data: blob:; " +
		"frame-src 'none'; form-action 'self'; object-src 'none'; sandbox allow-scripts allow-forms allow-same-origin"

	htmlStart = "<!doctype html><html><head>"
)

var (
	runtimeDigest = sha256.Sum256([]byte(web.Runtime))
	runtimeQuery  = "?build=" + base64.RawURLEncoding.EncodeToString(runtimeDigest[:9])
	builtInTag    = `<script src="/rc-runtime.js` + runtimeQuery + `"></script>`
)

// longText is enough for encode to compress, and for a rewriter to stream.
var longText = strings.Repeat("Some words of a page. ", 1000)

// sourcePage is a page as its author wrote it, and servedPage the same one normalized.
func sourcePage(text string) string { return htmlStart + "</head><body>" + text }
func servedPage(text string) string { return htmlStart + builtInTag + "</head><body>" + text }

// block returns a directive with a block of lines.
func block(directive string, lines ...string) string {
	return directive + " {\n" + strings.Join(lines, "\n") + "\n}\n"
}

// fromRoot returns a remote_components that serves dir.
func fromRoot(dir string, lines ...string) string {
	return block("remote_components", append(lines, "root "+dir)...)
}

// wantPolicy checks for one policy, which has part in it.
func (r *response) wantPolicy(part string) *response {
	r.t.Helper()
	if policies := r.Header.Values(cspHeader); len(policies) != 1 || !strings.Contains(policies[0], part) {
		r.errorf("status %d with the policies %q, want one with %q in it", r.StatusCode, policies, part)
	}
	return r.wantHeader("X-Content-Type-Options", "nosniff")
}

// decoded undoes the content coding of the body.
func (r *response) decoded() *response {
	r.t.Helper()
	content, err := io.ReadAll(decoderFor(r.t, r.Header.Get("Content-Encoding"), strings.NewReader(r.body)))
	must(r.t, err)
	r.body = string(content)
	return r
}

func decoderFor(t *testing.T, coding string, src io.Reader) io.Reader {
	t.Helper()
	var err error
	switch coding {
	case "gzip":
		src, err = gzip.NewReader(src)
	case "br":
		src = brotli.NewReader(src)
	case "zstd":
		src, err = zstd.NewReader(src, zstd.WithDecoderConcurrency(1))
	}
	must(t, err)
	return src
}

type flushingEncoder interface {
	io.WriteCloser
	Flush() error
}

func encoderFor(coding string, w io.Writer) flushingEncoder {
	switch coding {
	case "gzip":
		return gzip.NewWriter(w)
	case "deflate":
		return zlib.NewWriter(w)
	case "br":
		return brotli.NewWriterLevel(w, 1)
	}
	encoder, _ := zstd.NewWriter(w) // it fails only for bad options
	return encoder
}

func encoded(coding, text string) string {
	var out bytes.Buffer
	encoder := encoderFor(coding, &out)
	fmt.Fprint(encoder, text)
	_ = encoder.Close()
	return out.String()
}

// answer sets headers, each "Name: value", and writes a body.
func answer(w http.ResponseWriter, status int, body string, headers ...string) {
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		w.Header().Add(name, value)
	}
	w.WriteHeader(status)
	if body != "" {
		fmt.Fprint(w, body)
	}
}

func linkIn(t *testing.T, dir, name, target string) {
	t.Helper()
	must(t, os.Symlink(target, filepath.Join(dir, name)))
}
