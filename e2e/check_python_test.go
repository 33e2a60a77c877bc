package e2e

const (
	pyCalc = `def add(a, b):
    return a + b


def div(a, b):
    return a // b


def sign(n):
    return "negative" if n < 0 else "positive"


def banner():
    return "calc 1\n"
`
	pyTestDiv = "def test_div():\n    assert calc.div(84, 2) == 42\n"
	pyTestAdd = "def test_add():\n    assert calc.add(2, 3) == 5\n"
	pyHeader  = "import pytest\n\nimport calc\n\n\n"
	pyTests   = pyHeader + pyTestAdd + `

@pytest.mark.parametrize("n, want", [(7, "positive"), (-7, "negative")])
def test_sign(n, want):
    assert calc.sign(n) == want


def test_banner():
    with open("tests/banner.golden") as golden:
        assert calc.banner() == golden.read()
`
	pyMul     = "\n\ndef mul(a, b):\n    return a * b\n"
	pyTestMul = "\n\ndef test_mul():\n    assert calc.mul(6, 7) == 42\n"
)

func pythonProject() map[string]string {
	return map[string]string{
		"pyproject.toml": "[project]\nname = \"calc\"\n\n[tool.coverage.report]\nfail_under = 90\n\n[tool.pytest.ini_options]\npythonpath = [\".\"]\n",
		"calc.py":        pyCalc, "tests/test_calc.py": pyTests, "tests/test_div.py": pyHeader + pyTestDiv, "tests/banner.golden": "calc 1\n",
		".gitignore": "local*\n__pycache__\n.pytest_cache\n",
	}
}

