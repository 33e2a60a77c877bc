// Package stand starts the servers that perks are tested against, on this
// machine only: a real PostgreSQL, an SSH server, a web server, and a mock of
// Docker's engine.
package stand

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"time"

	"steersman/internal/fault"
)

// Server is a server that answers.
type Server struct {
	Values  map[string]string // that point a perk at it
	Address string            // host and port, or a socket
	Dir     string            // holds the files that Values name

	stop    context.CancelFunc
	stopped chan struct{} // nil unless it is a process
}

// ErrMissing is in the error of a server that this machine cannot run.
var ErrMissing = errors.New("it needs PostgreSQL's initdb and postgres")

// Start starts the server of a kind: http, docker, ssh or postgres.
func Start(ctx context.Context, kind string) (s *Server, err error) {
	start := map[string]func(context.Context, *Server) error{"http": web, "docker": engine, "ssh": shell, "postgres": postgres}[kind]
	if start == nil {
		return nil, fault.Input("a test's server is http, docker, ssh or postgres, not %q", kind)
	}
	s = &Server{}
	if s.Dir, err = os.MkdirTemp("", "steer-stand-"); err == nil {
		s.Dir, err = filepath.EvalSymlinks(s.Dir)
	}
	if err != nil {
		return nil, err
	}
	ctx, s.stop = context.WithCancel(ctx)
	if err := start(ctx, s); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close stops the server, and removes its files.
func (s *Server) Close() error {
	if s.stop(); s.stopped != nil {
		<-s.stopped
	}
	return os.RemoveAll(s.Dir)
}

// listen prefers a loopback address that the sandbox treats as another
// machine's, so that a test takes the way that real use does.
func (s *Server) listen() (listener net.Listener, host, port string, err error) {
	if listener, err = net.Listen("tcp", "127.0.0.2:0"); err != nil {
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return nil, "", "", err
		}
	}
	s.Address = listener.Addr().String()
	host, port, err = net.SplitHostPort(s.Address)
	return listener, host, port, err
}

func serve(ctx context.Context, listener net.Listener, handler http.HandlerFunc) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }() // it ends with ctx
}

func reply(w http.ResponseWriter, v any) { _ = json.NewEncoder(w).Encode(v) } // the client reports a lost reply

// web describes each request to its sender. As an advisory service, it knows a
// flaw in every package named "flawed".
func web(ctx context.Context, s *Server) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.Address = listener.Addr().String()
	s.Values = map[string]string{"URL": "http://" + s.Address}
	serve(ctx, listener, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(io.LimitReader(r.Body, 1<<20))
		var batch struct {
			Queries []struct {
				Package struct{ Name, Ecosystem string }
				Version string
			}
		}
		if r.URL.Path != "/v1/querybatch" || json.Unmarshal(body, &batch) != nil {
			reply(w, map[string]any{"method": r.Method, "path": r.URL.Path, "headers": r.Header, "body": string(body)})
			return
		}
		results := make([]map[string]any, len(batch.Queries))
		for i, q := range batch.Queries {
			if results[i] = map[string]any{}; q.Package.Name == "flawed" {
				results[i]["vulns"] = []any{map[string]string{"id": "TEST-" + q.Package.Ecosystem + "-" + q.Version}}
			}
		}
		reply(w, map[string]any{"results": results})
	})
	return nil
}

// engine answers as much of Docker's API as `docker ps` and the classic `docker build` use.
func engine(ctx context.Context, s *Server) error {
	s.Address = filepath.Join(s.Dir, "docker.sock")
	s.Values = map[string]string{"DOCKER_SOCKET": s.Address}
	listener, err := net.Listen("unix", s.Address)
	if err != nil {
		return err
	}
	serve(ctx, listener, func(w http.ResponseWriter, r *http.Request) {
		switch path.Base(r.URL.Path) {
		case "_ping":
			w.Header().Set("Api-Version", "1.44")
			w.Header().Set("Ostype", "windows") // the one engine for which a client with buildx still builds the classic way
		case "json":
			containers := []any{map[string]any{"Id": "1", "Names": []string{"/running-one"}, "Image": "demo", "Status": "Up"}}
			if r.URL.Query().Get("all") == "1" {
				containers = append(containers, map[string]any{"Id": "2", "Names": []string{"/stopped-one"}, "Image": "demo", "Status": "Exited"})
			}
			reply(w, containers)
		case "build":
			reply(w, map[string]string{"stream": received(r.Body) + "tagged " + r.URL.Query().Get("t") + "\n"})
		default:
			http.NotFound(w, r)
		}
	})
	return nil
}

// received lists the files of a build's context, which may be compressed.
func received(body io.Reader) (lines string) {
	buffered := bufio.NewReader(body)
	if magic, _ := buffered.Peek(2); string(magic) != "\x1f\x8b" {
		body = buffered
	} else if unzipped, err := gzip.NewReader(buffered); err == nil {
		body = unzipped
	}
	for files := tar.NewReader(body); ; {
		header, err := files.Next()
		if err != nil {
			return lines
		}
		lines += fmt.Sprintf("received %s\n", header.Name)
	}
}
