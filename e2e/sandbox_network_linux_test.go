package e2e

import (
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
)

// P15
func TestSandboxHasItsOwnLoopback(t *testing.T) {
	onEveryStage(t, oneFile, func(s *stage) {
		s.inside(`actor call-self tcp 127.0.0.1:0; actor call-self tcp localhost:0; actor call-self unix own.sock
			cd "$TMPDIR"; actor call-self unix own.sock; actor call-self unix @` + rand.Text()).exits(0)

		port := serve(s.t, "tcp", "127.0.0.1:0")
		s.refuses("actor call unix " + serve(s.t, "unix", "@"+rand.Text()))
		refused := s.refuses("actor call tcp " + port).says("out of reach")
		// Listening on the same port must not open the host's.
		s.refuses("actor call-self tcp 127.0.0.9" + port[len("127.0.0.1"):] + " || true; actor call tcp " + port)
		s.obey(refused)
		s.inside("actor call tcp " + port).exits(0).says("served")
		s.refuses("actor call tcp " + serve(s.t, "tcp", "127.0.0.1:0"))
		s.refuses("actor call tcp " + serve(s.t, "tcp", "127.0.0.8"+port[len("127.0.0.1"):]))
	})
}

func TestSandboxReachesOnlyGrantedSockets(t *testing.T) {
	onEveryStage(t, oneFile, func(s *stage) {
		dir, err := os.MkdirTemp("", "s") //nolint:usetesting // the test's own folder is too long for a socket
		must(s.t, errors.Join(err, os.Chmod(dir, 0o755)))
		s.t.Cleanup(func() { _ = os.RemoveAll(dir) })
		granted, other := serve(s.t, "unix", filepath.Join(dir, "a")), serve(s.t, "unix", filepath.Join(dir, "b"))
		must(s.t, errors.Join(os.Chmod(granted, 0o777), os.Chmod(other, 0o777)))
		s.obey(s.refuses("actor call unix " + granted).says("the socket " + granted))
		s.inside("actor call unix " + granted).exits(0).says("served")
		s.refuses("actor call unix " + other)
		s.refuses("ln -sf " + other + " near; actor call unix near")
	})
}

func TestSandboxClosesUDP(t *testing.T) {
	onEveryStage(t, oneFile, func(s *stage) {
		echo, err := net.ListenPacket("udp", "127.0.0.1:0")
		if errors.Is(err, os.ErrPermission) {
			s.t.Skip("an outer sandbox has closed UDP already")
		}
		must(s.t, err)
		defer echo.Close()
		go func() {
			for buf := make([]byte, 1); ; {
				_, from, err := echo.ReadFrom(buf)
				if err != nil {
					return
				}
				_, _ = echo.WriteTo(buf, from)
			}
		}()
		s.refuses("actor send " + echo.LocalAddr().String())
	})
}

func TestSandboxProxyFollowsTheList(t *testing.T) {
	onEveryStage(t, oneFile, func(s *stage) {
		listed, other := serve(s.t, "tcp", "127.0.0.2:0"), serve(s.t, "tcp", "127.0.0.2:0")
		s.refuses("actor get " + listed).says("refused a connection to " + listed)
		s.obey(s.refuses("actor tunnel " + listed).says("hosts:\n    - " + listed))
		s.inside("actor get " + listed).exits(0).says("served")
		s.inside("actor tunnel " + listed).exits(0).says("served")
		s.refuses("actor call tcp " + listed)
		s.refuses("actor tunnel " + other)
		s.inside("actor get " + other + " || true").exits(0).says("refused a connection to " + other)
	})
}

func TestSandboxInAContainerSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	s := newStage(t, oneFile, "landlock", 0)
	s.forbidden = "namespaces pidfd_getfd"
	s.steer("sandbox").exits(0).says("level: landlock", "pidfd_getfd is forbidden")
	s.inside("echo two > new; actor call-self tcp 127.0.0.1:0").exits(0).says("served")
	s.refuses("actor call tcp " + serve(t, "tcp", "127.0.0.1:0"))
	s.refuses("echo : > .git/hooks/post-gc")
}
