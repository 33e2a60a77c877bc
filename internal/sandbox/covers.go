package sandbox

import (
	"net"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/sandbox/warden"
)

// CoversPath reports whether granting one of paths would open path, which has
// no link in it. A folder does not cover the credentials in it.
func CoversPath(paths []string, path string) bool { return Command{}.CoversPath(paths, path) }

// CoversPath is the function of that name, for a command that has a checkout on loan.
func (c Command) CoversPath(paths []string, path string) bool {
	closed := slices.DeleteFunc(guards(c), func(g guard) bool { return c.exempts(g, path) })
	return slices.ContainsFunc(paths, func(granted string) bool {
		if granted = expand(granted); !filepath.IsAbs(granted) {
			return false
		}
		granted = disk.Resolve(granted)
		return warden.Within(path, granted) && !slices.ContainsFunc(closed, func(g guard) bool {
			guarded := disk.Resolve(g.path)
			return warden.Within(path, guarded) && (g.firm || !warden.Within(granted, guarded))
		})
	})
}

// CoversHost reports whether g opens host:port or, given just a name, any port of it.
func (g Grants) CoversHost(host string) bool {
	rules, _ := g.hosts() // an entry that is not understood opens nothing
	host = strings.ToLower(host)
	if name, port, err := net.SplitHostPort(host); err == nil {
		n, ok := parsePort(port)
		return ok && allows(rules, strings.TrimSuffix(name, "."), n)
	}
	return slices.ContainsFunc(rules, func(r hostRule) bool { return allows(rules, host, r.port) || allows(rules, host, 443) })
}

// CoversService reports whether g opens a port on loopback, or a Unix socket.
func (g Grants) CoversService(service string) bool {
	ports, sockets, _ := g.services() // as above
	if port, ok := parsePort(service); ok {
		return slices.Contains(ports, port)
	}
	return slices.ContainsFunc(sockets, func(socket string) bool { return disk.Resolve(expand(socket)) == service })
}
