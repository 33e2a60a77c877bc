//go:build unix

package sandbox

import (
	"bytes"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"steersman/internal/disk"
	"steersman/internal/sandbox/warden"
	"steersman/internal/text"
)

// How the C library, shells and runtimes word the errors that a denial causes,
// without the first letter, whose case varies.
var (
	refusals = []string{"ermission denied", "ead-only file system", "peration not permitted", "esource busy", "EACCES", "EROFS"}
	absences = []string{"o such file or directory", "irectory nonexistent", "not found", "annot find module"}
	silences = []string{"onnection refused", "ECONNREFUSED", "ailed to connect", "onnection to server"}
)

func complains(output []byte) bool {
	for _, phrases := range [][]string{refusals, absences, silences} {
		if slices.ContainsFunc(phrases, func(phrase string) bool { return bytes.Contains(output, []byte(phrase)) }) {
			return true
		}
	}
	return false
}

var (
	pathPattern = text.Pattern(`'([^']+)'|"([^"]+)"|‘([^’]+)’|([^\s'"‘’\x60:,()\[\]]+)`)
	portPattern = text.Pattern(`(?:localhost:|127\.0\.0\.1[:/]|::1\]?:|port[ =])(\d+)`)
)

// denials explains what the command was refused: the addresses that the proxy
// and the broker saw and, if it failed, what its complaints name.
func (s *setting) denials(addresses []string, failed bool, complaints []string) (all []Denial) {
	add := func(d Denial) {
		if len(all) < 2*maxDenials && !slices.Contains(all, d) {
			all = append(all, d)
		}
	}
	s.gateway.mu.Lock()
	defer s.gateway.mu.Unlock()
	for _, address := range s.gateway.refused {
		add(hostDenial(address))
	}
	for _, d := range s.gateway.held {
		add(d)
	}
	for _, address := range addresses {
		if to, err := netip.ParseAddrPort(address); err == nil && (to.Addr().IsLoopback() || to.Addr().IsUnspecified()) {
			add(serviceDenial(strconv.Itoa(int(to.Port()))))
		} else {
			d := hostDenial(address)
			d.Message += "; the program must also use the proxy in HTTPS_PROXY"
			add(d)
		}
	}
	if !failed {
		return all
	}
	for _, line := range complaints {
		if d, ok := s.layout.explain(line); ok {
			add(d)
		}
		if match := portPattern().FindStringSubmatch(line); match != nil && s.layout.level == Full && text.Holds(line, silences...) {
			if port, _ := parsePort(match[1]); !slices.Contains(s.plan.Ports, port) && len(warden.Listeners(port)) > 0 {
				add(serviceDenial(match[1]))
			}
		}
	}
	return all
}

func fix(key, entry string) string {
	if !madeOf(strings.ToLower(entry), "/._-~:") || entry == "~" || strings.HasSuffix(entry, ":") {
		entry = strconv.Quote(entry)
	}
	return "sandbox:\n  " + key + ":\n    - " + entry + "\n"
}

func hostDenial(address string) Denial {
	name, port, _ := net.SplitHostPort(address)
	if port == "80" || port == "443" {
		address = name
	}
	entry := address
	if !strings.ContainsAny(entry, ".:") {
		entry += ":" + port
	}
	for preset, hosts := range presets() {
		if slices.Contains(hosts, address) {
			entry = preset
		}
	}
	return Denial{"host", address, "the sandbox refused a connection to " + address, fix("hosts", entry)}
}

func serviceDenial(service string) Denial {
	what := "port " + service
	if filepath.IsAbs(service) {
		what = "the socket " + service
	}
	return Denial{"service", service, "the sandbox keeps " + what + " of this machine out of reach", fix("services", abbreviate(service))}
}

func (j *job) limitDenial(limit Limit) Denial {
	now, more := formatSize(j.output), formatSize(2*j.output)
	switch limit {
	case TimeLimit:
		now, more = j.time.String(), (2 * j.time).String()
	case MemoryLimit:
		now, more = formatSize(j.memory), formatSize(2*j.memory)
	case ProcessLimit:
		now, more = strconv.Itoa(j.processes), strconv.Itoa(2*j.processes)
	}
	d := Denial{Kind: "limit", Target: string(limit), Message: fmt.Sprintf("the command was ended at its limit on %s (%s)", limit, now)}
	if limit != TimeLimit || j.time != j.Timeout { // no grant lengthens the caller's own time-out
		d.Fix = fmt.Sprintf("sandbox:\n  limits:\n    %s: %s\n", limit, more)
	}
	return d
}

// explain looks in an error message for a path that the user could reach and
// the command could not. Messages name the program first and the object last.
func (l *layout) explain(line string) (Denial, bool) {
	refused := text.Holds(line, refusals...)
	if !refused && !text.Holds(line, absences...) {
		return Denial{}, false
	}
	writing := text.Holds(line, "ead-only", "EROFS", "creat", "mkdir", "touch", "writ", "remove", "move")
	for i, match := range slices.Backward(pathPattern().FindAllStringSubmatch(line, -1)) {
		path := strings.Join(match[1:], "")
		if !filepath.IsAbs(path) {
			if !strings.ContainsAny(path, "/.") {
				continue
			}
			path = filepath.Join(l.Dir, path)
		}
		path = disk.Resolve(filepath.Clean(path))
		info, err := os.Stat(path)
		switch access := l.view.At(path); {
		case access == warden.Write, warden.Within(path, "/proc"), warden.Within(path, privateTemp):
		case err == nil && info.Mode()&os.ModeSocket != 0:
			if l.view.Rule(path).Kind != warden.Socket {
				return serviceDenial(path), true
			}
		case access == warden.Hidden && err == nil && !writing:
			if unix.Access(path, unix.R_OK) == nil {
				return l.pathDenial(path, path, warden.Read), true
			}
		case access == warden.Hidden, refused && i > 0:
			// Grant the folder, unless it is the folder that is being made.
			grant := path
			if err != nil && !text.Holds(line, "mkdir", "create directory") {
				grant = filepath.Dir(path)
			}
			existing := grant
			for (writing || refused) && !disk.Exists(existing) && existing != "/" {
				existing = filepath.Dir(existing)
			}
			if unix.Access(existing, unix.W_OK) == nil && (writing || refused || existing != "/" && existing != "/tmp") {
				return l.pathDenial(path, grant, warden.Write), true
			}
		}
	}
	return Denial{}, false
}

func (l *layout) pathDenial(path, grant string, wanted warden.Access) Denial {
	d := Denial{Kind: "read", Target: path, Message: "the sandbox does not let " + path + " be read"}
	if wanted == warden.Write {
		d.Kind, d.Message = "write", "the sandbox does not let "+path+" be written"
	}
	g, guarded := l.guardOf(path, wanted)
	switch {
	case guarded && g.why == "":
		if disk.Resolve(l.Checkout) == l.Repo.Root {
			d.Fix = fix("write", ".git")
		}
	case guarded && (g.access == warden.Read || l.view.At(path) == warden.Hidden || l.belowWritable(path) && l.view.Rule(path).Path == g.path):
		d.Message += ": " + g.why
	case wanted == warden.Write && l.planted(path):
		d.Message += ": it is the user's own, and read-only here"
	case warden.Within(disk.Resolve(expand("~")), grant):
		d.Message += "; $HOME and $TMPDIR are the command's own"
	case l.Repo != nil && warden.Within(path, l.Repo.Root):
		d.Fix = fix(d.Kind, strings.TrimPrefix(path, l.Repo.Root+"/"))
	default:
		d.Fix = fix(d.Kind, abbreviate(grant))
	}
	return d
}
