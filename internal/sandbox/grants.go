package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"steersman/internal/fault"
)

// Grants is the sandbox section of steer.yaml. The zero value grants nothing.
// A path is absolute, starts with ~/, or is relative to the checkout.
type Grants struct {
	// Hosts may be reached through the proxy: example.com, *.example.com,
	// example.com:8443, or a preset such as npm.
	Hosts []string `yaml:"hosts,omitempty" json:"hosts,omitempty"`
	// Registries are those of Hosts that serve dependencies, so that an open loop
	// does not hold them. It opens nothing.
	Registries []string `yaml:"registries,omitempty" json:"registries,omitempty"`
	// Services of this machine may be reached directly: a port on loopback, or
	// the path of a Unix socket.
	Services []string `yaml:"services,omitempty" json:"services,omitempty"`
	// Env passes variables on (NAME, PREFIX_*) or sets them (NAME=value).
	Env    []string `yaml:"env,omitempty" json:"env,omitempty"`
	Read   []string `yaml:"read,omitempty" json:"read,omitempty"`
	Write  []string `yaml:"write,omitempty" json:"write,omitempty"`
	Limits Limits   `yaml:"limits,omitempty" json:"limits,omitzero"`
}

// Limits end a command that passes them. An empty one takes its default.
type Limits struct {
	Time      string `yaml:"time,omitempty" json:"time,omitempty"`     // such as 90s or 1h30m
	Memory    string `yaml:"memory,omitempty" json:"memory,omitempty"` // such as 512MB or 4GB
	Processes int    `yaml:"processes,omitempty" json:"processes,omitempty"`
	Output    string `yaml:"output,omitempty" json:"output,omitempty"` // of stdout and stderr together
}

// presets lists the hosts from which each ecosystem downloads by default.
func presets() map[string][]string {
	return map[string][]string{
		"go":     {"proxy.golang.org", "sum.golang.org"},
		"npm":    {"registry.npmjs.org", "registry.yarnpkg.com"},
		"pypi":   {"pypi.org", "files.pythonhosted.org"},
		"crates": {"index.crates.io", "static.crates.io"},
		"maven":  {"repo.maven.apache.org", "repo1.maven.org"},
	}
}

// Validate names every entry that cannot be understood.
func (g Grants) Validate() error {
	_, hostsErr := g.hosts()
	_, _, servicesErr := g.services()
	_, limitsErr := g.Limits.parse()
	err := errors.Join(hostsErr, servicesErr, limitsErr)
	for _, entry := range g.Registries {
		if _, bad := (Grants{Hosts: []string{entry}}).hosts(); bad != nil {
			err = errors.Join(err, fmt.Errorf("sandbox.registries: %q is not a host, as sandbox.hosts writes one", entry))
		}
	}
	for _, entry := range g.Env {
		name, _, set := strings.Cut(entry, "=")
		if !set {
			name = strings.TrimSuffix(name, "*")
		}
		if !madeOf(strings.ToLower(name), "_") || strings.ContainsRune(entry, 0) {
			err = errors.Join(err, fmt.Errorf("sandbox.env: %q is not NAME, PREFIX_* or NAME=value", entry))
		}
	}
	if err = errors.Join(err, checkPaths("read", g.Read), checkPaths("write", g.Write)); err != nil {
		return fault.Input("%w", err)
	}
	return nil
}

func checkPaths(key string, paths []string) (err error) {
	for _, path := range paths {
		switch {
		case strings.ContainsAny(path, "*$\x00"):
			err = errors.Join(err, fmt.Errorf("sandbox.%s: %q is not a plain path; name the folder, without patterns or variables", key, path))
		case !filepath.IsAbs(path) && !filepath.IsLocal(path):
			err = errors.Join(err, fmt.Errorf("sandbox.%s: %q is not inside the checkout; start it with / or ~/", key, path))
		}
	}
	return err
}

// madeOf reports whether s is not empty, and holds only small letters, digits
// and others.
func madeOf(s, others string) bool {
	return s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789"+others) == ""
}

