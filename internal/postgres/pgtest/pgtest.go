//go:build unix

// Package pgtest runs throw-away PostgreSQL servers on loopback, for tests and benchmarks.
package pgtest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// ErrMissing means that PostgreSQL is not installed.
var ErrMissing = errors.New("needs PostgreSQL with pgvector: `micromamba create -p DIR -c conda-forge postgresql pgvector`, then set STEER_TEST_POSTGRES=DIR/bin")

// Program returns the path of one of PostgreSQL's programs, or ErrMissing.
func Program(name string) (string, error) {
	usual := filepath.Join(cmp.Or(os.Getenv("STEER_CI_TOOLS"), "/opt/steer-ci"), "postgres", "bin")
	path, err := exec.LookPath(filepath.Join(cmp.Or(os.Getenv("STEER_TEST_POSTGRES"), usual), name))
	if err != nil {
		return "", ErrMissing
	}
	return path, nil
}

// Server is one PostgreSQL with a plain role, steer, that needs no password.
type Server struct {
	Address string

	dir       string
	settings  []string
	owner     *syscall.Credential // PostgreSQL does not run as root
	process   *exec.Cmd
	exited    chan struct{}
	databases atomic.Int32
}

func newServer(settings []string) (*Server, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer l.Close()
	s := &Server{Address: l.Addr().String(), settings: settings}
	if s.dir, err = os.MkdirTemp("", "steer-pg-"); err != nil || os.Geteuid() != 0 {
		return s, err
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return s, err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return s, os.Chown(s.dir, uid, gid)
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	path, err := Program(name)
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr, cmd.Err = s.dir, []string{"LC_ALL=C"}, &syscall.SysProcAttr{Credential: s.owner}, err
	if err != nil {
		cmd.Path = name
	}
	return cmd
}

// launch makes the data folder with a program, and starts a server on it.
func launch(settings []string, program string, args ...string) (*Server, error) {
	s, err := newServer(settings)
	if err == nil {
		var out []byte
		if out, err = s.command(program, append(args, "--no-sync", "-U", "postgres", "-D", "data")...).CombinedOutput(); err != nil {
			err = fmt.Errorf("%w%s", err, out)
		}
	}
	if err == nil {
		err = s.Start()
	}
	if err != nil && s != nil {
		s.Close()
	}
	return s, err
}

// New starts a server with settings of the form NAME=VALUE. Close it after use.
func New(settings ...string) (*Server, error) {
	s, err := launch(settings, "initdb", "-A", "trust", "-E", "UTF8", "--locale=C")
	if err != nil {
		return nil, err
	}
	if err = s.Exec("postgres", "CREATE ROLE steer LOGIN"); err == nil {
		err = s.Exec("template1", "CREATE EXTENSION vector")
	}
	if err != nil {
		s.Close()
	}
	return s, err
}

// Standby starts a copy of s, without whose word s then acknowledges no commit.
func (s *Server) Standby() (*Server, error) {
	standby, err := launch(s.settings, "pg_basebackup", "--write-recovery-conf", "--checkpoint=fast", "-d", s.URL("postgres", "postgres"))
	if err != nil {
		return nil, err
	}
	s.Crash()
	s.settings = append(s.settings[:len(s.settings):len(s.settings)], "synchronous_standby_names=*")
	return standby, s.Start()
}

// Promote makes a standby the primary.
func (s *Server) Promote() error { return s.Exec("postgres", "SELECT pg_promote()") }

// Start returns once the server takes connections.
func (s *Server) Start() error {
	host, port, _ := strings.Cut(s.Address, ":")
	args := []string{"-D", "data", "-h", host, "-p", port, "-k", "", "-c", "max_connections=300"}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	var log bytes.Buffer
	process, exited := s.command("postgres", args...), make(chan struct{})
	process.Stderr = &log
	if err := process.Start(); err != nil {
		return err
	}
	s.process, s.exited = process, exited
	go func() {
		_ = process.Wait() // it is always ended by a signal
		close(exited)
	}()
	for s.Exec("postgres", "SELECT") != nil {
		select {
		case <-exited:
			return fmt.Errorf("PostgreSQL did not start: %s", &log)
		case <-time.After(25 * time.Millisecond):
		}
	}
	return nil
}

// Crash ends the server at once, with no checkpoint.
func (s *Server) Crash() {
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGQUIT) // it may have ended
		<-s.exited
	}
}

// Close ends the server, and removes its files.
func (s *Server) Close() {
	s.Crash()
	_ = os.RemoveAll(s.dir) // it is temporary
}

// URL is the address of a database, for a role.
func (s *Server) URL(role, database string) string {
	return fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", role, s.Address, database)
}

// Exec runs SQL as the superuser.
func (s *Server) Exec(database, sql string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.URL("postgres", database))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}

// Database makes an empty database that the role steer owns, and returns its name.
func (s *Server) Database() (string, error) {
	name := fmt.Sprint("steer", s.databases.Add(1))
	return name, s.Exec("postgres", "CREATE DATABASE "+name+" OWNER steer")
}

// Need skips a test where PostgreSQL is not installed, except in CI, where it fails.
func Need(t testing.TB) {
	t.Helper()
	if _, err := Program("initdb"); err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

var shared struct {
	sync.Mutex
	server *Server
	users  int
}

// Fresh returns an empty database on a server that the tests now running share.
func Fresh(t testing.TB) (s *Server, database string) {
	t.Helper()
	Need(t)
	shared.Lock()
	defer shared.Unlock()
	var err error
	if shared.users == 0 {
		if shared.server, err = New("fsync=off", "shared_buffers=32MB"); err != nil {
			t.Fatal(err)
		}
	}
	s, shared.users = shared.server, shared.users+1
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users == 0 {
			s.Close()
		}
	})
	if database, err = s.Database(); err != nil {
		t.Fatal(err)
	}
	return s, database
}

// URL is the address of a Fresh database, as a node takes it.
func URL(t testing.TB) string {
	t.Helper()
	s, database := Fresh(t)
	return s.URL("steer", database)
}
