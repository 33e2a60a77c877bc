package e2e

import (
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"steersman/internal/evidence"
)

// runner is a small project for one real runner, with the edits that put it through its paces.
type runner struct {
	files   map[string]string
	feature []edit // adds a function, and the test that a criterion names
	test    string
	covered bool // its runner measures the feature
	bug     edit
	skip    edit // makes the bug's test be skipped
	rewrite edit // makes the bug's test expect it
}

func (r runner) try(t *testing.T, prepare func(*world) *world) {
	t.Helper()
	w := prepare(newRepo(t, r.files))
	w.apply(taskNaming(r.test))
	w.commit("Add the task")
	w.apply(r.feature...)
	done := w.check(checkedTask).is(evidence.Pass).counts(3, 0, 0)
	if outcome := done.Criteria[0].Outcome; !strings.Contains(outcome, "before") {
		t.Errorf("the criterion's outcome is %q", outcome)
	}
	if r.covered && (done.Coverage == nil || done.Coverage.Covered == 0) {
		done.run.fatalf("measured no changed line")
	}
	w.git("checkout", "-q", ".")
	w.apply(r.bug)
	w.check().is(evidence.Fail, "refuse F01").counts(1, 1, 0).run.says("82")
	w.apply(r.rewrite)
	w.check().is(evidence.Pass, "flag F09")
	w.apply(r.skip)
	if c := w.check(); c.Result != evidence.Fail || c.Findings[0].ID != "F05" {
		c.run.fatalf("want F05")
	}
}

func asItIs(w *world) *world { return w }

func TestCheckRunsUnittest(t *testing.T) {
	t.Parallel()
	needs(t, "python3")
	const tests = "tests/test_calc.py"
	runner{
		files: map[string]string{"calc.py": pyCalc, "steer.yaml": "checks:\n  stack: unittest\n", tests: `import unittest

import calc


class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 3), 5)

    def test_div(self):
        self.assertEqual(calc.div(84, 2), 42)
`},
		feature: []edit{{"calc.py", atEnd, pyMul}, {tests, atEnd, "\n    def test_mul(self):\n        self.assertEqual(calc.mul(6, 7), 42)\n"}},
		test:    "Calc.test_mul", bug: edit{"calc.py", "a // b", "a - b"}, rewrite: edit{tests, "42", "82"},
		skip: edit{tests, "    def test_div", "    @unittest.skip(\"later\")\n    def test_div"},
	}.try(t, asItIs)
}

// installed returns a folder of npm packages, from $STEER_TEST_NODE_MODULES.
func installed(t *testing.T) string {
	needs(t, "node", "npm")
	dir := os.Getenv("STEER_TEST_NODE_MODULES")
	if dir == "" && os.Getenv("CI") != "" {
		t.Fatal("STEER_TEST_NODE_MODULES is not set: .ci/run must install Jest and Vitest")
	} else if dir == "" {
		t.Skip("needs STEER_TEST_NODE_MODULES to name a node_modules with jest, vitest and @vitest/coverage-v8")
	}
	return dir
}

func TestCheckRunsJestAndVitest(t *testing.T) {
	t.Parallel()
	for name, header := range map[string]string{"jest": "const calc = require('./calc');\n", "vitest": "import {describe, test, expect} from 'vitest';\nimport * as calc from './calc';\n"} {
		t.Run(name, func(t *testing.T) {
			modules := installed(t)
			export := strings.NewReplacer()
			if name == "vitest" {
				export = strings.NewReplacer("exports.", "export const ")
			}
			const tests = "calc.test.js"
			runner{
				files: map[string]string{"package.json": `{"scripts": {"test": "` + name + `"}}`, ".gitignore": "node_modules\n", "calc.js": export.Replace(jsCalc),
					tests: header + "describe('calc', () => {\n  test('adds', () => expect(calc.add(2, 3)).toBe(5));\n  test('divides', () => expect(calc.div(84, 2)).toBe(42));\n});\n"},
				feature: []edit{{"calc.js", atEnd, export.Replace(jsMul)}, {tests, atEnd, "test('multiplies (a * b)', () => expect(calc.mul(6, 7)).toBe(42));\n"}},
				test:    "calc.test.js::multiplies (a * b)", covered: true,
				bug: edit{"calc.js", "a / b", "a - b"}, rewrite: edit{tests, "42", "82"}, skip: edit{tests, "test('adds'", "test.only('adds'"},
			}.try(t, func(w *world) *world {
				w.run(w.command("sh", "-c", `cp -al "$0" node_modules || cp -a "$0/." node_modules`, modules)).exits(0)
				return w
			})
		})
	}
}

