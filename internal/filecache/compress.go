package filecache

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/semaphore"
)

const (
	codings            = 3
	minCompressedBytes = 256

	// A request waits while its file is compressed. Brotli packs best, but
	// beyond this size only its weak levels are quick enough.
	maxBrotliBytes = 512 << 10
)

// encodings are the codings in which a body is offered, best first.
type encodings struct {
	names    [codings]string
	encoders [codings]*sync.Pool // their tables cost more to make than a small file does to compress
}

var (
	smallFileEncodings = &encodings{[...]string{"br", "zstd", "gzip"}, [...]*sync.Pool{brotliAt(5), usualZstd, usualGzip}}
	largeFileEncodings = &encodings{[...]string{"zstd", "gzip", "br"}, [...]*sync.Pool{usualZstd, usualGzip, quickBrotli}}

	// fastEncodings is for a body that is sent once and not kept.
	fastEncodings = &encodings{largeFileEncodings.names, [...]*sync.Pool{zstdAt(zstd.SpeedFastest), gzipAt(gzip.BestSpeed), quickBrotli}}

	usualZstd, usualGzip, quickBrotli = zstdAt(zstd.SpeedDefault), gzipAt(gzip.DefaultCompression), brotliAt(1)
)

func encodingsFor(contentType string, size int) *encodings {
	switch {
	case size < minCompressedBytes || !IsCompressible(contentType):
		return nil
	case size <= maxBrotliBytes:
		return smallFileEncodings
	default:
		return largeFileEncodings
	}
}

type encoder interface {
	io.WriteCloser
	Reset(io.Writer)
}

func brotliAt(level int) *sync.Pool {
	return &sync.Pool{New: func() any { return brotli.NewWriterLevel(nil, level) }}
}

func gzipAt(level int) *sync.Pool {
	return &sync.Pool{New: func() any {
		e, _ := gzip.NewWriterLevel(nil, level) // the level is valid
		return e
	}}
}

func zstdAt(level zstd.EncoderLevel) *sync.Pool {
	return &sync.Pool{New: func() any {
		// Browsers refuse a window over 8 MiB (RFC 9659). These options cannot fail.
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2<<20))
		return e
	}}
}

// compressors bound how many encoders are at work: more than one a core would finish
// no sooner, and each takes megabytes. Small files do not wait behind large ones.
type compressors struct{ small, large *semaphore.Weighted }

func newCompressors() compressors {
	cores := int64(runtime.GOMAXPROCS(0))
	return compressors{semaphore.NewWeighted(cores), semaphore.NewWeighted(cores)}
}

// compressedForm returns the body in the coding at a place in its encodings. Of all who ask, one compresses it.
func (b *Body) compressedForm(place int, c compressors) (_ *form, isNew bool, err error) {
	lazy := &b.compressed[place]
	if lazy.made.Load() {
		return &lazy.form, false, nil
	}
	lazy.making.Lock()
	defer lazy.making.Unlock()
	if lazy.made.Load() {
		return &lazy.form, false, nil
	}

	packed, err := c.compress(b.plain.bytes, b.encodings.encoders[place])
	if err != nil {
		return nil, false, err
	}
	lazy.form = newForm(packed)
	lazy.made.Store(true)
	return &lazy.form, true, nil
}

func (c compressors) compress(content []byte, encoders *sync.Pool) ([]byte, error) {
	slots := c.small
	if len(content) > maxBrotliBytes {
		slots = c.large
	}
	// Others may be waiting for the result, so the end of one request does not stop this.
	if err := slots.Acquire(context.Background(), 1); err != nil {
		return nil, err
	}
	defer slots.Release(1)
	e := encoders.Get().(encoder)
	defer encoders.Put(e)

	out := bytes.NewBuffer(make([]byte, 0, len(content)/2+64))
	e.Reset(out)
	_, err := e.Write(content)
	err = errors.Join(err, e.Close())
	return bytes.Clone(out.Bytes()), err
}
