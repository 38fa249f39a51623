// Package integration_test drives real Caddy processes.
//
// It tests the binary that $CADDY names, or else builds one. A binary built
// with -race fails any test during which it reports a race.
package integration_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

// patience is how long to wait for something that should happen at once.
const patience = 30 * time.Second

var caddyBinary string

func TestMain(m *testing.M) {
	if err := runWithBinary(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithBinary(m *testing.M) (err error) {
	defer storetest.Stop()
	if given := os.Getenv("CADDY"); given != "" {
		caddyBinary, err = filepath.Abs(given)
		if err == nil {
			m.Run()
		}
		return err
	}
	dir, err := os.MkdirTemp("", "caddy-widgets-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	caddyBinary = filepath.Join(dir, "caddy")
	if out, err := exec.Command("go", "build", "-o", caddyBinary, "../cmd/caddy").CombinedOutput(); err != nil {
		return fmt.Errorf("building Caddy: %w\n%s", err, out)
	}
	m.Run()
	return nil
}

// server is a Caddy process with ports and folders of its own. It is stopped
// when the test ends, and its log is shown if the test failed.
type server struct {
	t *testing.T

	httpPort, httpsPort, adminPort int

	dir      string   // the working directory, which holds the config file
	dataHome string   // XDG_DATA_HOME; Caddy's storage is its folder "caddy"
	env      []string // more variables, as NAME=value
	flags    []string // more for caddy run
	binary   string   // if it is not the usual one

	config  string // the last that was loaded
	process *exec.Cmd
	exited  chan struct{}
	output  syncBuffer
}

// serve starts a server with one site, which answers for every host.
func serve(t *testing.T, directives string) *server {
	t.Helper()
	s := newServer(t)
	s.start(s.site(directives))
	return s
}

// newServer returns a server that is not yet started.
func newServer(t *testing.T) *server {
	t.Helper()
	s := &server{
		t:        t,
		httpPort: reservePort(t), httpsPort: reservePort(t), adminPort: reservePort(t),
		dir: t.TempDir(), dataHome: t.TempDir(),
	}
	t.Cleanup(func() {
		s.stop()
		for _, sign := range []string{"DATA RACE", "panic serving", "panic: ", "fatal error: "} {
			if strings.Contains(s.log(), sign) {
				t.Errorf("Caddy printed %q", sign)
			}
		}
		if t.Failed() {
			t.Logf("Caddy's log:\n%s", s.log())
		}
	})
	return s
}

// peer returns another server on the same storage. It is not yet started.
func (s *server) peer() *server {
	s.t.Helper()
	other := newServer(s.t)
	other.dataHome = s.dataHome
	return other
}

// reservePort returns a loopback port that only Caddy can listen on until the
// test ends. A bound socket keeps the kernel from giving the port to anyone
// else, and Caddy binds beside it with SO_REUSEPORT.
func reservePort(t *testing.T) int {
	t.Helper()
	syscall.ForkLock.RLock()
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	unix.CloseOnExec(socket)
	syscall.ForkLock.RUnlock()
	must(t, err)
	t.Cleanup(func() { _ = unix.Close(socket) })
	must(t, unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	must(t, unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1))
	address, err := unix.Getsockname(socket)
	must(t, err)
	return address.(*unix.SockaddrInet4).Port
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// site returns a Caddyfile with one site, which answers for every host.
func (s *server) site(directives string) string {
	return s.caddyfile("", "http:// {\n"+directives+"\n}")
}

// caddyfile returns a Caddyfile with more global options. Its sites need no
// ports: http://a.test and https://a.test are on the server's own.
func (s *server) caddyfile(options, sites string) string {
	return fmt.Sprintf(`{
	admin %s
	http_port %d
	https_port %d
	default_bind 127.0.0.1
	local_certs
	skip_install_trust
	grace_period 1s
	servers {
		protocols h1 h2 h2c
	}
	%s
}
%s
`, loopback(s.adminPort), s.httpPort, s.httpsPort, options, sites)
}

// jsonConfig returns a config with one route, whose handlers are JSON objects.
func (s *server) jsonConfig(handlers ...string) string {
	return fmt.Sprintf(`{"admin": {"listen": %q}, "apps": {"http": {"servers": {"test": {
		"listen": [%q], "protocols": ["h1", "h2", "h2c"], "automatic_https": {"disable": true},
		"routes": [{"handle": [%s]}]}}}}}`, loopback(s.adminPort), loopback(s.httpPort), strings.Join(handlers, ","))
}

// configFile writes a Caddyfile or a JSON config, and returns its path.
func (s *server) configFile(config string) string {
	s.t.Helper()
	name := "Caddyfile"
	if json.Valid([]byte(config)) {
		name = "caddy.json"
	}
	writeFiles(s.t, s.dir, files{name: config})
	return filepath.Join(s.dir, name)
}

// start runs Caddy with a Caddyfile or a JSON config, and waits until it serves.
func (s *server) start(config string) {
	s.t.Helper()
	s.startWith(s.configFile(config))
	s.config = config
}

// startWith is start for a config file that is written already.
func (s *server) startWith(configFile string) {
	s.t.Helper()
	const ready = "serving initial configuration"
	before := s.logged(ready)
	s.launch(configFile)
	eventually(s.t, "Caddy serves", func() bool {
		select {
		case <-s.exited:
			s.t.Fatal("Caddy did not start")
		default:
		}
		return s.logged(ready) > before
	})
}

// launch is startWith without the wait.
func (s *server) launch(configFile string) {
	s.t.Helper()
	s.spawn(append([]string{"run", "--config", configFile}, s.flags...)...)
}

// spawn starts caddy <args> as the server's process.
func (s *server) spawn(args ...string) {
	s.t.Helper()
	process, exited := s.command(context.Background(), args...), make(chan struct{})
	process.Stdout, process.Stderr = &s.output, &s.output
	must(s.t, process.Start())
	s.process, s.exited = process, exited
	go func() {
		_ = process.Wait() // the log tells why
		close(exited)
	}()
}

// stop ends the process as a service manager would.
func (s *server) stop() { s.end(syscall.SIGTERM) }

// kill ends the process with no warning.
func (s *server) kill() { s.end(syscall.SIGKILL) }

func (s *server) end(signal os.Signal) {
	if s.process == nil {
		return
	}
	_ = s.process.Process.Signal(signal) // it may have ended by itself
	select {
	case <-s.exited:
	case <-time.After(patience):
		s.t.Error("Caddy did not stop")
		_ = s.process.Process.Kill()
		<-s.exited
	}
	s.process = nil
}

// restart stops the process if it runs, and starts it with the last config that it loaded.
func (s *server) restart() {
	s.t.Helper()
	s.stop()
	s.start(s.config)
}

// reload loads a Caddyfile or a JSON config, and fails the test if it is refused.
func (s *server) reload(config string) {
	s.t.Helper()
	if refusal := s.tryReload(config); refusal != "" {
		s.t.Fatalf("the reload failed: %s", refusal)
	}
}

// tryReload loads a config through the admin API, even if it is unchanged. It
// returns Caddy's error, or "".
func (s *server) tryReload(config string) (refusal string) {
	s.t.Helper()
	contentType := "text/caddyfile"
	if json.Valid([]byte(config)) {
		contentType = "application/json"
	}
	// The last attempt's listener may still take the connection, and then reset it.
	var res *response
	eventually(s.t, "the admin endpoint answers", func() bool {
		var err error
		res, err = client{t: s.t, address: loopback(s.adminPort)}.try(http.MethodPost, "/load", config, "Content-Type: "+contentType, "Cache-Control: must-revalidate")
		return err == nil
	})

	// Each attempt replaces the admin listener, and the old one closes in the background.
	eventually(s.t, "the old admin endpoint stops", func() bool {
		return s.logged("stopped previous server") >= s.logged("admin endpoint started")-s.logged("serving initial configuration")
	})

	// An adapter's warnings may come first, and then the status is 200 even for an error.
	for values := json.NewDecoder(strings.NewReader(res.body)); values.More(); {
		var value any
		must(s.t, values.Decode(&value))
		if object, ok := value.(map[string]any); ok && object["error"] != nil {
			return fmt.Sprint(object["error"])
		}
	}
	res.wantStatus(http.StatusOK)
	s.config = config
	return ""
}

// run runs caddy <args> to its end, on the server's storage. It returns what
// that printed, and an error if it failed.
func (s *server) run(args ...string) (output string, err error) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	out, err := s.command(ctx, args...).CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || ctx.Err() != nil || bytes.Contains(out, []byte("DATA RACE")) {
		s.t.Fatalf("caddy %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out), err
}

// mustRun is run for a command that has to succeed.
func (s *server) mustRun(args ...string) string {
	s.t.Helper()
	output, err := s.run(args...)
	if err != nil {
		s.t.Fatalf("caddy %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return output
}

func (s *server) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, cmp.Or(s.binary, caddyBinary), args...)
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(),
		"XDG_DATA_HOME="+s.dataHome,
		"XDG_CONFIG_HOME="+filepath.Join(s.dir, ".config"),
		"CADDY_ADMIN="+loopback(s.adminPort),
		"GORACE=atexit_sleep_ms=0")
	cmd.Env = append(cmd.Env, s.env...)
	return cmd
}

// log returns all that the server has printed, across restarts.
func (s *server) log() string { return s.output.String() }

// logged counts how often the log has text.
func (s *server) logged(text string) int { return strings.Count(s.log(), text) }

// awaitLog waits until the log has text.
func (s *server) awaitLog(text string) {
	s.t.Helper()
	eventually(s.t, "the log has "+text, func() bool { return s.logged(text) > 0 })
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// eventually waits for a condition, which what describes.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// files are contents by slash-separated path.
type files map[string]string

// folderOf returns a new folder that holds content.
func folderOf(t *testing.T, content files) string {
	t.Helper()
	dir := t.TempDir()
	writeFiles(t, dir, content)
	return dir
}

// writeFiles writes content into dir. Files that exist are overwritten in place.
func writeFiles(t *testing.T, dir string, content files) {
	t.Helper()
	for name, text := range content {
		path := filepath.Join(dir, filepath.FromSlash(name))
		must(t, os.MkdirAll(filepath.Dir(path), 0o750))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
}