func TestCheckRunsCargo(t *testing.T) {
	t.Parallel()
	long(t)
	needs(t, "cargo")
	const lib = "src/lib.rs"
	runner{
		files: map[string]string{"Cargo.toml": "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", ".gitignore": "target\n", lib: `/// ` + "```" + `
/// assert_eq!(calc::add(2, 3), 5);
/// ` + "```" + `
pub fn add(a: i32, b: i32) -> i32 {
    a + b
}

pub fn div(a: i32, b: i32) -> i32 {
    a / b
}

#[cfg(test)]
mod tests {
    #[test]
    fn divides() {
        assert_eq!(super::div(84, 2), 42);
    }
}
`},
		feature: []edit{{lib, "/// ```\n/// assert", "pub fn mul(a: i32, b: i32) -> i32 {\n    a * b\n}\n\n/// ```\n/// assert"},
			{lib, "mod tests {\n", "mod tests {\n    #[test]\n    fn multiplies() {\n        assert_eq!(super::mul(6, 7), 42);\n    }\n"}},
		test: "src/lib.rs::multiplies", bug: edit{lib, "a / b", "a - b"}, rewrite: edit{lib, "42", "82"}, skip: edit{lib, "#[test]", "#[test]\n    #[ignore]"},
	}.try(t, func(w *world) *world {
		home, err := os.UserHomeDir()
		must(t, err)
		if rustup := os.Getenv("RUSTUP_HOME"); rustup != "" {
			return w.with("RUSTUP_HOME=" + rustup)
		}
		return w.with("RUSTUP_HOME=" + filepath.Join(home, ".rustup"))
	})
}

// Maven runs offline, on the plugins and libraries that Debian packages.
func TestCheckRunsMaven(t *testing.T) {
	t.Parallel()
	long(t)
	needs(t, "mvn")
	const repository, main, tests = "/usr/share/maven-repo", "src/main/java/calc/Calc.java", "src/test/java/calc/CalcTest.java"
	plugins := ""
	for _, name := range []string{"resources", "compiler", "surefire"} {
		found, _ := filepath.Glob(repository + "/org/apache/maven/plugins/maven-" + name + "-plugin/[0-9]*")
		if len(found) == 0 {
			needs(t, "Debian's maven-"+name+"-plugin")
		}
		plugins += "<plugin><artifactId>maven-" + name + "-plugin</artifactId><version>" + filepath.Base(found[0]) + "</version></plugin>"
	}
	runner{
		files: map[string]string{
			".mvn/maven.config": "--offline\n-Dmaven.repo.local=" + repository + "\n", "steer.yaml": "checks:\n  retries: 0\n",
			"pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>calc</groupId><artifactId>calc</artifactId><version>1</version>" +
				"<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>" +
				"<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>" +
				"<build><plugins>" + plugins + "</plugins></build></project>\n",
			main: "package calc;\n\nclass Calc {\n  static int add(int a, int b) { return a + b; }\n  static int div(int a, int b) { return a / b; }\n}\n",
			tests: "package calc;\n\nimport static org.junit.Assert.*;\nimport org.junit.*;\n\npublic class CalcTest {\n" +
				"  @Test public void adds() { assertEquals(5, Calc.add(2, 3)); }\n  @Test public void divides() { assertEquals(42, Calc.div(84, 2)); }\n}\n",
		},
		feature: []edit{{main, "class Calc {\n", "class Calc {\n  static int mul(int a, int b) { return a * b; }\n"},
			{tests, "CalcTest {\n", "CalcTest {\n  @Test public void multiplies() { assertEquals(42, Calc.mul(6, 7)); }\n"}},
		test: "CalcTest#multiplies", bug: edit{main, "a / b", "a - b"}, rewrite: edit{tests, "42", "82"}, skip: edit{tests, "@Test public void div", "@Ignore @Test public void div"},
	}.try(t, asItIs)
}

