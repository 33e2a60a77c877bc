name: hardening record
against: the inspection report. See that no severity was lowered, and that each test fails without its commit
given: [in_file docs/inspections/billing.md F1, in_file docs/inspections/billing.md F2, in_file docs/inspections/billing.md F3,
  in_range 9c03e5a 4f2a9c1 b81d07e, passed TestExportRefusesUnknownSort, is_task TASK-BILL-009]
fields: {inspection: text, findings: number, from: text, to: text, date: date}
tables:
  rows:
    section: Dispositions
    columns:
      {Finding: id, Severity: low|medium|high|critical, Outcome: fixed|deferred|accepted|refuted, Commit: optional text, Test: optional list,
       Task: optional text, Until: optional date, Note: text}
rules:
  - id: none-dropped
    says: There is a row for each of the inspection's findings, under its id there
    must: count(rows) == findings and all(rows, in_file(inspection, finding))
    fix: go through {inspection} again
    break: "findings: 3 => findings: 4"
  - id: fixed
    says: A fix has a commit made since the inspection, and a test that passed in steer's check
    each: rows
    if: outcome == "fixed"
    must: has(commit) and has(test) and in_range(commit, from, to) and passed(test)
    fix: cite both, or it is not fixed yet
    break: 9c03e5a => 1d77b20
  - id: deferred
    says: What is deferred has a task in the backlog
    each: rows
    if: outcome == "deferred"
    must: has(task) and is_task(task)
    fix: run steer task new
    break: TASK-BILL-009 => -
  - id: lapses
    says: An acceptance lapses within a year
    each: rows
    if: outcome == "accepted"
    must: until > date and until <= add_months(date, 12)
    fix: set a date up to {add_months(date, 12)}
    break: 2027-08-01 => 2029-08-01
  - id: left-open
    severity: judgment
    says: A high or critical finding is not fixed. Does the system's owner agree?
    each: rows
    if: rank(severity) >= 3 and outcome != "fixed"
    fix: get their decision
    break: "F2 | medium => F2 | critical"
