//go:build unix

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/sandbox/warden"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// wearSeatbelt puts the plan's command under macOS's sandbox, once a try has
// shown that the profile lets a shell write where it should and nowhere else.
func (s *setting) wearSeatbelt(ctx context.Context) error {
	outside, err := os.MkdirTemp("", "steer-probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(outside)
	wrapper := seatbeltArgs(s.plan.View)
	try := exec.CommandContext(ctx, sandboxExec, slices.Concat(wrapper, []string{"/bin/sh", "-c",
		`/bin/mkdir -p "$1" && /usr/bin/touch "$1" && ! /bin/mkdir "$2"`, "sh", s.plan.Home, filepath.Join(outside, "made")})...)
	if out, err := try.CombinedOutput(); err != nil {
		return unsupported{errors.Join(err, errors.New(strings.TrimSpace(string(out))))}
	}
	if len(s.plan.Args) > 0 {
		s.plan.Args = slices.Concat([]string{sandboxExec}, wrapper, s.plan.Args)
	}
	s.layout.gaps = append(s.layout.gaps, "every loopback port of this machine can be reached, granted or not",
		"the names and sizes of hidden files can be seen")
	return nil
}

// seatbeltArgs writes a view as a profile, in which the last rule that matches
// decides. Paths go in as parameters, so that none is read as part of it.
func seatbeltArgs(view warden.View) (args []string) {
	var profile strings.Builder
	profile.WriteString(`(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.trustd.agent"))
(allow file-read* (literal "/"))
(allow file-read* file-write-data file-ioctl (subpath "/dev/fd") (literal "/dev/tty") (literal "/dev/dtracehelper"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
`)
	parameter := func(path string) string {
		name := fmt.Sprintf("P%d", len(args)/2)
		args = append(args, "-D", name+"="+path)
		return fmt.Sprintf("(param %q)", name)
	}
	for _, r := range view {
		rule := []string{
			warden.Hidden: "(deny file-read* file-write* (subpath %[1]s))",
			warden.Read:   "(allow file-read* file-map-executable (subpath %[1]s))\n(deny file-write* (subpath %[1]s))",
			warden.Write: "(allow file-read* file-map-executable file-write* (subpath %[1]s))\n" +
				"(allow network-bind network-inbound (local unix-socket (subpath %[1]s)))\n(allow network-outbound (remote unix-socket (subpath %[1]s)))",
		}[r.Access]
		if r.Kind == warden.Socket {
			rule = "(allow network-outbound (remote unix-socket (subpath %[1]s)))"
		}
		fmt.Fprintf(&profile, rule+"\n", parameter(r.Path))
	}
	// Rules go by name, so no folder above a guarded path may be renamed.
	for _, r := range view {
		for dir := filepath.Dir(r.Path); r.Access < warden.Write && view.At(dir) == warden.Write; dir = filepath.Dir(dir) {
			fmt.Fprintf(&profile, "(deny file-write-unlink (literal %s))\n", parameter(dir))
		}
	}
	return append(args, "-p", profile.String(), "--")
}
