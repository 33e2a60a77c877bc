package install

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"steersman/internal/fault"
	"steersman/internal/policy"
	"steersman/internal/text"
)

// CyberOS generates the first of these, and people edit the second, which wins.
const (
	gatesFile  = ".cyberos/gates.env"
	configFile = ".cyberos/config.yaml"
)

// takeOver returns the section of a first policy that carries CyberOS's gates on, or "".
func (p *Plan) takeOver() (string, error) {
	generated, err := p.readGates()
	if err != nil {
		return "", fault.Input("%s: %w", gatesFile, err).Next("mend or remove it, and run `steer install` again")
	}
	var config struct {
		Gates     struct{ Build, Lint, Test, Coverage string }
		Threshold string `yaml:"coverage_threshold"`
	}
	data, err := p.read(configFile)
	if err := cmp.Or(err, text.YAML(string(data), &config)); err != nil {
		return "", fault.Input("%s: %w", configFile, err).Next("mend or remove it, and run `steer install` again")
	}
	checks := policy.Checks{Commands: policy.Commands{
		Build: cmp.Or(config.Gates.Build, generated["BUILD_CMD"]), Lint: cmp.Or(config.Gates.Lint, generated["LINT_CMD"]),
		Test: cmp.Or(config.Gates.Test, generated["TEST_CMD"]), Coverage: cmp.Or(config.Gates.Coverage, generated["COVERAGE_CMD"]),
	}}
	if floor := cmp.Or(config.Threshold, generated["COVERAGE_MIN"]); floor != "" && (checks.Coverage != "" || config.Threshold != "") {
		if checks.CoverageFloor, err = strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(floor, "%")), 64); err != nil {
			return "", fault.Input("CyberOS's coverage threshold %q is not a number", floor).Next("mend it in %s", configFile)
		}
		p.note("CyberOS never compared its coverage threshold. Steer does: tests must run %g%% of the changed lines.", checks.CoverageFloor)
	}
	_, profile, _ := strings.Cut(checks.Coverage, "-coverprofile=")
	switch {
	case config.Gates.Coverage == "" && generated["SRC_COVERAGE"] != "":
		checks.Coverage = "" // it was only detected, and steer measures in the test run itself
	case strings.TrimSpace(profile) != "":
		checks.CoverageFile = strings.Fields(profile)[0]
	case checks.Coverage != "":
		p.note("Name the file that your coverage command writes as checks.coverage_file in %s.", policy.File)
	}
	for _, gate := range []string{"CAF", "AWH"} {
		if on, _ := strconv.ParseBool(generated[gate+"_ENABLED"]); on && generated[gate+"_CMD"] != "" {
			p.note("CyberOS's %s gate (%s) is not carried over. To keep it, add it to checks.lint.", gate, generated[gate+"_CMD"])
		}
	}
	if servers, _ := p.read(".mcp.json"); bytes.Contains(servers, []byte(`"cyberos"`)) {
		p.note("CyberOS's MCP server and git hooks stay. Its own installer would undo this one, so remove the server from .mcp.json.")
	}
	if checks.Commands == (policy.Commands{}) && checks.CoverageFloor == 0 {
		return "", nil
	}
	if err := checks.Validate(); err != nil {
		return "", fmt.Errorf("CyberOS's gate settings: %w", err)
	}
	p.note("CyberOS's gate settings are now the checks in %s.", policy.File)
	var section strings.Builder
	encoder := yaml.NewEncoder(&section)
	encoder.SetIndent(2)
	err = encoder.Encode(map[string]policy.Checks{"checks": checks})
	return "\n# Carried over from CyberOS's gates.\n" + section.String(), err
}

// readGates returns the file's assignments. It runs nothing.
func (p *Plan) readGates() (map[string]string, error) {
	data, err := p.read(gatesFile)
	if err != nil {
		return nil, err
	}
	source, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(strings.ReplaceAll(source, "\r\n", "\n")), "")
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	config := &expand.Config{
		// What the file does not set is left for the shell that runs the command.
		Env: expand.FuncEnviron(func(name string) string { return cmp.Or(values[name], "${"+name+"}") }),
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if a, ok := node.(*syntax.Assign); ok && err == nil && a.Name != nil && a.Value != nil {
			values[a.Name.Value], err = expand.Literal(config, a.Value)
		}
		return true
	})
	return values, err
}
