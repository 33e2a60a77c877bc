package stand

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"steersman/internal/perk/relay"
	"steersman/internal/sandbox"
)

// postgresScript gets the folder of the programs. The server listens only on a
// socket, since the sandbox's network is its own.
const postgresScript = `"$1/initdb" --no-sync --no-locale --encoding=UTF8 --username=tester --auth=scram-sha-256 --pwfile=password data &&
exec "$1/postgres" -D data -k "$PWD" -F -c listen_addresses= -c shared_buffers=8MB`

// programs returns the folder of PostgreSQL's server, which Debian keeps off PATH.
func programs() (string, error) {
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin") // the pattern is well formed
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), debian...) {
		if initdb, err := filepath.EvalSymlinks(filepath.Join(dir, "initdb")); err == nil && filepath.IsAbs(initdb) {
			return filepath.Dir(initdb), nil
		}
	}
	return "", ErrMissing
}

// postgres starts a new cluster in the sandbox, where even root is another user, as PostgreSQL demands.
func postgres(ctx context.Context, s *Server) error {
	bin, err := programs()
	if err != nil {
		return err
	}
	password := filepath.Join(s.Dir, "password")
	if err := os.WriteFile(password, []byte(rand.Text()+"\n"), 0o600); err != nil {
		return err
	}
	var log strings.Builder
	s.stopped = make(chan struct{})
	go func() {
		defer close(s.stopped)
		_, err := sandbox.Run(ctx, sandbox.Command{Args: []string{"sh", "-c", postgresScript, "sh", bin}, Dir: s.Dir, Stderr: &log})
		if err != nil {
			log.WriteString(err.Error())
		}
	}()
	for {
		// The last line of this file is the server's state.
		if state, _ := os.ReadFile(filepath.Join(s.Dir, "data", "postmaster.pid")); strings.HasSuffix(strings.TrimSpace(string(state)), "ready") {
			break
		}
		select {
		case <-s.stopped:
			return fmt.Errorf("PostgreSQL did not start: %s", strings.TrimSpace(log.String()))
		case <-time.After(20 * time.Millisecond):
		}
	}
	listener, host, port, err := s.listen()
	if err != nil {
		return err
	}
	go relay.Serve(ctx, listener, func() (net.Conn, error) { return net.Dial("unix", filepath.Join(s.Dir, ".s.PGSQL.5432")) })
	s.Values = map[string]string{"PGHOST": host, "PGPORT": port, "PGUSER": "tester", "PGDATABASE": "postgres", "PGPASSWORD_FILE": password}
	return nil
}
