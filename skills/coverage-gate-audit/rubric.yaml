name: coverage report
against: the new tests. Look for one that runs the changed lines and asserts nothing about them
given: [coverage 48 45, untested bill/refund.go 2, untested cmd/billd/main.go 1]
fields: {changed: number, covered: number, coverage: percent, floor: percent, gate: pass|fail}
tables:
  gaps:
    section: Unrun lines|Untested lines
    min: 0
    columns: {File: id, Lines: number, Kind: error path|other process|other system|logic, If they were wrong: text}
rules:
  - id: measured
    says: The counts are those of steer's own check
    must: coverage(changed, covered)
    fix: copy them from steer check --json
    break: ["changed: 48 => changed: 49", "covered: 45 => covered: 46", "93.8% => 93.9%"]
  - id: share
    says: Coverage is covered lines over changed lines
    if: changed > 0
    must: abs(coverage - covered / changed) < 0.001 or about(coverage, covered / changed)
    fix: write {percent(covered / changed)}
    break: 93.8% => 98.3%
  - id: gate
    says: The gate passes exactly when the unrounded share reaches the floor
    must: (gate == "pass") == (covered >= floor * changed)
    fix: report the gate as it is, and add tests
    break: "floor: 90% => floor: 95%"
  - id: accounted
    says: The rows add up to all the unrun lines
    must: sum(gaps.lines) == changed - covered
    fix: account for {changed - covered} lines
    break: "| cmd/billd/main.go | 1 | other process | The route would answer 404, which the deploy's smoke test would show |\n =>"
  - id: per-file
    says: Each file has the number of unrun lines that the check found
    each: gaps
    must: untested(file, lines)
    fix: count them under coverage.untested
    break: bill/refund.go => bill/invoice.go
  - id: logic-unrun
    severity: judgment
    says: Ordinary logic ships that no test has run. Is that acceptable?
    each: gaps
    if: kind == "logic"
    fix: have the reviewer read those lines
    break: "| error path | => | logic |"
