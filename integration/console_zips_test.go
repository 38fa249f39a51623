package integration_test

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"debug/buildinfo"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// peakMemory returns the most bytes that the process has had resident.
func (s *server) peakMemory() int {
	s.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
	must(s.t, err)
	_, field, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	_, err = fmt.Sscan(field, &kilobytes)
	must(s.t, err)
	return kilobytes << 10
}

func caddyDetectsRaces(t *testing.T) bool {
	t.Helper()
	info, err := buildinfo.ReadFile(caddyBinary)
	must(t, err)
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// deflatedGibibyte returns a GiB of zeros, as one compressed MiB repeated.
func deflatedGibibyte() []byte {
	var part bytes.Buffer
	compressor, _ := flate.NewWriter(&part, flate.BestCompression) // writing to memory cannot fail
	_, _ = compressor.Write(make([]byte, 1<<20))
	_ = compressor.Flush()
	const finalBlock = "\x03\x00"
	return append(bytes.Repeat(part.Bytes(), 1<<10), finalBlock...)
}

func TestHostileZipIsRefusedInLittleMemoryAndTouchesNothing(t *testing.T) {
	t.Parallel()
	s := serveConsole(t, "widget_approval")
	p := newPackage("acme.notes")
	address, staged := s.install(p), p.revised("staged")
	entry := func(name string, mode fs.FileMode, content string) func(*zip.Writer) {
		return func(archive *zip.Writer) {
			header := &zip.FileHeader{Name: name}
			header.SetMode(mode)
			file, _ := archive.CreateHeader(header)
			_, _ = io.WriteString(file, content)
		}
	}
	bomb := func(declared uint64) func(*zip.Writer) {
		return func(archive *zip.Writer) {
			data := deflatedGibibyte()
			file, _ := archive.CreateRaw(&zip.FileHeader{Name: "zeros", Method: zip.Deflate, CompressedSize64: uint64(len(data)), UncompressedSize64: declared})
			_, _ = file.Write(data)
		}
	}
	empties := func(count int) func(*zip.Writer) {
		return func(archive *zip.Writer) {
			for n := range count {
				_, _ = archive.CreateRaw(&zip.FileHeader{Name: fmt.Sprint(n)})
			}
		}
	}
	s.apiKey().call("POST", "/api/widgets", staged.zipWith(entry("plain", 0o644, "index.html"))).wantStatus(http.StatusCreated)
	decided, stored, atRest := s.allDecided(), modificationTimes(t, s.widgetStorage()), s.peakMemory()

	for _, hostile := range []struct {
		add    func(*zip.Writer)
		status int
		cause  string
	}{
		{entry("../escape", 0o644, ""), 422, "not a plain path"},
		{entry("a/../../escape", 0o644, ""), 422, "not a plain path"},
		{entry("/escape", 0o644, ""), 422, "not a plain path"},
		{entry(`..\escape`, 0o644, ""), 422, "not a plain path"},
		{entry("link", fs.ModeSymlink, "index.html"), 422, "is a link"},
		{entry("pipe", fs.ModeNamedPipe, ""), 422, "not a regular file"},
		{entry("app.js", 0o644, "another"), 422, "twice"},
		{entry("app.js/inner", 0o644, ""), 422, "twice"},
		{bomb(1 << 30), 413, "over 50 MiB unpacked"},
		{bomb(49 << 20), 422, "zeros"},
		{empties(2000), 413, "more than 2000 files"},
		{empties(100_000), 413, "list of files"},
		{entry("stored", 0o644, strings.Repeat("\x00", 60<<20)), 413, "over 50 MiB unpacked"},
	} {
		// At once, since each upload that is being checked has its own cost.
		body, answers, errs := staged.zipWith(hostile.add), make([]*response, 4), make([]error, 4)
		var senders sync.WaitGroup
		for i := range answers {
			senders.Go(func() { answers[i], errs[i] = s.apiKey().tryCall("POST", "/api/widgets", body) })
		}
		senders.Wait()
		for i, answer := range answers {
			must(t, errs[i])
			answer.wantRefusal(hostile.status, hostile.cause)
		}
	}
	s.uploadZeros(-1).wantRefusal(http.StatusRequestEntityTooLarge, "over 64 MiB")
	s.uploadZeros(1<<30).wantRefusal(http.StatusRequestEntityTooLarge, "over 64 MiB")

	used := s.peakMemory()
	t.Logf("peak memory: %d MB, from %d MB", used/1e6, atRest/1e6)
	if caddyDetectsRaces(t) { // the detector shadows each byte several times over
		used = (used - atRest) / 3
	}
	if used > 200e6 {
		t.Errorf("refusing took %d MB", used/1e6)
	}
	if diff := cmp.Diff(decided, s.allDecided()) + cmp.Diff(stored, modificationTimes(t, s.widgetStorage())); diff != "" {
		t.Errorf("something installed was touched:\n%s", diff)
	}
	s.get(address).wantBody(p.files["index.html"])
}

type endlessZeros struct{}

func (endlessZeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// uploadZeros sends a body that never ends, with a declared length or with -1 none.
func (s *server) uploadZeros(length int64) *response {
	s.t.Helper()
	req, err := http.NewRequestWithContext(s.t.Context(), "POST", "http://"+loopback(s.httpPort)+"/api/widgets", endlessZeros{})
	must(s.t, err)
	req.Host, req.ContentLength = consoleHost, length
	req.Header.Set("Authorization", "Bearer "+ciToken)
	// HTTP/2 delivers an early answer without racing a reset.
	transport := &http.Transport{Protocols: new(http.Protocols), DisableKeepAlives: true}
	transport.Protocols.SetUnencryptedHTTP2(true)
	res, err := (&http.Client{Transport: transport, Timeout: patience}).Do(req)
	must(s.t, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	must(s.t, err)
	return &response{Response: res, body: string(body), t: s.t, asked: fmt.Sprint("an upload of length ", length)}
}
