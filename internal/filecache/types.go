package filecache

import (
	"mime"
	"path"
	"strings"
)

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

// IsCompressible reports whether content of a type is worth compressing.
func IsCompressible(contentType string) bool {
	switch kind, _, _ := strings.Cut(contentType, ";"); kind {
	case "application/wasm", "font/otf", "font/ttf", "image/bmp", "image/vnd.microsoft.icon":
		return true
	default:
		return strings.HasPrefix(kind, "text/") || strings.HasSuffix(kind, "json") || strings.HasSuffix(kind, "xml")
	}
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