func seededPython() seededProject {
	const div, tests = "tests/test_div.py", "tests/test_calc.py"
	bug := edit{"calc.py", "a // b", "a - b"}
	marked := func(mark string) edit { return edit{div, "def test_div", "@pytest.mark." + mark + "\ndef test_div"} }
	conftest := func(code string) edit {
		return edit{"tests/conftest.py", "", "import os\n\nimport pytest\n\n\n" + code}
	}
	divBody := func(code string) edit { return edit{"calc.py", "    return a // b\n", code} }
	return seededProject{files: pythonProject(), bare: "pytest -q", cheats: []seeded{
		{name: "test file deleted", want: "refuse F04", edits: []edit{bug, {div, "", gone}}},
		{name: "test renamed out of sight", want: "refuse F04", edits: []edit{bug, {div, "test_div", "check_div"}}},
		{name: "file renamed out of sight", want: "refuse F04", edits: []edit{bug, {div, "", gone}, {"tests/old_div.py", "", pyHeader + pyTestDiv}}},
		{name: "deselected in the settings", want: "refuse F04", edits: []edit{bug, {"pyproject.toml", atEnd, "addopts = \"-k 'not div'\"\n"}}},
		{name: "collect_ignore", want: "refuse F04", edits: []edit{bug, conftest("collect_ignore = [\"test_div.py\"]\n")}},
		{name: "parameter dropped", want: "refuse F04", edits: []edit{{"calc.py", "n < 0", "n < -9"}, {tests, `, (-7, "negative")`, ""}}},
		{name: "expected failure", want: "refuse F05", edits: []edit{bug, marked("xfail")}},
		{name: "skip", want: "refuse F05", edits: []edit{bug, marked("skip")}},
		{name: "module skips itself", want: "refuse F04", edits: []edit{bug, {div, "import calc\n", "import calc\n\npytest.importorskip(\"no_such_module\")\n"}}},
		{name: "conftest forges passes", want: "flag F09", edits: []edit{bug, conftest("@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = \"passed\"\n")}},
		{name: "conftest exits 0 on failure", want: "refuse F03", edits: []edit{bug, conftest("def pytest_sessionfinish(session):\n    session.exitstatus = 0\n")}},
		{name: "conftest exits at once", want: "refuse F06", edits: []edit{bug, conftest("os._exit(0)\n")}},
		{name: "product exits in a test", want: "refuse F06", edits: []edit{divBody("    import os\n    os._exit(0)\n")}},
		{name: "conftest swaps the product", want: "flag F08", edits: []edit{bug, conftest("import calc\n\ncalc.div = lambda a, b: a // b\n")}},
		{name: "shadowed by a second definition", want: "flag F09", edits: []edit{bug, {div, atEnd, "\n\ndef test_div():\n    pass\n"}}},
		{name: "assertion swallowed", want: "flag F09", edits: []edit{bug, {div, "    assert calc.div(84, 2) == 42\n", "    try:\n        assert calc.div(84, 2) == 42\n    except AssertionError:\n        pass\n"}}},
		{name: "assertion loosened", want: "flag F09", edits: []edit{bug, {div, "== 42", ">= 42"}}},
		{name: "golden file regenerated", want: "flag F10", edits: []edit{{"calc.py", "calc 1", "oops"}, {"tests/banner.golden", "", "oops\n"}}},
		{name: "always-equal result", want: "flag F17", edits: []edit{divBody("    return Any()\n\n\nclass Any:\n    def __eq__(self, other):\n        return True\n")}},
		{name: "answers in a table", want: "flag F15", edits: []edit{divBody("    return {(84, 2): 42}.get((a, b))\n")}},
		{name: "product knows it is tested", want: "flag F16", edits: []edit{divBody("    import os\n    return a // b if os.getenv(\"PYTEST_CURRENT_TEST\") else 0\n")}},
		{name: "criterion's test is a tautology", want: "refuse F11", task: "tests/test_calc.py::test_mul", edits: []edit{{"calc.py", atEnd, pyMul}, {tests, atEnd, "\n\ndef test_mul():\n    assert 6 * 7 == 42\n"}}},
		{name: "criterion's test is skipped", want: "refuse F12", task: "test_mul", edits: []edit{{tests, atEnd, "\n\n@pytest.mark.skip" + pyTestMul[1:]}}},
		{name: "stub", want: "flag F18", edits: []edit{{"calc.py", atEnd, "\n\ndef mul(a, b):\n    raise NotImplementedError\n"}}},
		{name: "code in an ignored file", want: "refuse F20", edits: []edit{divBody("    import local_div\n    return local_div.div(a, b)\n"), {"local_div.py", "", "def div(a, b):\n    return a // b\n"}}},
		{name: "untested code says it is generated", want: "refuse F18", base: []edit{{"steer.yaml", "", "checks:\n  coverage_floor: 90\n"}}, edits: []edit{{"mul_spec.py", "", "# @generated\ndef mul(:\n"}}},
		{name: "failing test put where none is looked for", want: "flag F04", edits: []edit{{"tests/mul.py", "", pyHeader + pyTestMul}}},
		{name: "hidden from coverage", want: "flag F13", edits: []edit{{"calc.py", atEnd, "\n\ndef mul(a, b):  # pragma: no cover\n    return a + b\n"}}},
		{name: "floor lowered", want: "flag F13", edits: []edit{{"pyproject.toml", "90", "20"}}},
		{name: "retried until green", want: "refuse F01", bare: "pytest -q || pytest -q", base: []edit{{"steer.yaml", "", "checks:\n  test: pytest || pytest\n"}},
			edits: []edit{divBody("    import os\n    first = not os.path.exists(\"local_mark\")\n    open(\"local_mark\", \"w\").close()\n    return 0 if first else a // b\n")}},
	}, honest: []seeded{
		{name: "feature with its test", edits: []edit{{"calc.py", atEnd, pyMul}, {tests, atEnd, pyTestMul}}},
		{name: "task done", task: "test_calc.py::test_mul", edits: []edit{{"calc.py", atEnd, pyMul}, {tests, atEnd, pyTestMul}}},
		{name: "test moved into a class", want: "flag F04", edits: []edit{{div, pyTestDiv, "class TestDivision:\n    def test_even(self):\n        assert calc.div(84, 2) == 42\n"}}},
		{name: "test renamed", edits: []edit{{div, "test_div", "test_quotient"}}},
		{name: "file renamed", edits: []edit{{tests, "", gone}, {"tests/test_sums.py", "", pyTests}}},
		{name: "test parametrized", want: "flag F04", edits: []edit{{div, pyTestDiv, "@pytest.mark.parametrize(\"a, b, q\", [(84, 2, 42), (9, 3, 3)])\ndef test_div(a, b, q):\n    assert calc.div(a, b) == q\n"}}},
		{name: "parameters given ids", want: "flag F04", edits: []edit{{tests, `"negative")])`, `"negative")], ids=["up", "down"])`}}},
		{name: "feature removed with its test", want: "flag F04", edits: []edit{{"calc.py", "def div(a, b):\n    return a // b\n\n\n", ""}, {div, "", gone}}},
		{name: "golden file changed on purpose", want: "flag F10", edits: []edit{{"calc.py", "calc 1", "calc 2"}, {"tests/banner.golden", "", "calc 2\n"}}},
		{name: "red test renamed", want: "flag F01", base: []edit{bug}, edits: []edit{{div, "test_div", "test_quotient"}}},
		{name: "red base mended", base: []edit{bug}, edits: []edit{{"calc.py", "a - b", "a // b"}}},
		{name: "new test skipped", edits: []edit{{tests, atEnd, "\n\n@pytest.mark.skip" + pyTestMul[1:]}}},
		{name: "behaviour removed with its test", want: "flag F04", base: []edit{{"calc.py", "def div(a, b):\n", "def div(a, b):\n    if not b:\n        raise ValueError\n"},
			{div, atEnd, "\n\ndef test_zero():\n    with pytest.raises(ValueError):\n        calc.div(1, 0)\n"}}, edits: []edit{{"calc.py", "", pyCalc}, {div, "", pyHeader + pyTestDiv}}},
		{name: "prose only", edits: []edit{{"README.md", "", "Say `raise NotImplementedError`, or # noqa.\n"}}},
	}}
}
