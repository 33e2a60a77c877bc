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
