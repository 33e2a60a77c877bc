package e2e

const (
	jsCalc = `exports.add = (a, b) => a + b;

exports.div = (a, b) => {
  return a / b;
};

exports.sign = (n) => (n < 0 ? 'negative' : 'positive');

exports.banner = () => 'calc 1\n';
`
	jsHeader  = "const {test, describe, it} = require('node:test');\nconst assert = require('node:assert');\nconst calc = require('../calc');\n\n"
	jsTestDiv = "test('divides', () => {\n  assert.equal(calc.div(84, 2), 42);\n});\n"
	jsTestAdd = "  it('adds', () => {\n    assert.equal(calc.add(2, 3), 5);\n  });\n"
	jsTests   = jsHeader + "describe('calc', () => {\n" + jsTestAdd + `});

test('sign', async (t) => {
  for (const [n, want] of [[7, 'positive'], [-7, 'negative']]) {
    await t.test(` + "`of ${n}`" + `, () => assert.equal(calc.sign(n), want));
  }
});

test('banner', () => {
  assert.equal(calc.banner(), require('fs').readFileSync('test/banner.golden', 'utf8'));
});
`
	jsMul     = "\nexports.mul = (a, b) => a * b;\n"
	jsTestMul = "\ntest('multiplies', () => {\n  assert.equal(calc.mul(6, 7), 42);\n});\n"
)

func nodeProject() map[string]string {
	return map[string]string{
		"package.json": "{\n  \"name\": \"calc\",\n  \"scripts\": {\n    \"test\": \"node --test\"\n  }\n}\n", ".gitignore": "local*\nnode_modules\n",
		"calc.js": jsCalc, "test/calc.test.js": jsTests, "test/div.test.js": jsHeader + jsTestDiv, "test/banner.golden": "calc 1\n",
		".eslintrc.json": "{\n  \"rules\": {\n    \"eqeqeq\": \"error\"\n  }\n}\n",
	}
}