// hostRule allows a name, or all names below it if it starts with "*.", on one
// port or, if that is 0, on those of HTTP and HTTPS.
type hostRule struct {
	name string
	port int
}

func (g Grants) hosts() (rules []hostRule, err error) {
	for _, entry := range g.Hosts {
		rule, ok := hostRule{name: strings.ToLower(entry)}, true
		if preset := presets()[rule.name]; preset != nil {
			for _, name := range preset {
				rules = append(rules, hostRule{name: name})
			}
			continue
		}
		if name, port, splitErr := net.SplitHostPort(rule.name); splitErr == nil {
			rule.name = name
			rule.port, ok = parsePort(port)
		}
		rule.name = strings.TrimSuffix(rule.name, ".")
		// A bare word is more likely a misspelt preset than a host.
		named := madeOf(strings.TrimPrefix(rule.name, "*."), ".-_") && (strings.Contains(rule.name, ".") || rule.port != 0)
		if !ok || !named && net.ParseIP(rule.name) == nil {
			err = errors.Join(err, fmt.Errorf("sandbox.hosts: %q is not a host (example.com, *.example.com, example.com:8443) or a preset (%s)",
				entry, strings.Join(slices.Sorted(maps.Keys(presets())), ", ")))
		}
		rules = append(rules, rule)
	}
	return rules, err
}

func (g Grants) services() (ports []int, sockets []string, err error) {
	for _, entry := range g.Services {
		if strings.HasPrefix(entry, "/") || strings.HasPrefix(entry, "~/") {
			sockets = append(sockets, entry)
			continue
		}
		port, ok := parsePort(strings.TrimPrefix(strings.TrimPrefix(entry, "localhost:"), "127.0.0.1:"))
		if !ok {
			err = errors.Join(err, fmt.Errorf("sandbox.services: %q is not a port of this machine or the full path of a socket", entry))
		}
		ports = append(ports, port)
	}
	slices.Sort(ports)
	return slices.Compact(ports), sockets, err
}

func parsePort(s string) (int, bool) {
	port, err := strconv.ParseUint(s, 10, 16)
	return int(port), err == nil && port > 0
}

// bounds is Limits in numbers; 0 is no limit.
type bounds struct {
	time           time.Duration
	memory, output int64
	processes      int
}

func (l Limits) parse() (b bounds, err error) {
	if l.Time != "" {
		if b.time, err = time.ParseDuration(strings.ReplaceAll(l.Time, " ", "")); err != nil || b.time <= 0 {
			err = fmt.Errorf("sandbox.limits.time: %q is not a time such as 90s or 20m", l.Time)
		}
	}
	if b.processes = l.Processes; b.processes < 0 {
		err = errors.Join(err, fmt.Errorf("sandbox.limits.processes: %d is below zero", l.Processes))
	}
	var memoryErr, outputErr error
	b.memory, memoryErr = parseSize(MemoryLimit, l.Memory)
	b.output, outputErr = parseSize(OutputLimit, l.Output)
	return b, errors.Join(err, memoryErr, outputErr)
}

// parseSize reads 512MB, 512M and 512 MiB alike, in powers of 1024.
func parseSize(limit Limit, s string) (int64, error) {
	if s == "" {
		return 0, nil
	}
	number := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(s), "B"), "I")
	for i, unit := range []string{"K", "M", "G", "T"} {
		if digits, ok := strings.CutSuffix(number, unit); ok {
			n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
			if size := n * float64(int64(1024)<<(10*i)); err == nil && size >= 1 && size < 1<<60 {
				return int64(size), nil
			}
		}
	}
	return 0, fmt.Errorf("sandbox.limits.%s: %q is not a size such as 512MB or 4GB", limit, s)
}

func formatSize(n int64) string {
	units := []string{"KB", "MB", "GB", "TB"}
	for n = cmp.Or(n>>10, 1); len(units) > 1 && (n%1024 == 0 || n >= 10<<10); n >>= 10 {
		units = units[1:]
	}
	return strconv.FormatInt(n, 10) + units[0]
}
