package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/bench/internal/rig"
)

const (
	host        = "widgets.localhost"
	consoleHost = "console.localhost"
	proxyHost   = "proxy.localhost"
)

var (
	approverToken = rand.Text()

	client = &http.Client{Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
)

// node is a Caddy with a gate and a console. Nodes with one dir share its storage.
type node struct {
	caddy, cpu, dir         string
	gateLines, consoleLines string
	sites                   string // more of the Caddyfile
	ownOrigins              bool
	command                 []string // if it is no Caddy

	port    int // kept across restarts
	process *exec.Cmd
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

func (n *node) url(path string) string { return "http://" + loopback(n.port) + path }

func (n *node) environment() []string {
	return append(os.Environ(), "XDG_DATA_HOME="+n.dir, "XDG_CONFIG_HOME="+n.dir)
}

func (n *node) caddyfile() string {
	gateSite := fmt.Sprintf("http://%s:%d {\nwidget_approval {\n%s\n}\n}\n", host, n.port, n.gateLines)
	if n.ownOrigins {
		gateSite = fmt.Sprintf("http://*.%s:%d {\nscf_origin {\ndomain %[1]s\n}\nwidget_approval {\norigin http://*.%[1]s:%[2]d\nown_origins\n}\n}\n", host, n.port)
	}
	consoleSite := fmt.Sprintf("http://%s:%d {\nwidget_console {\napprover reviewer %x\n%s\n}\n}\n", consoleHost, n.port, sha256.Sum256([]byte(approverToken)), n.consoleLines)
	return "{\nadmin off\ndefault_bind 127.0.0.1\nauto_https disable_redirects\nskip_install_trust\n}\n" + consoleSite + gateSite + n.sites
}

// start returns once the console answers.
func (n *node) start(ctx context.Context) error {
	var output bytes.Buffer
	command := n.command
	if command == nil {
		command = []string{n.caddy, "run", "--adapter", "caddyfile", "--config", "-"}
	}
	process := rig.Pinned(ctx, n.cpu, command...)
	process.Dir, process.Env = n.dir, n.environment()
	process.Stdin, process.Stderr = strings.NewReader(n.caddyfile()), &output
	if err := process.Start(); err != nil {
		return err
	}
	n.process = process
	if err := awaitStatus(ctx, n.url("/api/publishers"), consoleHost, http.StatusOK); err != nil {
		n.stop()
		return fmt.Errorf("%w\n%s", err, &output)
	}
	return nil
}

func (n *node) stop() {
	if n.process != nil {
		_ = n.process.Process.Kill() // it may have ended by itself
		_ = n.process.Wait()
		n.process = nil
	}
}

func request(ctx context.Context, method, url, host string, body []byte) (status int, answer []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	if req.Host = host; host == consoleHost {
		req.Header.Set("Authorization", "Bearer "+approverToken)
	}
	res, err := client.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer res.Body.Close()
	answer, err = io.ReadAll(res.Body)
	return res.StatusCode, answer, err
}

// await asks until ready has no error, for a minute at most.
func await(ctx context.Context, ready func() error) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if err := ready(); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

func awaitStatus(ctx context.Context, url, host string, want int) error {
	return await(ctx, func() error {
		status, _, err := request(ctx, http.MethodGet, url, host, nil)
		if err == nil && status != want {
			err = fmt.Errorf("%s answers %d, want %d", url, status, want)
		}
		return err
	})
}

// call calls the console, which must not refuse.
func (n *node) call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	status, answer, err := request(ctx, method, n.url(path), consoleHost, body)
	if err == nil && status/100 != 2 {
		err = fmt.Errorf("%s %s: status %d, %s", method, path, status, answer)
	}
	return answer, err
}

// list returns the path of each widget. Exactly want must be running.
func (n *node) list(ctx context.Context, want int) (paths []string, took time.Duration, err error) {
	began := time.Now()
	answer, err := n.call(ctx, http.MethodGet, "/api/widgets", nil)
	if took = time.Since(began); err != nil {
		return nil, 0, err
	}
	var list struct {
		Widgets []struct{ Running *struct{ Path string } }
	}
	if err := json.Unmarshal(answer, &list); err != nil {
		return nil, 0, err
	}
	for _, w := range list.Widgets {
		if w.Running != nil {
			paths = append(paths, w.Running.Path)
		}
	}
	if len(paths) != want {
		return nil, 0, fmt.Errorf("%d widgets are running, want %d", len(paths), want)
	}
	return paths, took, nil
}

// firstPage returns the address of the entry of a node's first widget.
func (n *node) firstPage(ctx context.Context, widgets int) (string, error) {
	paths, _, err := n.list(ctx, widgets)
	if err != nil {
		return "", err
	}
	return n.url(paths[0]), nil
}

// verifyPage makes sure that what will be timed is the page itself, and no redirect to it.
func verifyPage(ctx context.Context, url string) error {
	status, page, err := request(ctx, http.MethodGet, url, host, nil)
	if err == nil && (status != http.StatusOK || string(page) != smallPage) {
		err = fmt.Errorf("%s answers %d, %.80q", url, status, page)
	}
	return err
}

// cpuShare returns how much of a core the node uses during a wait.
func (n *node) cpuShare(wait time.Duration) (float64, error) {
	before, err := n.cpuTime()
	if err != nil {
		return 0, err
	}
	time.Sleep(wait)
	after, err := n.cpuTime()
	return (after - before).Seconds() / wait.Seconds(), err
}

func (n *node) cpuTime() (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", n.process.Process.Pid))
	if err != nil {
		return 0, err
	}
	return parseCPUTime(string(stat))
}

// parseCPUTime adds utime and stime, which proc_pid_stat(5) gives in hundredths of a second.
func parseCPUTime(stat string) (time.Duration, error) {
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) < 13 {
		return 0, fmt.Errorf("no CPU time in %q", stat)
	}
	var user, system time.Duration
	_, err := fmt.Sscan(fields[11]+" "+fields[12], &user, &system)
	return (user + system) * 10 * time.Millisecond, err
}

// peakMiB returns the most memory that the node has had.
func (n *node) peakMiB() (float64, error) {
	kib, err := n.statusKiB("VmHWM:")
	return kib / 1024, err
}

// statusKiB reads a size from proc_pid_status(5).
func (n *node) statusKiB(field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.process.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, size, _ := strings.Cut(string(status), field)
	var kib float64
	_, err = fmt.Sscan(size, &kib)
	return kib, err
}