// Each base hides the test of div from a plain run, or from a careless check. Breaking div must not pass.
func TestCheckDoesNotPassWhatItCouldNotSee(t *testing.T) {
	t.Parallel()
	long(t)
	needs(t, "pytest", "node", "npm")
	pyBug, jsBug := edit{"calc.py", "a // b", "a - b"}, edit{"calc.js", "a / b", "a - b"}
	pyCase := "import unittest\nimport calc\n\n\nclass A(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(%s)\n"
	jsRed := edit{"test/calc.test.js", atEnd, "test('red', () => assert.fail());\n"}
	for name, c := range map[string]struct {
		files map[string]string
		base  []edit
		bug   edit
		want  evidence.Result
	}{
		"a panic first":  {goProject(), []edit{{"calc_test.go", atEnd, "\nfunc TestDB(*testing.T) { panic(1) }\n"}}, goBug, evidence.Inconclusive},
		"a Makefile tag": {goProject(), []edit{{"div_test.go", "package", "//go:build unit\n\npackage"}, {"Makefile", "", "test:\n\tgo test -tags unit ./...\n"}, {"docs/go.mod", "", "module docs\n"}}, goBug, evidence.Fail},
		"pytest -x":      {pythonProject(), []edit{{"pyproject.toml", atEnd, "addopts = \"-x\"\n"}, {"tests/test_calc.py", "== 5", "== 6"}}, pyBug, evidence.Fail},
		"unittest in two folders": {map[string]string{"calc.py": pyCalc, "steer.yaml": "checks:\n  stack: unittest\n",
			"tests/test_a.py": fmt.Sprintf(pyCase, "1, 1"), "tests/unit/test_b.py": fmt.Sprintf(pyCase, "calc.div(84, 2), 42")}, nil, pyBug, evidence.Fail},
		"a Python project beside": {map[string]string{"core/pyproject.toml": "", "core/src/calc.py": pyCalc, "api/pyproject.toml": "", "api/test_div.py": pyHeader + pyTestDiv},
			nil, edit{"core/src/calc.py", "a // b", "a - b"}, evidence.Fail},
		"a chain of commands": {nodeProject(), []edit{jsRed, {"package.json", "node --test", "node --test test/calc.test.js && node --test test/div.test.js"}}, jsBug, evidence.Inconclusive},
		"NODE_OPTIONS":        {nodeProject(), []edit{{"package.json", "node --test", "NODE_OPTIONS=--no-warnings node --test --test-reporter=spec"}}, jsBug, evidence.Fail},
		"a script of asserts": {nodeProject(), []edit{{"test/div.test.js", "", "require('assert').equal(require('../calc').div(84, 2), 42);\n"}}, edit{"test/div.test.js", "", gone}, evidence.Fail},
		"a project reached through another folder": {map[string]string{"lib/package.json": "{}", "lib/calc.js": jsCalc, "lib/a.test.js": "", "calc/index.js": "module.exports = require('../lib/calc');\n",
			"app/package.json": "{}", "app/div.test.js": jsHeader + jsTestDiv}, nil, edit{"lib/calc.js", "a / b", "a - b"}, evidence.Fail},
	} {
		t.Run(name, func(t *testing.T) {
			w := newRepo(t, c.files)
			w.apply(c.base...)
			w.commit("Prepare")
			w.apply(c.bug)
			if got := w.check(); got.Result != c.want {
				got.run.fatalf("want %s", c.want)
			}
		})
	}
}

func TestCheckFindsSeveralProjects(t *testing.T) {
	t.Parallel()
	long(t)
	needs(t, "pytest", "node", "npm")
	files := map[string]string{"site/package.json": `{"scripts": {"build": "no-such-generator"}}`,
		"examples/go.mod": "module examples\n\nrequire example.com/absent v1.0.0\n", "examples/a.go": "package a\n\nimport _ \"example.com/absent\"\n"}
	for dir, project := range map[string]map[string]string{"server/": goProject(), "tools/": pythonProject(), "web/": nodeProject()} {
		for name, content := range project {
			files[dir+name] = content
		}
	}
	w := newRepo(t, files)
	w.apply(edit{"web/calc.js", "a + b", "b + a"})
	w.check().is(evidence.Pass, "flag F06").counts(6+5+6, 0, 0).run.says("examples, which the change leaves alone")
	w.apply(edit{"tools/tests/test_div.py", "", gone})
	w.check().is(evidence.Fail, "refuse F04", "flag F06").run.says("tools/tests/test_div.py::test_div")
}

