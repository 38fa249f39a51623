package rewrite

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// Limits on a page that an upstream sends compressed.
const (
	MaxDecoded = 256 << 20
	maxCodings = 2
	maxWindow  = 8 << 20 // as in browsers (RFC 9659)
)

var errTooLarge = errors.New("it expands to over 256 MiB; have the upstream send it uncompressed")

// decode undoes the content codings of body. Call release even after an error.
func decode(body io.Reader, codings []string) (decoded io.Reader, release func(), err error) {
	var closers []io.Closer
	release = func() {
		for _, closer := range closers {
			_ = closer.Close()
		}
	}
	if len(codings) == 0 {
		return body, release, nil
	}
	if len(codings) > maxCodings {
		return nil, release, fmt.Errorf("the upstream's page is compressed %d times over; have it compress once", len(codings))
	}
	buffered := bufio.NewReader(body)
	if _, err := buffered.Peek(1); errors.Is(err, io.EOF) {
		return buffered, release, nil // such as a redirect with no body
	}
	decoded = buffered
	for _, coding := range slices.Backward(codings) {
		decoder, err := newDecoder(decoded, coding)
		if err != nil {
			return nil, release, undecodable(coding, err)
		}
		closers = append(closers, decoder)
		decoded = &limitedDecoder{decoder, coding, MaxDecoded}
	}
	return decoded, release, nil
}

func newDecoder(src io.Reader, coding string) (io.ReadCloser, error) {
	switch strings.ToLower(coding) {
	case "gzip", "x-gzip":
		return gzip.NewReader(src)
	case "deflate":
		return zlib.NewReader(src)
	case "br":
		return io.NopCloser(brotli.NewReader(src)), nil
	case "zstd":
		// With more than one worker it would read from another goroutine.
		decoder, err := zstd.NewReader(src, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, errors.New("the coding is unknown; have the upstream send gzip, deflate, br, zstd or none")
}

func undecodable(coding string, err error) error {
	return fmt.Errorf("cannot decode the upstream's page from %.40q: %w", coding, err)
}

type limitedDecoder struct {
	src    io.Reader
	coding string
	left   int
}

func (d *limitedDecoder) Read(p []byte) (int, error) {
	n, err := d.src.Read(p)
	d.left -= n
	if d.left < 0 {
		return 0, undecodable(d.coding, errTooLarge)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // only a bare EOF is a clean end
		err = undecodable(d.coding, err)
	}
	return n, err
}
