package storetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// Server is a private PostgreSQL, which listens only on a socket in its own folder.
type Server struct {
	bin, dir   string
	attributes *syscall.SysProcAttr
	process    *exec.Cmd
	databases  atomic.Int32
}

// NewServer makes a server and starts it.
func NewServer() (_ *Server, err error) {
	s := new(Server)
	if s.bin, err = serverPrograms(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "pg-"); err != nil { // a test's own folder is closed to other users, and too long for a socket
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if s.attributes, err = unprivileged(s.dir); err != nil {
		return nil, err
	}
	initdb := s.command("initdb", "--pgdata=data", "--username=caddy", "--auth=trust", "--no-locale", "--encoding=UTF8", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return s, s.Start()
}

// serverPrograms returns the folder of the server's programs, which Debian keeps off PATH.
func serverPrograms() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb), nil
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is valid
	if len(found) == 0 {
		return "", errors.New("there is no PostgreSQL server; run make setup, or put initdb on PATH")
	}
	return filepath.Dir(found[len(found)-1]), nil
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, s.attributes
	return cmd
}

// Socket returns the path on which the server listens.
func (s *Server) Socket() string { return filepath.Join(s.dir, ".s.PGSQL.1") }

// URL returns the setting for a database. The port only names the socket.
func (s *Server) URL(database string) string {
	return "postgres://caddy@/" + database + "?sslmode=disable&port=1&host=" + s.dir
}

// NewDatabase returns the URL of an empty database.
func (s *Server) NewDatabase() (string, error) {
	name := fmt.Sprint("test", s.databases.Add(1))
	return s.URL(name), s.exec("CREATE DATABASE " + name)
}

func (s *Server) exec(statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.URL("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

// Start returns once the server answers.
func (s *Server) Start() error {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process := s.command("postgres", "-D", "data", "-k", s.dir, "-p", "1", "-c", "listen_addresses=", "-c", "max_connections=300")
	process.Stderr = log
	if err := process.Start(); err != nil {
		return err
	}
	s.process = process
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if err = s.exec("SELECT 1"); err == nil {
			return nil
		} else if time.Now().After(deadline) {
			output, _ := os.ReadFile(log.Name()) // without it there is still the error
			return fmt.Errorf("PostgreSQL does not answer: %w\n%s", err, output)
		}
	}
}

// Crash ends the server with no shutdown, so that it has to recover from its log when it starts.
func (s *Server) Crash() {
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGQUIT) // it may have ended by itself
		_ = s.process.Wait()
		s.process = nil
	}
}

// Close ends the server and deletes its data.
func (s *Server) Close() {
	s.Crash()
	_ = os.RemoveAll(s.dir) // it is a temporary folder
}
