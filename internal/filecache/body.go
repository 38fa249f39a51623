package filecache

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"mime"
	"path"
	"strconv"
	"strings"

	"github.com/caddywidgets/caddy-widgets/normalize"
)

// Body is the content of a response. It never changes.
type Body struct {
	// ContentType follows from the file's name and, for a page, its encoding.
	ContentType string

	bytes   []byte
	length  string
	digest  [sha256.Size]byte
	tag     string
	codings []string // those worth offering, best first
}

// NewBody prepares the content of the named file. A page is normalized if there is a runtime.
func NewBody(name string, content []byte, runtime *normalize.Runtime) (*Body, error) {
	contentType := TypeOf(name)
	if IsPage(name) {
		page, charset, err := preparePage(content, runtime)
		if err != nil {
			return nil, err
		}
		if content = page; charset != "" {
			contentType += "; charset=" + charset
		}
	}
	body := &Body{
		ContentType: contentType,
		bytes:       content,
		length:      strconv.Itoa(len(content)),
		digest:      sha256.Sum256(content),
		codings:     codingsFor(contentType, len(content)),
	}
	body.tag = base64.RawURLEncoding.EncodeToString(body.digest[:15])
	return body, nil
}

func preparePage(content []byte, runtime *normalize.Runtime) (page []byte, charset string, err error) {
	if runtime != nil {
		return normalize.Bytes(content, normalize.Options{Runtime: *runtime})
	}
	// The page goes out as it is. One that would be converted declares its own encoding.
	if opened, err := normalize.Open(bytes.NewReader(content), normalize.Options{}); err == nil && opened.Verbatim {
		charset = opened.Charset
	}
	return content, charset, nil
}

// IsPage reports whether the named file is HTML.
func IsPage(name string) bool {
	extension := path.Ext(name)
	return strings.EqualFold(extension, ".html") || strings.EqualFold(extension, ".htm")
}

// TypeOf returns the Content-Type of the named file.
func TypeOf(name string) string {
	extension := strings.ToLower(path.Ext(name))
	if known, ok := webTypes[extension]; ok {
		return known
	}
	if known := mime.TypeByExtension(extension); known != "" {
		return known
	}
	return "application/octet-stream"
}

// webTypes must not depend on the system's table: under nosniff, a wrong type
// breaks the page.
var webTypes = map[string]string{
	".cjs":         "text/javascript; charset=utf-8",
	".css":         "text/css; charset=utf-8",
	".htm":         "text/html",
	".html":        "text/html",
	".js":          "text/javascript; charset=utf-8",
	".json":        "application/json",
	".map":         "application/json",
	".md":          "text/markdown; charset=utf-8",
	".mjs":         "text/javascript; charset=utf-8",
	".otf":         "font/otf",
	".svg":         "image/svg+xml",
	".ttf":         "font/ttf",
	".wasm":        "application/wasm",
	".webmanifest": "application/manifest+json",
	".woff":        "font/woff",
	".woff2":       "font/woff2",
}
