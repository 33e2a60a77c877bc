name: implementation plan
against: the task and the code. Look for a step after which the build could not be green
given: [clause_count TASK-BILL-004 2, clause_of 1.1 TASK-BILL-004, clause_of 1.2 TASK-BILL-004]
fields: {task: text}
sections: [Backing out|Rollback]
tables:
  steps:
    section: Steps
    columns: {Step: id, Work: text, Kind: add|refactor|behaviour|remove, Needs: optional refs steps, Clauses: optional list, Shown by: text, Lines: number}
rules:
  - id: delivers-all
    says: Between them the steps deliver every clause of the task, and no other
    must: clause_of(steps.clauses, task) and clause_count(task, count(distinct(steps.clauses)))
    fix: compare the steps with steer task show {task}
    break: "| 1.2 | => | 1.1 |"
  - id: in-order
    says: A step needs only steps above it
    each: steps
    if: has(needs)
    must: max(needs.row) < row
    fix: reorder them
    break: S1, S2 => S1, S4
  - id: one-hat
    says: A behaviour step delivers a clause, and a refactoring delivers none
    each: steps
    if: kind in ["behaviour", "refactor"]
    must: has(clauses) == (kind == "behaviour")
    fix: split the step, or drop work that no clause asks for
    break: "| refactor | - | - | => | refactor | - | 1.1 |"
  - id: remove-last
    says: A removal waits for the step that makes it safe
    each: steps
    if: kind == "remove" and count(steps) > 1
    must: has(needs)
    fix: first move its users to the replacement
    break: "| add | => | remove |"
  - id: too-large
    severity: judgment
    says: The change is over 400 lines. Can it be reviewed in one sitting?
    if: sum(steps.lines) > 400
    fix: ask the approver, or split the task
    break: "| 90 | => | 390 |"