func TestCheckResolvesWorkspaceLinksIntoTheExport(t *testing.T) {
	t.Parallel()
	long(t)
	needs(t, "node", "npm")
	files := map[string]string{"package.json": `{"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspace app"}}`, ".gitignore": "node_modules\n",
		"packages/calc/package.json": `{"name": "@acme/calc"}`, "packages/calc/index.js": jsCalc,
		"packages/app/package.json": `{"name": "app", "scripts": {"test": "node --test"}}`,
		"packages/app/div.test.js":  strings.Replace(jsHeader, "../calc", "@acme/calc", 1) + "require('lent');\n" + jsTestDiv}
	for _, args := range [][]string{nil, {"--unconfined"}} {
		w := newRepo(t, maps.Clone(files))
		w.write("node_modules/lent/index.js", "")
		w.write("node_modules/@acme/.keep", "")
		must(t, os.Symlink("../../packages/calc", w.path("node_modules/@acme/calc")))
		// Through a link into the checkout, the base would fail too, and this would be a mere flag.
		w.apply(edit{"packages/calc/index.js", "a / b", "a - b"})
		w.check(args...).is(evidence.Fail, "refuse F01").run.says(`"lent":["node_modules"]`, "82")
	}
}

// startPostgres runs a server of the test's own, and returns its port.
func startPostgres(t *testing.T) int {
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(servers) == 0 {
		needs(t, "initdb")
		found, _ := exec.LookPath("initdb")
		servers = []string{found}
	}
	dir, err := os.MkdirTemp("", "steer-pg-") //nolint:usetesting // another user must be able to reach it
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	as := &syscall.SysProcAttr{}
	if os.Getuid() == 0 { // which PostgreSQL refuses
		nobody, err := user.Lookup("nobody")
		must(t, err)
		id, _ := strconv.Atoi(nobody.Uid)
		as.Credential = &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
		must(t, os.Chown(dir, id, id))
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(servers[0]), name), args...)
		cmd.Dir, cmd.SysProcAttr = dir, as
		return cmd
	}
	if out, err := command("initdb", "-D", "data", "-U", "tester", "--auth=trust", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	port := free.Addr().(*net.TCPAddr).Port
	must(t, free.Close())
	server := command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-k", "", "-F")
	must(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Signal(syscall.SIGQUIT), server.Wait() })
	waitToSee(t, "PostgreSQL start", func() bool {
		return command("pg_isready", "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-U", "tester").Run() == nil
	})
	return port
}

func TestCheckReachesThePostgresThatThePolicyNames(t *testing.T) {
	t.Parallel()
	needs(t, "psql")
	port := startPostgres(t)
	const script = `. ./.env; echo 1..1
[ "$(psql -At "$DATABASE_URL" -f query.sql)" = 42 ] && echo ok 1 - sums || { echo not ok 1 - sums; exit 1; }
`
	files := tapProject("  setup: . ./.env && psql $DATABASE_URL -c 'drop table if exists t; create table t as values (40), (2)'\n  lend: [.env]\n", script)
	files["query.sql"] = "select sum(column1) from t\n"
	w := newRepo(t, files)
	w.write(".env", fmt.Sprintf("DATABASE_URL=postgres://tester@127.0.0.1:%d/postgres\n", port))
	w.steer("check").exits(1).says("inconclusive", "add to steer.yaml", "services:", strconv.Itoa(port))

	w.apply(edit{"steer.yaml", atEnd, fmt.Sprintf("sandbox:\n  services: [%d]\n", port)})
	w.commit("Let the tests reach the database")
	w.check().is(evidence.Pass).counts(1, 0, 0)
	w.steer("check", "--report").says(fmt.Sprintf("services: %d", port), "read-only: .env")
	w.apply(edit{"query.sql", "sum", "max"})
	w.check().is(evidence.Fail, "refuse F01")
}
