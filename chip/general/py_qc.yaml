title: Python quality
summary: Run a Python project's tests, or its linter.
perks:
  - id: test
    summary: Run pytest, from the project's .venv if it has one.
    limits: In the sandbox the project is read-only, and there is no network.
    inputs:
      PROJECT_DIR: &project {type: dir, required: true, description: the project}
      TEST_DIR: {description: "the tests, inside the project"}
      PYTEST_ARGS: {description: "options that choose tests or shape the report, such as -x -k 'a or b'"}
    outputs: [pytest.out]
    fixture:
      calc.py: "import os\n\nTWO = 2\n"
      tests/test_calc.py: "from calc import TWO\n\ndef test_two():\n    assert TWO == 2\n\ndef test_three():\n    assert TWO == 3\n"
    test:
      requires: [pytest]
      vars: {PROJECT_DIR: "${FIXTURE}", TEST_DIR: tests, PYTEST_ARGS: "-q -k 'not three'"}
      expect: {contains: {pytest.out: "1 passed, 1 deselected"}}
  - id: lint
    summary: Run ruff or, without it, flake8, and fail on a finding.
    inputs:
      PROJECT_DIR: *project
      LINT_TARGET: {description: a file or folder inside the project}
    outputs: [lint.out]
    fixture: {calc.py: "import os\n"}
    test:
      probe: command -v ruff || command -v flake8
      vars: {PROJECT_DIR: "${FIXTURE}"}
      expect: {exit: 1, contains: {lint.out: F401}}
