package sandbox

import (
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"steersman/internal/fault"
)

func grantsOf(t *testing.T, source string) Grants {
	t.Helper()
	var policy struct{ Sandbox Grants }
	if err := yaml.Unmarshal([]byte(source), &policy); err != nil {
		t.Fatalf("%v in:\n%s", err, source)
	}
	return policy.Sandbox
}

func TestValidateNamesTheBadEntry(t *testing.T) {
	for source, want := range map[string]string{
		"hosts: [npm, Example.COM., '*.example.com', 'db:5432', '[2001:db8::1]:443', 192.0.2.1]":               "",
		"services: [5432, 'localhost:6379', /run/a.sock], env: [A, B_*, C=d e], read: [.env, ~/x, /y, a/../b]": "",
		"limits: {time: 1h 30m, memory: 1.5 GiB, output: 10mb, processes: 3}":                                  "",

		"hosts: [nmp]": "crates, go, maven, npm, pypi", "hosts: ['https://example.com']": "https://example.com",
		"hosts: ['*']": `"*"`, "hosts: ['example.com:0']": "example.com:0", "hosts: ['']": "sandbox.hosts",
		"services: [postgres]": "postgres", "services: [70000]": "70000", "services: ['example.com:5432']": "this machine",
		"env: ['*']": "sandbox.env", "env: [$HOME]": "$HOME", "env: ['=x']": "sandbox.env",
		"read: [../x]": "not inside", "write: ['']": "sandbox.write", "read: ['*.pem']": "patterns", "read: [$HOME/x]": "variables",
		"limits: {time: 10}": "90s", "limits: {time: -1s}": "limits.time", "limits: {memory: 512}": "512MB",
		"limits: {output: NaNM}": "limits.output", "limits: {processes: -1}": "below zero",
	} {
		err := grantsOf(t, "sandbox: {"+source+"}").Validate()
		if want == "" && err != nil || want != "" && (fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func TestHostsAllowOnlyWhatTheyName(t *testing.T) {
	hosts, _ := Grants{Hosts: []string{"npm", "*.example.com", "example.org:8443"}}.hosts()
	for _, c := range []struct {
		name string
		port int
		want bool
	}{
		{"registry.npmjs.org", 443, true}, {"registry.npmjs.org", 22, false}, {"registry.npmjs.org.example.net", 443, false},
		{"a.b.example.com", 80, true}, {"example.com", 443, false}, {"badexample.com", 443, false},
		{"example.org", 8443, true}, {"example.org", 443, false}, {"a.example.org", 8443, false},
	} {
		if got := allows(hosts, c.name, c.port); got != c.want {
			t.Errorf("%s:%d: got %v", c.name, c.port, got)
		}
	}
}

// This judges addresses as text, and connects to none.
func TestListedNamesDoNotLeadToLocalAddresses(t *testing.T) {
	hosts, _ := Grants{Hosts: []string{"mirror.example.com", "*.example.net", "127.0.0.2:80"}}.hosts()
	g := newGateway(hosts, nil)
	defer g.close()
	for pair, want := range map[[2]string]bool{
		{"a.example.net", "192.0.2.1:443"}: true, {"mirror.example.com", "10.0.0.1:443"}: true, {"127.0.0.2", "127.0.0.2:80"}: true,
		{"a.example.net", "10.0.0.1:443"}: false, {"mirror.example.com", "127.0.0.1:443"}: false, {"mirror.example.com", "0.0.0.0:80"}: false,
		{"mirror.example.com", "[::ffff:127.0.0.1]:80"}: false, {"mirror.example.com", "[fe80::1]:80"}: false,
	} {
		if err := g.mayLeadTo(pair[0], pair[1]); (err == nil) != want {
			t.Errorf("%v: %v", pair, err)
		}
	}
}

func TestEnvironment(t *testing.T) {
	t.Setenv("GIT_DIR", "x")
	t.Setenv("TOKEN", "theirs")
	t.Setenv("LC_TIME", "C")
	t.Setenv("GOPROXY", "https://me:word@example.com")
	for _, c := range []struct {
		Command
		has, lacks []string
	}{
		{Command{Unconfined: true, Unset: []string{"GIT_*"}, Env: []string{"TOKEN=mine"}}, []string{"TOKEN=mine", "LC_TIME=C"}, []string{"GIT_DIR=", "TOKEN=theirs"}},
		{Command{}, []string{"LC_TIME=C", "HOME=own"}, []string{"GIT_DIR=", "TOKEN=", "GOPROXY="}},
		{Command{Grants: Grants{Env: []string{"TOK*", "A=b=c", "HOME=granted"}}, Env: []string{"HOME=steer's"}}, []string{"TOKEN=theirs", "A=b=c", "HOME=steer's"}, []string{"GIT_DIR="}},
	} {
		env := c.environment(map[string]string{"HOME": "own"})
		for _, entry := range c.has {
			if !slices.Contains(env, entry) {
				t.Errorf("%+v lacks %s", c.Command, entry)
			}
		}
		for _, prefix := range c.lacks {
			if slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, prefix) }) {
				t.Errorf("%+v has %s", c.Command, prefix)
			}
		}
	}
}
