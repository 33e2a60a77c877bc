package perk

import (
	"context"
	_ "embed" // for the auditor
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/sandbox"
)

// python returns the command of a Python tool: the project's own, or else the one on PATH.
func (c *Call) python(tool string, args ...string) sandbox.Command {
	dir := c.Values["PROJECT_DIR"]
	for _, venv := range []string{"venv", ".venv"} {
		if own := filepath.Join(dir, venv, "bin", filepath.Base(tool)); disk.Exists(own) {
			tool = own
		}
	}
	return sandbox.Command{Args: append([]string{tool}, args...), Dir: dir, Env: []string{"PYTHONDONTWRITEBYTECODE=1"}}
}

// pytestOptions lets through only those that choose tests or shape the report.
func pytestOptions(line string) (args []string, err error) {
	allowed := regexp.MustCompile(`^(-[xqvsl]+|-r[a-zA-Z]+|--(maxfail|durations)=\d+|--tb=\w+|--(exitfirst|quiet|verbose|no-header|strict-markers|collect-only))$`)
	words := regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`).FindAllString(line, -1)
	for ; len(words) > 0; words = words[1:] {
		switch word := words[0]; {
		case (word == "-k" || word == "-m") && len(words) > 1:
			args, words = append(args, word+" "+strings.Trim(words[1], `"'`)), words[1:]
		case allowed.MatchString(word):
			args = append(args, word)
		default:
			return nil, fault.Input("PYTEST_ARGS takes only -k EXPR, -m EXPR, -x, -q, -v, -s, -l, -rX, --maxfail=N, --durations=N and --tb=STYLE")
		}
	}
	return args, nil
}

func pytest(ctx context.Context, c *Call) error {
	args, err := pytestOptions(c.Values["PYTEST_ARGS"])
	if err == nil && c.Values["TEST_DIR"] != "" {
		var tests string
		tests, err = c.inside("TEST_DIR", "PROJECT_DIR")
		args = append(args, tests)
	}
	if err != nil {
		return err
	}
	cmd := c.python("pytest", append([]string{"-p", "no:cacheprovider"}, args...)...)
	cmd.Env = append(cmd.Env, "PYTHONPATH="+cmd.Dir) // as `python -m pytest` would have it
	return c.log(ctx, cmd)
}

func pylint(ctx context.Context, c *Call) error {
	target, err := c.inside("LINT_TARGET", "PROJECT_DIR")
	if err != nil {
		return err
	}
	cmd := c.python("ruff", "check", "--no-cache", "--no-fix", target)
	if cmd.Args[0] == "ruff" && disk.Program("ruff") == "" {
		cmd = c.python("flake8", "--extend-exclude=.venv,venv", target)
	}
	c.Report["linter"] = filepath.Base(cmd.Args[0])
	return c.log(ctx, cmd)
}

//go:embed codebaseqc.py
var auditor string

func gaps(check string) Tool {
	return func(ctx context.Context, c *Call) error {
		src, srcErr := c.inside("SRC_DIR", "PROJECT_DIR")
		tests, testsErr := c.inside("TEST_DIR", "PROJECT_DIR")
		if err := errors.Join(srcErr, testsErr); err != nil {
			return err
		}
		c.output = check + "_gaps.json"
		return c.capture(ctx, sandbox.Command{
			Args: []string{"python3", "-I", "-S", "-", check, c.Values["PROJECT_DIR"], src, tests}, Stdin: strings.NewReader(auditor),
		})
	}
}

func setupAuditor(_ context.Context, c *Call) error {
	script := `#!/bin/sh
# Lists unused, undocumented and untested Python functions: codebaseqc.sh [PROJECT [SRC [TESTS]]]
for check in usage contract coverage; do
python3 -I -S - "$check" "${1:-.}" "${2:-.}" "${3:-.}" <<'PYTHON' || exit
` + auditor + "PYTHON\ndone\n"
	path := filepath.Join(c.Values["TARGET_DIR"], "codebaseqc.sh")
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o777)
	if errors.Is(err, fs.ErrExist) {
		if there, _ := os.ReadFile(path); string(there) != script {
			return fault.Refuse("%s is there already, and differs; remove it first", path)
		}
	} else if err != nil {
		return err
	} else if _, err := io.WriteString(f, script); errors.Join(err, f.Close()) != nil {
		return errors.Join(fault.Refuse("%s could not be written", path), err, os.Remove(path))
	}
	c.Report["script"] = path
	return c.Save(nil)
}
