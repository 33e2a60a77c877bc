package web

import (
	"context"
	"errors"
	"hash/crc32"
	"net"
	"net/http"
	"slices"
	"strconv"
	"syscall"
	"time"

	"steersman/internal/fault"
)

// UsualPort is the same for every clone of a repository, and at each start, so
// that a passkey which was added for the console's origin goes on working.
func UsualPort(repository string) int {
	const first, count = 20000, 10000 // below the ports that systems hand out
	return first + int(crc32.ChecksumIEEE([]byte(repository))%count)
}

// Loopback is a port on both of localhost's addresses. Were one left free,
// another program could take it, and be sent the token.
type Loopback struct {
	Port      int
	listeners []net.Listener
}

// Listen opens the port. With 0, the system picks one.
func Listen(port int) (*Loopback, error) {
	v4, err := net.Listen("tcp4", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return nil, fault.Input("%w", err).Next("stop what uses that port, or name another with --port")
	}
	l := &Loopback{v4.Addr().(*net.TCPAddr).Port, []net.Listener{v4}}
	v6, err := net.Listen("tcp6", "[::1]:"+strconv.Itoa(l.Port))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, errors.Join(fault.Input("%w", err).Next("stop what uses that port, or name another with --port"), v4.Close())
	} else if err == nil { // otherwise the machine has no IPv6
		l.listeners = append(l.listeners, v6)
	}
	return l, nil
}

// Origin is the console's. It has a name, as no passkey works at a bare address.
func (l *Loopback) Origin() string { return "http://localhost:" + strconv.Itoa(l.Port) }

// Serve answers with the console until ctx ends.
func (l *Loopback) Serve(ctx context.Context, c *Console) error {
	port := ":" + strconv.Itoa(l.Port)
	hosts, pages := []string{"localhost" + port, "127.0.0.1" + port, "[::1]" + port}, c.Beside(http.NotFoundHandler())
	server := &http.Server{ReadTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains(hosts, r.Host) { // as a page does that has pointed its own name at loopback
			http.Error(w, "this console does not go by that Host", http.StatusForbidden)
			return
		}
		pages.ServeHTTP(w, r)
	})
	failed := make(chan error, len(l.listeners))
	for _, listener := range l.listeners {
		go func() { failed <- server.Serve(listener) }()
	}
	defer c.Wait()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
		return server.Close()
	}
}