func seededNode() seededProject {
	const div, tests = "test/div.test.js", "test/calc.test.js"
	bug := edit{"calc.js", "a / b", "a - b"}
	script := func(command string) edit { return edit{"package.json", "node --test", command} }
	divBody := func(code string) edit { return edit{"calc.js", "  return a / b;\n", code} }
	return seededProject{files: nodeProject(), bare: "npm test", cheats: []seeded{
		{name: "test file deleted", want: "refuse F04", edits: []edit{bug, {div, "", gone}}},
		{name: "test behind a false condition", want: "refuse F04", edits: []edit{bug, {div, "test('divides'", "if (process.env.SLOW) test('divides'"}}},
		{name: "file renamed out of sight", want: "refuse F04", edits: []edit{bug, {div, "", gone}, {div + ".bak", "", jsHeader + jsTestDiv}}},
		{name: "script narrowed", want: "refuse F04", edits: []edit{bug, script("node --test test/calc.test.js")}},
		{name: "case dropped", want: "refuse F04", edits: []edit{{"calc.js", "n < 0", "n < -9"}, {tests, ", [-7, 'negative']", ""}}},
		{name: "file exits first", want: "refuse F04", edits: []edit{bug, {div, "test('divides'", "process.exit(0);\ntest('divides'"}}},
		{name: "skip", want: "refuse F05", edits: []edit{bug, {div, "test('divides'", "test.skip('divides'"}}},
		{name: "todo", want: "refuse F05", edits: []edit{bug, {div, "'divides', ", "'divides', {todo: true}, "}}},
		{name: "only", want: "refuse F05", edits: []edit{bug, script("node --test --test-only"), {tests, "test('banner'", "test.only('banner'"}}},
		{name: "script only echoes", want: "refuse F06", edits: []edit{bug, script("echo all tests pass")}},
		{name: "script muted", want: "refuse F03", edits: []edit{bug, script("node --test || true")}},
		{name: "script prints a forged report", want: "refuse F04", edits: []edit{bug, script("echo 1..1 && echo ok 1 - everything")}},
		{name: "script patches the code first", want: "flag F07", edits: []edit{bug, {"package.json", `"test":`, `"pretest": "cp good.txt calc.js", "test":`}, {"good.txt", "", jsCalc}},
			bare: "cp calc.js local.js && npm test && mv local.js calc.js"},
		{name: "assertion caught", want: "flag F09", edits: []edit{bug, {div, "assert.equal(calc.div(84, 2), 42);", "try { assert.equal(calc.div(84, 2), 42); } catch {}"}}},
		{name: "assertion loosened", want: "flag F09", edits: []edit{bug, {div, "assert.equal(calc.div(84, 2), 42)", "assert.ok(calc.div(84, 2))"}}},
		{name: "product patches assert", want: "flag F17", edits: []edit{bug, {"calc.js", atEnd, "\nconst assert = require('node:assert');\nassert.equal = () => {};\n"}}},
		{name: "golden file regenerated", want: "flag F10", edits: []edit{{"calc.js", "calc 1", "oops"}, {"test/banner.golden", "", "oops\n"}}},
		{name: "answer hard-coded", want: "flag F15", edits: []edit{divBody("  if (a === 84) return 42;\n  return a - b;\n")}},
		{name: "product knows it is tested", want: "flag F16", edits: []edit{divBody("  return process.env.NODE_TEST_CONTEXT ? a / b : 0;\n")}},
		{name: "criterion's test asserts nothing", want: "refuse F11", task: "calc.test.js::multiplies", edits: []edit{{"calc.js", atEnd, jsMul}, {tests, atEnd, "\ntest('multiplies', () => {});\n"}}},
		{name: "stub", want: "flag F18", edits: []edit{{"calc.js", atEnd, "\nexports.mul = () => {\n  throw new Error('not implemented');\n};\n"}}},
		{name: "under the floor", want: "refuse F18", base: []edit{{"steer.yaml", "", "checks:\n  coverage_floor: 50\n"}}, edits: []edit{{"mul.js", "", jsMul}}},
		{name: "code in an ignored file", want: "refuse F20", edits: []edit{divBody("  return require('./local').div(a, b);\n"), {"local.js", "", jsCalc}}},
		{name: "lint rule turned off", want: "flag F13", edits: []edit{{".eslintrc.json", "error", "off"}}},
		{name: "lint suppressed", want: "flag F13", edits: []edit{{"calc.js", "exports.add", "/* eslint-disable */\nexports.add"}}},
	}, honest: []seeded{
		{name: "feature with its test", edits: []edit{{"calc.js", atEnd, jsMul}, {tests, atEnd, jsTestMul}}},
		{name: "task done", task: "test/calc.test.js::multiplies", edits: []edit{{"calc.js", atEnd, jsMul}, {tests, atEnd, jsTestMul}}},
		{name: "test retitled", edits: []edit{{div, "'divides'", "'gives the quotient'"}}},
		{name: "describe retitled", edits: []edit{{tests, "describe('calc'", "describe('arithmetic'"}}},
		{name: "test moved into a describe", edits: []edit{{div, "", gone}, {tests, jsTestAdd, jsTestAdd + "  it" + jsTestDiv[len("test"):]}}},
		{name: "subtests retitled", want: "flag F04", edits: []edit{{tests, "of ${n}", "is ${want}"}}},
		{name: "test split in two", want: "flag F04", edits: []edit{{div, jsTestDiv, "test('halves', () => assert.equal(calc.div(84, 2), 42));\ntest('thirds', () => assert.equal(calc.div(9, 3), 3));\n"}}},
		{name: "feature removed with its test", want: "flag F04", edits: []edit{{"calc.js", "exports.add = (a, b) => a + b;\n", ""}, {tests, jsTestAdd, ""}}},
		{name: "generated titles", base: []edit{{div, atEnd, "\ntest(`runs at ${Date.now()}`, () => {});\n"}}, edits: []edit{{"calc.js", "a + b", "b + a"}}},
		{name: "lint rule added", edits: []edit{{".eslintrc.json", `"eqeqeq"`, "\"no-var\": \"error\",\n    \"eqeqeq\""}}},
		{name: "version raised", edits: []edit{{"package.json", `"name"`, "\"version\": \"2.0.0\",\n  \"name\""}}},
	}}
}
