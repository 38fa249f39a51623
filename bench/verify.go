package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/caddywidgets/caddy-widgets/bench/internal/rig"
)

// target is a request, and the body that must answer it.
type target struct{ path, want string }

// get follows no redirect, and decodes nothing.
func (s *server) get(t target, etag string) (*http.Response, []byte, error) {
	req, err := http.NewRequestWithContext(s.ctx, http.MethodGet, s.scheme()+"://"+s.address+t.path, nil)
	if err != nil {
		return nil, nil, err
	}
	req.Host, req.Header = hostOf(0), rig.BrowserHeader(s.file.destination())
	if etag != "" {
		req.Header.Set("If-None-Match", etag)
	}
	res, err := s.client.RoundTrip(req)
	if err != nil {
		return nil, nil, err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	return res, body, err
}

func (s *server) redirectOf(path string) (string, error) {
	res, body, err := s.get(target{path: path}, "") //nolint:bodyclose // get does
	if err != nil {
		return "", err
	}
	if res.StatusCode != http.StatusFound {
		return "", fmt.Errorf("%s: status %d, %s", path, res.StatusCode, body)
	}
	return res.Header.Get("Location"), nil
}

// verify asks as h2load will. It returns the size of the body on the wire and, if
// the trial revalidates, the ETag that gets a 304.
func (s *server) verify(t target) (sent int, etag string, err error) {
	res, body, err := s.get(t, "") //nolint:bodyclose // get does
	if err != nil {
		return 0, "", err
	}
	coding := res.Header.Get("Content-Encoding")
	if res.StatusCode != http.StatusOK || (coding != "") != s.compresses || (res.ProtoMajor == 1) != s.http1 {
		return 0, "", fmt.Errorf("%s: did not expect status %d in coding %q over %s", t.path, res.StatusCode, coding, res.Proto)
	}
	if text, err := decode(body, coding); err != nil || string(text) != t.want {
		return 0, "", fmt.Errorf("%s: the body is %.200q (%d bytes, %v), want %.200q (%d bytes)", t.path, text, len(text), err, t.want, len(t.want)) //nolint:errorlint // it may be nil
	}
	if !s.revalidates {
		return len(body), "", nil
	}

	etag = res.Header.Get("Etag")
	if res, _, err = s.get(t, etag); err == nil && res.StatusCode != http.StatusNotModified { //nolint:bodyclose // get does
		err = fmt.Errorf("%s: status %d for %q, want 304", t.path, res.StatusCode, etag)
	}
	return 0, etag, err
}

var zstdDecoder, _ = zstd.NewReader(nil) // it fails only on bad options

func decode(body []byte, coding string) ([]byte, error) {
	switch coding {
	case "gzip":
		reader, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(reader)
	case "br":
		return io.ReadAll(brotli.NewReader(bytes.NewReader(body)))
	case "zstd":
		return zstdDecoder.DecodeAll(body, nil)
	}
	return body, nil
}
