package filecache

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	smallestCompressed = 256

	// A request waits while its file is compressed. Brotli packs best, but
	// beyond this size only its weak levels are quick enough.
	largestForBrotli = 512 << 10
)

var (
	brotliFirst = []string{"br", "zstd", "gzip"}
	brotliLast  = []string{"zstd", "gzip", "br"}
)

func codingsFor(contentType string, size int) []string {
	kind, _, _ := strings.Cut(contentType, ";")
	compressible := strings.HasPrefix(kind, "text/") || strings.HasSuffix(kind, "json") || strings.HasSuffix(kind, "xml") ||
		slices.Contains([]string{"application/wasm", "font/otf", "font/ttf", "image/bmp", "image/vnd.microsoft.icon"}, kind)
	switch {
	case !compressible || size < smallestCompressed:
		return nil
	case size <= largestForBrotli:
		return brotliFirst
	default:
		return brotliLast
	}
}

type encoder interface {
	io.WriteCloser
	Reset(io.Writer)
}

// An encoder's tables cost more to make than a small file does to compress.
var (
	gzipEncoders        = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	brotliEncoders      = sync.Pool{New: func() any { return brotli.NewWriterLevel(nil, 5) }}
	quickBrotliEncoders = sync.Pool{New: func() any { return brotli.NewWriterLevel(nil, 1) }}
	zstdEncoders        = sync.Pool{New: func() any {
		// Browsers refuse a window over 8 MiB (RFC 9659). These options cannot fail.
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2<<20))
		return e
	}}
)

func (b *Body) compress(coding string) (*Body, error) {
	pool := &gzipEncoders
	switch {
	case coding == "zstd":
		pool = &zstdEncoders
	case coding == "br" && len(b.bytes) <= largestForBrotli:
		pool = &brotliEncoders
	case coding == "br":
		pool = &quickBrotliEncoders
	}
	e := pool.Get().(encoder)
	defer pool.Put(e)

	var out bytes.Buffer
	e.Reset(&out)
	_, err := e.Write(b.bytes)
	if err := errors.Join(err, e.Close()); err != nil {
		return nil, err
	}
	// With a hyphen before the coding, Caddy's encode would strip it from If-None-Match.
	return &Body{bytes: bytes.Clone(out.Bytes()), length: strconv.Itoa(out.Len()), tag: b.tag + "." + coding}, nil
}
