name: backlog update
against: the output of steer status. Look for a task that waits or has come back, and is not mentioned
given: [task_is TASK-BILL-004 testing, task_is TASK-BILL-005 ready_to_implement, signed TASK-BILL-004 review lead 2027-02-04]
sections: [Waiting]
tables:
  moves:
    section: Moves
    columns:
      Task: text
      Date: date
      From: &status draft|ready_to_implement|implementing|ready_to_review|reviewing|ready_to_test|testing|done|on_hold|closed|cannot_reproduce|duplicate
      To: *status
      By: text
      Reason: optional text
    let: {ordinary: rank(to) == rank(from) + 1 and rank(to) <= 8}
rules:
  - id: present
    says: A task's last move ends at the status that it has now
    each: moves
    if: row == last(where(moves.task, task)).row
    must: task_is(task, to)
    fix: add the later moves from steer task show {task}
    break: "| TASK-BILL-004 | 2027-02-04 | ready_to_test | testing | agent | - |\n =>"
  - id: unbroken
    says: A task's move starts where the one above it ended, and no earlier
    each: moves
    if: task == prev.task
    must: from == prev.to and date >= prev.date
    fix: add the step between them
    break: "| TASK-BILL-004 | 2027-02-03 | ready_to_review | reviewing | agent | - |\n =>"
  - id: signed
    says: A step through a gate has that approver's verdict in the ledger, on that day in UTC
    each: moves
    if: ordinary and from in ["reviewing", "testing"]
    must: 'signed(task, from == "reviewing" ? "review" : "accept", by, date)'
    fix: report it as waiting, or copy the row from steer skill evidence
    break: "| lead | => | agent |"
  - id: explained
    says: A move off the ordinary path gives its reason
    each: moves
    if: not ordinary
    must: has(reason)
    fix: quote it from the task's history
    break: The tax service has no test account => -
  - id: leap
    severity: judgment
    says: A task reached done without passing through testing. Who decreed that, and rightly?
    each: moves
    if: to == "done" and from != "testing"
    fix: have an approver look for the override in steer task show {task}
    break: "| implementing | ready_to_implement | => | implementing | done |"
    also: [present]
