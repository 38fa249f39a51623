package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// server is a contender that runs in a process and a folder of its own.
type server struct {
	url          string
	host         string // if it is not the usual one
	want, coding string
	stop         func()
}

func start(ctx context.Context, o options, c contender, page string) (_ *server, err error) {
	dir, err := os.MkdirTemp("", "caddy-widgets-bench-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			os.RemoveAll(dir)
		}
	}()
	if err := os.MkdirAll(filepath.Join(dir, pageFolder), 0o750); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, pageFolder, "index.html"), []byte(page), 0o600); err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	command, err := c.command(o, dir, port)
	if err != nil {
		return nil, err
	}

	var output bytes.Buffer
	process := pinned(ctx, o.serverCPU, command...)
	process.Dir, process.Stderr = dir, &output
	process.Env = append(os.Environ(), "XDG_DATA_HOME="+dir, "XDG_CONFIG_HOME="+dir)
	if err := process.Start(); err != nil {
		return nil, err
	}
	s := &server{url: fmt.Sprintf("http://127.0.0.1:%d%s", port, c.path), host: c.host, want: c.body(page), coding: c.coding}
	s.stop = func() {
		_ = process.Process.Kill() // it may have ended by itself
		_ = process.Wait()
		os.RemoveAll(dir)
	}
	if err := s.await(ctx); err != nil {
		s.stop()
		return nil, fmt.Errorf("%w\n%s", err, &output)
	}
	return s, nil
}

func (s *server) hostname() string { return cmp.Or(s.host, host) }

func pinned(ctx context.Context, cpu string, command ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "taskset", append([]string{"--cpu-list", cpu}, command...)...)
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

func (s *server) await(ctx context.Context) error {
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if _, err := s.verify(ctx); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

// verify asks as wrk will, and returns the size of the body on the wire. After
// a redirect the address that answered is kept, so that no redirect is timed.
func (s *server) verify(ctx context.Context) (sent int, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return 0, err
	}
	req.Host, req.Close = s.hostname(), true
	req.Header.Set("Accept-Encoding", "gzip")
	res, err := (&http.Client{Timeout: 10 * time.Second}).Do(req)
	if err != nil {
		return 0, err
	}
	defer res.Body.Close()
	s.url = res.Request.URL.String()

	if coding := res.Header.Get("Content-Encoding"); res.StatusCode != http.StatusOK || coding != s.coding {
		return 0, fmt.Errorf("status %d in coding %q, want 200 in %q", res.StatusCode, coding, s.coding)
	}
	body, err := io.ReadAll(res.Body)
	if sent = len(body); err == nil && s.coding == "gzip" {
		body, err = gunzip(body)
	}
	if err == nil && string(body) != s.want {
		err = fmt.Errorf("the body is %.200q (%d bytes), want %.200q (%d bytes)", body, len(body), s.want, len(s.want))
	}
	return sent, err
}

func gunzip(packed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}
