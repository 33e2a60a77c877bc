package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steersman/internal/chip"
	"steersman/internal/disk"
	"steersman/internal/exod"
	"steersman/internal/fault"
	"steersman/internal/perk/stand"
	"steersman/internal/sandbox"
)

// The results of a self-test.
const (
	Passed  = "passed"
	Failed  = "failed"
	Skipped = "skipped"
)

// Tested is how one perk's self-test ended.
type Tested struct {
	Skill  string `json:"skill"`
	Perk   string `json:"perk"`
	Result string `json:"result"`
	Why    string `json:"why,omitempty"`
}

// Tester runs self-tests. A test may be anybody's work, and its perk may be
// destructive, so it reaches only its own files and the server that it asked for.
type Tester struct {
	// Claim takes a perk through govd and exod, and returns the exit code of its last step.
	Claim      func(ctx context.Context, s *chip.Skill, j Job) (int, error)
	Unconfined bool

	servers map[string]*stand.Server
}

// Close stops the servers that the tests have shared.
func (t *Tester) Close() (err error) {
	for _, server := range t.servers {
		err = errors.Join(err, server.Close())
	}
	return err
}

type skip string

func (s skip) Error() string { return string(s) }

// Test runs one perk's self-test.
func (t *Tester) Test(ctx context.Context, s *chip.Skill, p *chip.Perk) Tested {
	err := t.test(ctx, s, p)
	if _, skipped := errors.AsType[skip](err); skipped || errors.Is(err, stand.ErrMissing) {
		return Tested{s.ID, p.ID, Skipped, err.Error()}
	} else if err != nil {
		return Tested{s.ID, p.ID, Failed, err.Error()}
	}
	return Tested{s.ID, p.ID, Passed, ""}
}

func (t *Tester) test(ctx context.Context, s *chip.Skill, p *chip.Perk) error {
	c, fixture, shared, err := s.Case(p)
	switch {
	case cmp.Or(err, s.Err, p.Err) != nil:
		return cmp.Or(err, s.Err, p.Err)
	case c == nil:
		return errors.New("it has no test/case.json")
	case c.Skip != "" && c.Skip != "false":
		return skip("its test says to skip it: " + c.Skip)
	}
	for _, program := range slices.Concat(p.Requires, c.Requires) {
		if disk.Program(program) == "" {
			return skip("it needs " + program)
		}
	}
	dir, err := os.MkdirTemp("", "steer-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	places := map[string]string{}
	for name, files := range map[string]chip.Files{"FIXTURE": fixture, "SKILL_FIXTURE": shared, "RECORD": nil} {
		places[name] = filepath.Join(dir, strings.ToLower(name))
		err = errors.Join(err, os.Mkdir(places[name], 0o777), files.Write(places[name]))
	}
	if err != nil {
		return err
	}
	server, err := t.prepare(ctx, c, places)
	if err != nil {
		return err
	}
	values := maps.Clone(places)
	maps.DeleteFunc(values, func(key, _ string) bool { return server.Values[key] == "" || p.Contract.Inputs[key].Type == "" })
	for key, value := range c.Vars {
		values[key] = chip.Expand(string(value), places)
	}
	b, err := bind(s, p, values, places["FIXTURE"])
	if err != nil {
		return err
	}
	var log strings.Builder
	j := Job{Binding: b, Record: places["RECORD"], Log: &log}
	if j.Limits, err = limits(b, places, server); err != nil {
		return err
	}
	exit, err := t.Claim(ctx, s, j)
	if unmet := c.Expect.Unmet(exit, root, places); err == nil && len(unmet) > 0 {
		err = fmt.Errorf("%s\n%s", strings.Join(unmet, "\n"), tail(log.String()))
	}
	return err
}

// prepare runs the test's own commands, and starts its server.
func (t *Tester) prepare(ctx context.Context, c *chip.Case, places map[string]string) (server *stand.Server, err error) {
	shell := func(line string) error {
		var log strings.Builder
		cmd := sandbox.Command{
			Args: []string{"bash", "-c", line}, Dir: places["FIXTURE"], Writable: []string{places["SKILL_FIXTURE"], places["RECORD"]},
			Stdout: &log, Stderr: &log, Timeout: time.Minute, Unconfined: t.Unconfined,
		}
		for name, place := range places {
			cmd.Env = append(cmd.Env, name+"="+place)
		}
		r, err := sandbox.Run(ctx, cmd)
		if err == nil && r.Exit != 0 {
			err = fault.Refuse("`%s` ended with exit code %d\n%s", line, r.Exit, tail(log.String()))
		}
		return err
	}
	if c.Probe != "" {
		if err := shell(c.Probe); fault.KindOf(err) == fault.Refused {
			return nil, skip("it needs `" + c.Probe + "` to succeed")
		}
	}
	for _, line := range c.Setup {
		if err := shell(line); err != nil {
			return nil, err
		}
	}
	if c.Server == "" {
		return &stand.Server{}, nil
	}
	if server = t.servers[c.Server]; server == nil {
		if server, err = stand.Start(ctx, c.Server); err != nil {
			return nil, err
		}
		if t.servers == nil {
			t.servers = map[string]*stand.Server{}
		}
		t.servers[c.Server] = server
	}
	maps.Copy(places, server.Values)
	return server, nil
}

// limits returns all that a self-test may reach.
func limits(b *chip.Binding, places map[string]string, server *stand.Server) (*exod.Limits, error) {
	if len(b.Perk.Contract.Hosts) > 0 {
		return nil, skip("its contract names hosts, and a self-test may reach only its own files and server")
	}
	l := &exod.Limits{Write: []string{places["FIXTURE"], places["SKILL_FIXTURE"], places["RECORD"]}}
	for _, dir := range l.Write {
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
			return nil, errors.New("the setup has replaced one of the test's folders")
		}
	}
	if server.Dir != "" {
		l.Read = []string{server.Dir}
	}
	if host, port, err := net.SplitHostPort(server.Address); err == nil && chip.Local(host) {
		l.Services = []string{port}
	} else if err == nil {
		l.Hosts = []string{server.Address}
	} else if server.Address != "" {
		l.Services = []string{server.Address}
	}
	if slices.Equal(b.Reach.Lookups, []string{"localhost"}) && len(b.Reach.Hosts) == 0 {
		l.Hosts = append(l.Hosts, "localhost:1") // it lets the name be looked up
	}
	return l, nil
}

func tail(log string) string { return strings.TrimSpace(log[max(0, len(log)-2000):]) }
