package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/caddywidgets/caddy-widgets/bench/internal/rig"
)

// server is a contender in a trial, with processes and a folder of its own.
type server struct {
	options
	trial
	ctx context.Context //nolint:containedctx // of its processes

	dir        string
	processes  []*exec.Cmd // the last is the one that is timed
	address    string
	targets    []target
	compresses bool
	client     *http.Transport
}

func start(ctx context.Context, o options, t trial, c contender) (_ *server, err error) {
	s := &server{options: o, trial: t, ctx: ctx, compresses: t.file.destination() != "image"}
	if s.dir, err = os.MkdirTemp("", "bench-"); err != nil {
		return nil, err
	}
	s.client = &http.Transport{ForceAttemptHTTP2: true}
	if s.client.TLSClientConfig, err = s.writeCertificate(); err == nil {
		err = c(s)
	}
	if err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *server) stop() {
	for _, process := range s.processes {
		_ = process.Process.Kill() // it may have ended by itself
		_ = process.Wait()
	}
	os.RemoveAll(s.dir)
}

func (s *server) write(folder string, files ...file) error {
	err := os.MkdirAll(filepath.Join(s.dir, folder), 0o750)
	for _, f := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(s.dir, folder, f.name), []byte(f.content), 0o600))
	}
	return err
}

// publish puts the trial's file, and its copies, in a publisher's folder, and adds them to the targets.
func (s *server) publish(publisher int, want string) error {
	folder := filepath.Join(s.dir, folderOf(publisher))
	err := s.write(folderOf(publisher), s.file)
	s.targets = append(s.targets, target{path: "/" + s.file.name, want: want})
	for i := 1; i < s.copies && err == nil; i++ {
		name := strconv.Itoa(i) + s.file.name
		err = os.Link(filepath.Join(folder, s.file.name), filepath.Join(folder, name))
		s.targets = append(s.targets, target{path: "/" + name, want: want})
	}
	return err
}

func (s *server) runCaddy(format string, arguments ...any) (err error) {
	s.address, err = s.run(s.serverCPU, func(address string) file {
		_, port, _ := net.SplitHostPort(address)
		site := s.scheme() + "://:" + port + " {\n"
		if !s.http1 {
			site += "tls " + certificateFile + " " + keyFile + "\n"
		}
		return file{"Caddyfile", "{\nadmin off\nauto_https off\ndefault_bind 127.0.0.1\n}\n" + site + fmt.Sprintf(format, arguments...) + "\n}\n"}
	}, s.caddy, "run")
	return err
}

// runNginx leaves sendfile off: over loopback it is slower, and with sub_filter far slower.
func (s *server) runNginx(cpu, protocol, directives string) (address string, err error) {
	return s.run(cpu, func(address string) file {
		return file{"nginx.conf", `daemon off; master_process off; pid nginx.pid;
			events { multi_accept on; }
			http {
				access_log off; output_buffers 1 2m; keepalive_requests 1000000; open_file_cache max=1000;
				client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
				types { text/html html; text/javascript js; image/jpeg jpg; }
				ssl_protocols TLSv1.3; ssl_certificate ` + certificateFile + `; ssl_certificate_key ` + keyFile + `;
				server { listen ` + address + " " + protocol + "; root " + folderOf(0) + "; " + directives + " }\n}\n"}
	}, "nginx", "-p", ".", "-c", "nginx.conf", "-e", "stderr")
}

// run starts a process with a config for a free address, and waits until it listens there.
func (s *server) run(cpu string, config func(address string) file, command ...string) (address string, err error) {
	port, err := rig.FreePort()
	address = "127.0.0.1:" + strconv.Itoa(port)
	if err := errors.Join(err, s.write(".", config(address))); err != nil {
		return "", err
	}
	var output bytes.Buffer
	process := rig.Pinned(s.ctx, cpu, command...)
	process.Dir, process.Stderr = s.dir, &output
	// Debian keeps nginx out of a user's PATH.
	process.Env = append(os.Environ(), "XDG_DATA_HOME="+s.dir, "XDG_CONFIG_HOME="+s.dir, "PATH="+os.Getenv("PATH")+":/usr/sbin")
	if err := process.Start(); err != nil {
		return "", err
	}
	s.processes = append(s.processes, process)
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			return address, conn.Close()
		}
	}
	s.stop()
	return "", fmt.Errorf("%s does not listen:\n%s", command[0], &output)
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMemory returns the most bytes that the server has had resident.
func (s *server) peakMemory() (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.processes[len(s.processes)-1].Process.Pid))
	peak := peakLine.FindSubmatch(status)
	if peak == nil {
		return 0, errors.Join(errors.New("the server has no peak of memory"), err)
	}
	kibibytes, err := strconv.Atoi(string(peak[1]))
	return kibibytes << 10, err
}
