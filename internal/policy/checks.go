package policy

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"steersman/internal/fault"
)

// Checks is the checks section of steer.yaml. The zero value detects everything.
type Checks struct {
	// Commands are those of the project at the top of the repository.
	Commands `yaml:",inline"`
	// Projects, if there are any, are checked instead of those that steer finds.
	Projects []Project `yaml:"projects,omitempty" json:"projects,omitempty"`
	// CoverageFloor is the least share of changed lines, in percent, that tests must run.
	CoverageFloor float64 `yaml:"coverage_floor,omitempty" json:"coverage_floor,omitempty"`
	// Lend names ignored files and folders of the checkout that the commands may read.
	Lend []string `yaml:"lend,omitempty" json:"lend,omitempty"`
	// Timeout limits each command.
	Timeout string `yaml:"timeout,omitempty" json:"timeout,omitempty"`
	// Retries is how often a failed test is run again.
	Retries *int `yaml:"retries,omitempty" json:"retries,omitempty"`
}

// Project is one folder with commands of its own.
type Project struct {
	Dir      string `yaml:"dir" json:"dir"`
	Commands `yaml:",inline"`
}

// Commands are run by sh in a project's folder. One that is empty is detected,
// and one that is None is left out.
type Commands struct {
	Stack    string `yaml:"stack,omitempty" json:"stack,omitempty"`
	Setup    string `yaml:"setup,omitempty" json:"setup,omitempty"`
	Build    string `yaml:"build,omitempty" json:"build,omitempty"`
	Lint     string `yaml:"lint,omitempty" json:"lint,omitempty"`
	Test     string `yaml:"test,omitempty" json:"test,omitempty"`
	Coverage string `yaml:"coverage,omitempty" json:"coverage,omitempty"`
	// Report is junit or tap, for a test command that writes its own report.
	Report string `yaml:"report,omitempty" json:"report,omitempty"`
	// ReportFile and CoverageFile are patterns for the files that the commands
	// write, where they cannot be made to use $STEER_REPORT and $STEER_COVERAGE.
	ReportFile   string `yaml:"report_file,omitempty" json:"report_file,omitempty"`
	CoverageFile string `yaml:"coverage_file,omitempty" json:"coverage_file,omitempty"`
}

// None turns a detected command off.
const None = "none"

const (
	defaultTimeout = 30 * time.Minute
	defaultRetries = 2
	mostRetries    = 5
)

// Limit returns the time that one command may take.
func (c Checks) Limit() time.Duration {
	limit, _ := time.ParseDuration(strings.ReplaceAll(c.Timeout, " ", "")) // Validate names a bad one
	return cmp.Or(limit, defaultTimeout)
}

// Reruns returns how often a failed test is run again.
func (c Checks) Reruns() int {
	if c.Retries == nil {
		return defaultRetries
	}
	return *c.Retries
}

// Validate names every entry that cannot be understood.
func (c Checks) Validate() error {
	problems := c.problems("checks")
	bad := func(format string, args ...any) { problems = append(problems, fmt.Errorf(format, args...)) }
	if len(c.Projects) > 0 && c.Commands != (Commands{}) {
		bad("checks: commands stand beside `projects`; move them into a project with `dir: .`")
	}
	var dirs []string
	for i, p := range c.Projects {
		where, dir := fmt.Sprintf("checks.projects[%d]", i), path.Clean(p.Dir)
		if !filepath.IsLocal(p.Dir) {
			bad("%s.dir: %q is not a folder inside the repository; its top is `.`", where, p.Dir)
		} else if slices.Contains(dirs, dir) {
			bad("%s.dir: %q is named twice", where, p.Dir)
		}
		dirs = append(dirs, dir)
		problems = append(problems, p.problems(where)...)
	}
	switch floor := c.CoverageFloor; {
	case !(floor >= 0 && floor <= 100):
		bad("checks.coverage_floor: %g is not a percentage from 0 to 100", floor)
	case floor > 0 && floor < 1:
		bad("checks.coverage_floor: %g would be under one percent; for %.4g%% write %.4[2]g", floor, floor*100)
	}
	for _, name := range c.Lend {
		if !filepath.IsLocal(name) || path.Clean(name) == "." || strings.ContainsAny(name, "*$") {
			bad("checks.lend: %q is not a plain path inside the repository; paths outside it go in sandbox.read", name)
		}
	}
	if limit, err := time.ParseDuration(strings.ReplaceAll(c.Timeout, " ", "")); c.Timeout != "" && (err != nil || limit <= 0) {
		bad("checks.timeout: %q is not a time such as 90s or 20m", c.Timeout)
	}
	if n := c.Reruns(); n < 0 || n > mostRetries {
		bad("checks.retries: %d is not from 0 to %d", n, mostRetries)
	}
	if err := errors.Join(problems...); err != nil {
		return fault.Input("%w", err)
	}
	return nil
}

func (c Commands) problems(where string) (problems []error) {
	oneOf := func(key, value string, allowed ...string) {
		if value != "" && !slices.Contains(allowed, strings.ToLower(value)) {
			problems = append(problems, fmt.Errorf("%s.%s: %q is not one of %s", where, key, value, strings.Join(allowed, ", ")))
		}
	}
	oneOf("stack", c.Stack, "go", "pytest", "unittest", "node", "rust", "maven", "other")
	oneOf("report", c.Report, "junit", "tap")
	for _, file := range [][2]string{{"report_file", c.ReportFile}, {"coverage_file", c.CoverageFile}} {
		if _, err := path.Match(file[1], ""); file[1] != "" && (err != nil || !filepath.IsLocal(file[1])) {
			problems = append(problems, fmt.Errorf("%s.%s: %q is not a path or pattern inside the project", where, file[0], file[1]))
		}
	}
	return problems
}
