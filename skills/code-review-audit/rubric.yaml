name: code review
against: the diff itself. Follow one finding to its line, and one clause that is called met to its test
given: [clause_count TASK-BILL-004 2, clause_of 1.1 TASK-BILL-004, clause_of 1.2 TASK-BILL-004, changes 2, changed bill/refund.go, changed bill/refund_test.go,
  "exists bill/refund.go:31", "exists bill/refund.go:18", "exists bill/refund.go:29", "exists bill/refund_test.go:44", passed TestPartialRefund, passed TestRefundOnce]
fields: {task: text, decision: approve|request changes}
tables:
  clauses:
    section: Clauses|Clause review
    min: 0
    columns: {Clause: id, Result: met|partly met|not met|not applicable, Where: optional list, Tests: optional list}
  files:
    section: Files|Changed files
    columns: {File: id, What changes: text}
  findings:
    section: Findings
    min: 0
    columns: {Severity: blocker|major|minor, At: text, Problem: text, Remedy|Fix: text}
rules:
  - id: every-clause
    says: The rows are the task's clauses, by number alone, with none left out
    must: clause_count(task, count(clauses)) and all(clauses, clause_of(clause, task))
    fix: give each clause of {task} one row
    break: "| 1.2 | met | bill/refund.go:18 | TestRefundOnce |\n =>"
  - id: every-file
    says: The files are exactly those that the change touches
    must: changed(files.file) and changes(count(files))
    fix: read each changed file, and give it one row
    break: "| bill/refund_test.go | two => | bill/invoice.go | two"
  - id: grounded
    says: A clause that is met points at the path:line that meets it
    each: clauses
    if: result in ["met", "partly met"]
    must: has(where) and exists(where)
    fix: cite a line of the checkout
    break: refund.go:18 => refund.go:180
  - id: tested
    says: Each test that is cited passed in steer's check
    each: clauses
    if: has(tests)
    must: passed(tests)
    fix: name the test as its runner does, or leave the cell empty
    break: TestRefundOnce => TestIdempotency
  - id: located
    says: A finding points at a path:line that exists, or at a file that the change deletes
    each: findings
    must: exists(at) or not (at matches `:\d+`) and changed(at)
    fix: cite the line where it goes wrong
    break: refund.go:29 => refunds.go:29
  - id: follows
    says: It approves only with no blocker and no clause unmet, and asks for changes only with a reason
    must: 'decision == "approve" ? none(findings, severity == "blocker") and none(clauses, result in ["partly met", "not met"]) : count(findings) > 0'
    fix: change the decision, or say what is wrong
    break: "decision: request changes => decision: approve"
  - id: let-through
    severity: judgment
    says: It approves despite a major finding, or a clause that it sets aside. Can that wait?
    if: decision == "approve" and (any(findings, severity == "major") or any(clauses, result == "not applicable"))
    fix: the approver decides at gate 1
    break: ["decision: request changes => decision: approve", "| blocker => | major", "partly met => met"]
