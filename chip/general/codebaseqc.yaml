title: Code quality
summary: Find unused, undocumented and untested code, or run steer's own check.
perks:
  - id: audit
    summary: List Python functions that nothing uses, that lack a contract, or that no test names.
    limits: It goes by names, and does not run the code.
    steps: [codebaseqc_usage, codebaseqc_contract, codebaseqc_coverage]
    requires: [python3]
    inputs:
      PROJECT_DIR: {type: dir, required: true, description: the project}
      SRC_DIR: {description: "the sources, relative to the project; by default all of it"}
      TEST_DIR: {description: "the tests, relative to the project; by default whatever is named as a test"}
    outputs: [usage_gaps.json, contract_gaps.json, coverage_gaps.json]
    fixture:
      calc.py: |
        def add(a: int, b: int) -> int:
            """Return the sum."""
            return a + b

        def forgotten(x):
            return add(x, 1)
      tests/test_calc.py: |
        from calc import add

        def test_add():
            assert add(1, 2) == 3
    test:
      vars: {PROJECT_DIR: "${FIXTURE}"}
      expect:
        json:
          usage_gaps.json: {count: 1, gaps: [{name: forgotten}]}
          contract_gaps.json: {count: 1, gaps: [{name: forgotten}]}
          coverage_gaps.json: {count: 1, gaps: [{name: forgotten}]}
  - id: setup
    summary: Put the same audit in a folder, as a script that needs no steer.
    limits: A codebaseqc.sh that differs is never overwritten.
    inputs:
      TARGET_DIR: {type: dir, required: true, grants: write, description: the folder}
    outputs: [setup.json]
    test:
      vars: {TARGET_DIR: "${FIXTURE}/tools"}
      expect: {contains: {"${FIXTURE}/tools/codebaseqc.sh": "def main("}}
  - id: check
    summary: Run steer check on a repository's files as they are, and fail unless they are green.
    limits: Tests have no network, not even loopback, and no warm cache. The result moves no task, and is no evidence for one.
    requires: [git]
    inputs:
      PROJECT_DIR: {type: dir, required: true, grants: git-read, description: a folder in the repository}
      BASE: {description: the revision to compare with; by default as steer check chooses it}
    outputs: [check.json]
    fixture:
      steer.yaml: "checks:\n  test: sh test.sh\n  report: tap\n"
      test.sh: "echo 1..1\nif grep -q good state.txt; then echo ok 1 - state; else echo not ok 1 - state; exit 1; fi\n"
      state.txt: "good\n"
    test:
      setup: [git init -q -b main, git add -A, git -c user.name=Test -c user.email=test@example.com commit -q -m Start, echo bad >state.txt]
      vars: {PROJECT_DIR: "${FIXTURE}"}
      expect: {exit: 1, json: {check.json: {result: fail, tests: {failed: 1}}}}
